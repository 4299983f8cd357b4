// The least server on version 1 of the TypeScript SDK. Usage: stdio|http|stateless|sse PORT [tools-only] [unguarded]
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

/** @typedef {import("node:http").IncomingMessage} Request */
/** @typedef {import("node:http").ServerResponse} Response */

const [mode, port, ...options] = process.argv.slice(2);
const host = `127.0.0.1:${port}`;
const guard = {
  enableDnsRebindingProtection: !options.includes("unguarded"),
  allowedHosts: [host],
  allowedOrigins: [`http://${host}`],
};
/** @type {Map<unknown, any>} */
const sessions = new Map();

/** @returns {McpServer} */
function stock() {
  const server = new McpServer({ name: "stock", version: "1.0.0" });
  server.tool("echo", "Returns the text.", { text: z.string() }, ({ text }) => ({ content: [{ type: "text", text }] }));
  if (options.includes("tools-only")) return server;
  server.resource("greeting", "stock://greeting", (uri) => ({ contents: [{ uri: uri.href, text: "Hello." }] }));
  server.prompt("greet", "Greets someone.", { who: z.string() }, ({ who }) => ({
    messages: [{ role: "user", content: { type: "text", text: who } }],
  }));
  return server;
}

/** @type {(request: Request, response: Response) => Promise<unknown>} */
async function streamable(request, response) {
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const id = request.headers["mcp-session-id"];
  if (mode === "http" && id !== undefined) {
    return sessions.has(id) ? sessions.get(id).handleRequest(request, response) : response.writeHead(404).end();
  }
  if (mode === "stateless" && request.method !== "POST") return response.writeHead(405).end();
  /** @type {InstanceType<typeof StreamableHTTPServerTransport>} */
  const transport = new StreamableHTTPServerTransport({
    ...guard,
    sessionIdGenerator: mode === "http" ? randomUUID : undefined,
    onsessioninitialized: (id) => void sessions.set(id, transport),
  });
  transport.onclose = () => sessions.delete(transport.sessionId);
  await stock().connect(transport);
  return transport.handleRequest(request, response);
}

/** @type {(request: Request, response: Response) => Promise<unknown>} */
async function legacy(request, response) {
  const { SSEServerTransport } = await import("@modelcontextprotocol/sdk/server/sse.js");
  const url = new URL(request.url ?? "", `http://${host}`);
  if (request.method !== "GET") {
    const session = sessions.get(url.searchParams.get("sessionId"));
    return session ? session.handlePostMessage(request, response) : response.writeHead(404).end();
  }
  const transport = new SSEServerTransport("/messages", response, guard);
  sessions.set(transport.sessionId, transport);
  response.on("close", () => sessions.delete(transport.sessionId));
  return stock().connect(transport);
}

if (mode === "stdio") {
  await stock().connect(new StdioServerTransport());
} else {
  const serve = mode === "sse" ? legacy : streamable;
  createServer((request, response) => {
    // With `allowedOrigins`, older releases refuse a client that sends no Origin.
    request.headers.origin ??= `http://${host}`;
    if (!/^\/(mcp|sse|messages)(\?|$)/.test(request.url ?? "")) response.writeHead(404).end();
    else serve(request, response).catch(() => response.end());
  }).listen(Number(port), "127.0.0.1");
}
