"""A stdio MCP server that lists what a case file says, sound or not: `listing_server.py CASE [LOG]`."""

import json
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def result_of(case: Json, method: str, params: Json) -> Json | None:
    match method:
        case "initialize":
            capabilities = case.get("capabilities", {"tools": {}})
            greeting = {"capabilities": capabilities, "serverInfo": {"name": "listing", "version": "1"}}
            instructions = {"instructions": case["instructions"]} if "instructions" in case else {}
            return {"protocolVersion": params["protocolVersion"], **greeting, **instructions}
        case "ping":
            return {}
        case "tools/list":
            tools, first = case["tools"], int(params.get("cursor") or 0)
            following = first + case.get("page_size", len(tools))
            cursor = {"nextCursor": str(following)} if following < len(tools) else {}
            return {"tools": tools[first:following], **cursor}
        case "tools/call":
            call = case.get("calls", {}).get(params["name"], {})
            time.sleep(call.get("seconds", 0))
            return dict(call.get("result", {"content": [{"type": "text", "text": "fine"}]}))
    return None


def main(case_file: str, log_file: str | None = None) -> None:
    case = json.loads(Path(case_file).read_text())
    time.sleep(case.get("start_seconds", 0))
    for request in map(json.loads, sys.stdin):
        if not {"id", "method"} <= request.keys():
            continue
        if log_file and request["method"] == "tools/call":
            with open(log_file, "a") as log:
                log.write(json.dumps(request["params"]) + "\n")
        result = result_of(case, request["method"], request.get("params") or {})
        outcome = {"error": {"code": -32601, "message": "No such method"}} if result is None else {"result": result}
        sys.stdout.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
