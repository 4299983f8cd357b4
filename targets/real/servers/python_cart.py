"""A cart on the Python SDK, with ids that never repeat. Usage: [PORT]. $FAULT is wrong-total or lost-update."""

import os
import sys
import uuid

import anyio
from mcp.server.mcpserver import MCPServer

FAULT = os.environ.get("FAULT")
server = MCPServer("cart", log_level="WARNING")
totals: dict[str, int] = {}


@server.tool()
def open_cart() -> dict[str, str]:
    """Opens an empty cart."""
    cart = str(uuid.uuid4())
    totals[cart] = 0
    return {"id": cart}


@server.tool()
async def add_item(cart: str, cents: int, quantity: int = 1) -> dict[str, int]:
    """Adds to a cart."""
    before = totals[cart]
    if FAULT == "lost-update":
        await anyio.sleep(0.05)
    totals[cart] = before + (cents + quantity if FAULT == "wrong-total" else cents * quantity)
    return {"total": totals[cart]}


@server.tool()
def get_cart(cart: str) -> dict[str, int]:
    """Shows a cart."""
    return {"total": totals[cart]}


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run("stdio")
