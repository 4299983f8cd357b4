"""Creates orders on the reference server and reads each back, with the Python SDK. Usage: MODE URL ORDERS"""

import sys
import uuid

import anyio
from mcp import Client


async def main(mode: str, url: str, orders: int) -> None:
    async with Client(url, mode=mode) as client:
        # The SDK lists the tools again before each call of one that it has not seen.
        page = await client.list_tools()
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
        for _ in range(orders):
            created = await client.call_tool("create_order", {"item": uuid.uuid4().hex, "quantity": 2})
            read = await client.call_tool("get_order", {"id": created.structured_content["id"]})
            assert read.structured_content["quantity"] == 2


if __name__ == "__main__":
    anyio.run(main, sys.argv[1], sys.argv[2], int(sys.argv[3]))
