"""Lists the reference server's tools and calls one, with langchain-mcp-adapters. Usage: URL"""

import asyncio
import json
import sys

from langchain_mcp_adapters.client import MultiServerMCPClient


async def main(url: str) -> None:
    client = MultiServerMCPClient({"orders": {"transport": "streamable_http", "url": url}})
    tools = {tool.name: tool for tool in await client.get_tools()}
    blocks = await tools["get_order"].ainvoke({"id": "ORD-00000001"})
    print(json.dumps({"tools": list(tools), "order": json.loads(blocks[0]["text"])}))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
