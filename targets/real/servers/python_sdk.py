"""A small server on any release of the Python SDK from 1.9 on. Usage: TRANSPORT [PORT]"""

import importlib
import importlib.metadata
import sys

import notes


def main(transport: str, port: str | None = None) -> None:
    address = {"host": "127.0.0.1", "port": int(port)} if port else {}
    # Version 2 renamed the class, and moved the address from its constructor to `run`.
    if importlib.metadata.version("mcp").startswith("1."):
        server = importlib.import_module("mcp.server.fastmcp").FastMCP("notes", log_level="WARNING", **address)
        address = {}
    else:
        server = importlib.import_module("mcp.server.mcpserver").MCPServer("notes", log_level="WARNING")
    notes.offer_on(server)
    server.run(transport, **address)


if __name__ == "__main__":
    main(*sys.argv[1:])
