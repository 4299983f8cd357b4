"""Fills a cart of servers/python_cart.py, with langchain-mcp-adapters. Usage: URL | COMMAND..."""

import asyncio
import json
import sys

from langchain_core.tools import BaseTool
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.sessions import Connection


async def shop(listed: list[BaseTool]) -> None:
    tools = {tool.name: tool for tool in listed}
    cart = json.loads((await tools["open_cart"].ainvoke({}))[0]["text"])["id"]
    await tools["add_item"].ainvoke({"cart": cart, "cents": 250, "quantity": 2})
    print((await tools["get_cart"].ainvoke({"cart": cart}))[0]["text"])


async def main(first: str, *rest: str) -> None:
    connection: Connection = {"transport": "stdio", "command": first, "args": list(rest)}
    if first.startswith("http://"):
        connection = {"transport": "streamable_http", "url": first}
    # The adapter opens a session for each call, and on stdio launches the server anew.
    await shop(await MultiServerMCPClient({"cart": connection}).get_tools())


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
