"""Lists the reference server's tools and calls one, with the Python SDK. Usage: MODE URL"""

import json
import sys

import anyio
from mcp import Client


async def main(mode: str, url: str) -> None:
    async with Client(url, mode=mode) as client:
        listed = await client.list_tools()
        result = await client.call_tool("get_order", {"id": "ORD-00000001"})
        tools = [tool.name for tool in listed.tools]
        print(json.dumps({"revision": client.protocol_version, "tools": tools, "order": result.structured_content}))


if __name__ == "__main__":
    anyio.run(main, sys.argv[1], sys.argv[2])
