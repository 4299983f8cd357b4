"""The least server on FastMCP where that is installed, or else on the Python SDK.

Usage: stdio|http|stateless|sse PORT [tools-only] [unguarded]
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def echo(text: str) -> str:
    """Returns the text."""
    return text


def greeting() -> str:
    return "Hello."


def greet(who: str) -> str:
    """Greets someone."""
    return who


def protection(port: str, is_guarded: bool) -> dict[str, Any]:
    if not find_spec("mcp.server.transport_security"):
        return {}
    settings = import_module("mcp.server.transport_security").TransportSecuritySettings
    hosts, origins = [f"127.0.0.1:{port}"], [f"http://127.0.0.1:{port}"]
    guard = settings(enable_dns_rebinding_protection=is_guarded, allowed_hosts=hosts, allowed_origins=origins)
    return {"transport_security": guard}


def main(mode: str, port: str, *options: str) -> None:
    network: dict[str, Any] = {} if mode == "stdio" else {"host": "127.0.0.1", "port": int(port)}
    network |= {"stateless_http": True} if mode == "stateless" else {}
    if find_spec("fastmcp"):
        network |= {} if mode == "stdio" else {"host_origin_protection": "unguarded" not in options}
        server, network = import_module("fastmcp").FastMCP("stock"), network | {"show_banner": False}
    else:
        network |= {} if mode == "stdio" else protection(port, "unguarded" not in options)
        # Version 2 renamed the class, and moved these settings from its constructor to `run`.
        if find_spec("mcp.server.mcpserver"):
            server = import_module("mcp.server.mcpserver").MCPServer("stock")
        else:
            server, network = import_module("mcp.server.fastmcp").FastMCP("stock", **network), {}
    server.tool()(echo)
    if "tools-only" not in options:
        server.resource("stock://greeting")(greeting)
        server.prompt()(greet)
    server.run(mode if mode in ("stdio", "sse") else "streamable-http", **network)


if __name__ == "__main__":
    main(*sys.argv[1:])
