// A small server on the TypeScript SDK: stdio, or Streamable HTTP when given a port.
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

import { localhostHostValidation, localhostOriginValidation, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const GREETING = "notes://greeting";

/** @returns {McpServer} */
function notes() {
  const server = new McpServer({ name: "notes", version: "1.0.0" });
  const inputSchema = z.object({ text: z.string(), delay_ms: z.number().min(0).max(5000).default(0) });
  server.registerTool("repeat", { description: "Repeats the text after a delay.", inputSchema }, async (input) => {
    await sleep(input.delay_ms);
    return { content: [{ type: "text", text: input.text }] };
  });
  server.registerResource("greeting", GREETING, {}, () => ({ contents: [{ uri: GREETING, text: "Good day." }] }));
  return server;
}

const port = process.argv[2];
if (port === undefined) {
  serveStdio(notes);
} else {
  const [hostIsLocal, originIsLocal] = [localhostHostValidation(), localhostOriginValidation()];
  const serve = toNodeHandler(createMcpHandler(notes));
  createServer((request, response) => {
    if (hostIsLocal(request, response) && originIsLocal(request, response)) serve(request, response);
  }).listen(Number(port), "127.0.0.1");
}
