"""A stdio server whose one tool costs a chosen amount of CPU, so that it can be made slower. Usage: ROUNDS"""

import json
import sys

GREETING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "working", "version": "1"},
}
TOOL = {
    "name": "work",
    "inputSchema": {"type": "object"},
    "annotations": {"readOnlyHint": True, "openWorldHint": False},
}


def answer(method: str, rounds: int) -> dict[str, object]:
    if method == "tools/call":
        total = sum(number * number for number in range(rounds))
        return {"result": {"content": [{"type": "text", "text": str(total % 1000)}]}}
    results = {"initialize": GREETING, "ping": {}, "tools/list": {"tools": [TOOL]}}
    return {"result": results[method]} if method in results else {"error": {"code": -32601, "message": "unknown"}}


def main(rounds: int) -> None:
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer(request["method"], rounds)}), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
