"""A small FastMCP server on Streamable HTTP. Usage: PORT"""

import sys

import notes
from fastmcp import FastMCP

if __name__ == "__main__":
    server = FastMCP("notes")
    notes.offer_on(server)
    server.run("http", host="127.0.0.1", port=int(sys.argv[1]), show_banner=False, log_level="warning")
