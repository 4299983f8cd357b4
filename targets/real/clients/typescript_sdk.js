// Lists the reference server's tools and calls one, with the TypeScript SDK. Usage: URL
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const url = new URL(process.argv[2]);
const client = new Client({ name: "typescript-sdk", version: "1.0.0" });
await client.connect(url.pathname === "/sse" ? new SSEClientTransport(url) : new StreamableHTTPClientTransport(url));
const { tools } = await client.listTools();
const result = await client.callTool({ name: "get_order", arguments: { id: "ORD-00000001" } });
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), order: result.structuredContent }));
await client.close();
