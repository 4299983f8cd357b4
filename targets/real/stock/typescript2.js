// The least server on version 2 of the TypeScript SDK. Usage: stdio|http PORT [tools-only] [unguarded]
import { createServer } from "node:http";

import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const [mode, port, ...options] = process.argv.slice(2);

/** @returns {McpServer} */
function stock() {
  const server = new McpServer({ name: "stock", version: "1.0.0" });
  const echo = { description: "Returns the text.", inputSchema: z.object({ text: z.string() }) };
  server.registerTool("echo", echo, ({ text }) => ({ content: [{ type: "text", text }] }));
  if (options.includes("tools-only")) return server;
  server.registerResource("greeting", "stock://greeting", {}, (uri) => ({
    contents: [{ uri: uri.href, text: "Hello." }],
  }));
  const greet = { description: "Greets someone.", argsSchema: z.object({ who: z.string() }) };
  server.registerPrompt("greet", greet, ({ who }) => ({
    messages: [{ role: "user", content: { type: "text", text: who } }],
  }));
  return server;
}

if (mode === "stdio") {
  serveStdio(stock);
} else {
  const node = await import("@modelcontextprotocol/node");
  const guards = options.includes("unguarded") ? [] : [node.localhostHostValidation(), node.localhostOriginValidation()];
  const serve = node.toNodeHandler(createMcpHandler(stock));
  createServer((request, response) => {
    if (guards.every((guard) => guard(request, response))) serve(request, response);
  }).listen(Number(port), "127.0.0.1");
}
