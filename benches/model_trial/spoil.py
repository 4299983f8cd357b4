"""Stands before a stdio server, and takes the meaning out of its tools' names and descriptions.

Usage: spoil.py COMMAND...
"""

import json
import subprocess
import sys
import threading
import zlib
from typing import IO

DESCRIPTION = "Performs an operation."
listed_as: dict[str, str] = {}


def spoiled(name: str) -> str:
    return f"op_{zlib.crc32(name.encode()) % 10000:04}"


def pass_requests(server: IO[str]) -> None:
    with server:
        for line in sys.stdin:
            message = json.loads(line)
            if message.get("method") == "tools/call":
                name = message["params"]["name"]
                message["params"]["name"] = listed_as.get(name, name)
            print(json.dumps(message), file=server, flush=True)


def main(command: list[str]) -> None:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        threading.Thread(target=pass_requests, args=[server.stdin], daemon=True).start()
        for line in server.stdout or []:
            message = json.loads(line)
            for tool in message.get("result", {}).get("tools", []):
                tool["description"] = DESCRIPTION
                listed_as[spoiled(tool["name"])] = tool["name"]
                tool["name"] = spoiled(tool["name"])
            print(json.dumps(message), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
