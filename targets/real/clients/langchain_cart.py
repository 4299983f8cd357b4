"""Fills a cart of servers/python_cart.py, with langchain-mcp-adapters. Usage: URL | COMMAND..."""

import asyncio
import json
import sys

from langchain_core.tools import BaseTool
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools


async def shop(listed: list[BaseTool]) -> None:
    tools = {tool.name: tool for tool in listed}
    cart = json.loads((await tools["open_cart"].ainvoke({}))[0]["text"])["id"]
    await tools["add_item"].ainvoke({"cart": cart, "cents": 250, "quantity": 2})
    print((await tools["get_cart"].ainvoke({"cart": cart}))[0]["text"])


async def main(first: str, *rest: str) -> None:
    if first.startswith("http://"):
        # The adapter opens a session for each call.
        await shop(await MultiServerMCPClient({"cart": {"transport": "streamable_http", "url": first}}).get_tools())
    else:
        client = MultiServerMCPClient({"cart": {"transport": "stdio", "command": first, "args": list(rest)}})
        async with client.session("cart") as session:
            await shop(await load_mcp_tools(session))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
