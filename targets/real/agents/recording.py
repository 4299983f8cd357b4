"""Runs one real client on one case, with loopback only and an empty home, and records what its model is sent."""

import json
import os
import subprocess
import sys
import tempfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from model_apis import Call, Json
from real_clients import CLIENTS, HERE, Client, Setup

MOST_SECONDS = 600
CHARACTERS_IN_A_TOKEN = 4


def isolated(command: list[str | Path], home: Path) -> subprocess.CompletedProcess[str]:
    """The namespace of processes ends whatever the command leaves running."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    unshare = ["unshare", *as_root, "--net", "--pid", "--mount-proc", "--kill-child"]
    with_loopback = ["sh", "-ec", 'ip link set dev lo up; exec "$0" "$@"']
    env = {"HOME": str(home), "TMPDIR": str(home), "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    words = [*unshare, *with_loopback, *command]
    return subprocess.run(
        words,
        cwd=home,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=MOST_SECONDS,
        check=False,
    )


def write_servers(case: Json, home: Path) -> dict[str, Json]:
    """The command of each of the case's servers, by its name."""
    servers = {}
    for number, (name, server) in enumerate(case.items()):
        file = home / f"server-{number}.json"
        file.write_text(json.dumps(server))
        arguments = ["-S", HERE / "listing_server.py", file, home / "calls.jsonl"]
        servers[name] = {"command": sys.executable, "args": list(map(str, arguments))}
    return servers


def record(client: str, case: Json, installed: Path) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "case.json").write_text(json.dumps(case))
        ran = isolated([sys.executable, HERE / "recording.py", client, installed], home)
    if ran.returncode:
        raise SystemExit(f"could not run {client}:\n{ran.stderr}")
    return dict(json.loads(ran.stdout))


class Model:
    """It makes each of the case's calls in turn, and then ends the run."""

    def __init__(self, client: Client, case: Json) -> None:
        self.client = client
        self.due = [item for server in case.values() for item in server.get("calls", {}).items()]
        self.called: dict[str, str] = {}
        self.seen: Json = {"tools": [], "results": {}, "instructed": []}
        self.instructions = {name: server["instructions"] for name, server in case.items() if "instructions" in server}

    def turn(self, request: Json) -> list[Json]:
        api = self.client.api
        tools = [
            tool for tool in api.tools(request) if (tool["namespace"] or tool["name"]).startswith(self.client.mark)
        ]
        if not tools:
            return api.turn(None)
        self.seen["tools"] = self.seen["tools"] or tools
        text = json.dumps(request)
        self.seen["instructed"] += [
            name for name, whole in self.instructions.items() if json.dumps(whole)[1:-1] in text
        ]
        for call_id, result in api.results(request).items():
            self.seen["results"].setdefault(self.called[call_id], result)
        if not self.due:
            return api.turn(None)
        name, call = self.due.pop(0)
        call_id = f"call_{len(self.called)}"
        self.called[call_id] = name
        tool = next(tool for tool in tools if tool["name"].endswith(name))
        return api.turn(Call(call_id, tool, call.get("arguments", {})))


def serve(model: Model) -> str:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            request = json.loads(body)
            if "count" in self.path.lower():
                tokens = len(body) // CHARACTERS_IN_A_TOKEN
                self.reply("application/json", json.dumps({"input_tokens": tokens, "totalTokens": tokens}))
            elif request.get("stream") or "streamGenerateContent" in self.path:
                self.reply("text/event-stream", "".join(map(as_event, model.turn(request))))
            else:
                last = model.turn(request)[-1]
                self.reply("application/json", json.dumps(last.get("response", last)))

        def reply(self, media_type: str, text: str) -> None:
            self.send_response_only(200)
            self.send_header("Content-Type", media_type)
            self.end_headers()
            self.wfile.write(text.encode())

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def as_event(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def record_here(client: Client, installed: Path) -> Json:
    home = Path.home()
    case = json.loads((home / "case.json").read_text())
    model, calls = Model(client, case), home / "calls.jsonl"
    calls.touch()
    times_start = any("start_seconds" in server for server in case.values())
    command, env = client.launch(Setup(installed, home, serve(model), write_servers(case, home), times_start))
    with (home / "output.txt").open("w+", errors="replace") as output:
        ran = subprocess.run(command, env=os.environ | env, stdout=output, stderr=output, check=False)
        output.seek(0)
        ending = {"exit": ran.returncode, "output": output.read()[-1500:]}
    arguments = {call["name"]: call.get("arguments") for call in map(json.loads, calls.read_text().splitlines())}
    return model.seen | ending | {"arguments": arguments}


if __name__ == "__main__":
    json.dump(record_here(CLIENTS[sys.argv[1]], Path(sys.argv[2])), sys.stdout)
