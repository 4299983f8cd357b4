"""A cart on the Python SDK, with ids that never repeat. Usage: [PORT]

It keeps each cart in a file in the folder $CARTS. $FAULT is wrong-total or lost-update.
"""

import os
import sys
import uuid
from pathlib import Path

import anyio
from mcp.server.mcpserver import MCPServer

FAULT = os.environ.get("FAULT")
server = MCPServer("cart", log_level="WARNING")


def file_of(cart: str) -> Path:
    return Path(os.environ["CARTS"]) / str(uuid.UUID(cart))


@server.tool()
def open_cart() -> dict[str, str]:
    """Opens an empty cart."""
    cart = str(uuid.uuid4())
    file_of(cart).write_text("0")
    return {"id": cart}


@server.tool()
async def add_item(cart: str, cents: int, quantity: int = 1) -> dict[str, int]:
    """Adds to a cart."""
    total = int(file_of(cart).read_text())
    if FAULT == "lost-update":
        await anyio.sleep(0.05)
    total += cents + quantity if FAULT == "wrong-total" else cents * quantity
    file_of(cart).write_text(str(total))
    return {"total": total}


@server.tool()
def get_cart(cart: str) -> dict[str, int]:
    """Shows a cart."""
    return {"total": int(file_of(cart).read_text())}


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run("stdio")
