#!/usr/bin/env python3
"""Compares the CPU for each call of `load` and of a worker under a Locust master, on one server.

Needs `cargo build --profile dist --bins --examples` and `targets/real/install`.
"""

import argparse
import json
import socket
import tempfile
from pathlib import Path
from statistics import median
from subprocess import DEVNULL, Popen

from measuring import DIST_BINARY, ROOT, measure, print_table, serving

CALLS = ["--tool", "echo", "--arguments", '{"text": "{unique}"}', "--revision", "2025-06-18", "--json", "-"]
LOCUST = [f"{ROOT}/targets/real/.envs/locust/bin/python", "-m", "locust", "-f", f"{ROOT}/harness/load/locustfile.py"]
SESSIONS = "64"
SECONDS = "10"


def micros_a_call(command: list[str | Path]) -> float:
    run = measure([*command, *CALLS])
    calls: int = json.loads(run.stdout)["load"]["calls"]
    return run.cpu_seconds * 1e6 / calls


def as_worker(binary: Path, url: str) -> float:
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    flags = f"--master --master-bind-host 127.0.0.1 --master-bind-port {port} --headless --only-summary"
    plan = ["--users", SESSIONS, "--spawn-rate", SESSIONS, "--run-time", SECONDS, "--loglevel", "ERROR"]
    with (
        tempfile.TemporaryDirectory() as folder,
        Popen([*LOCUST, *flags.split(), *plan], cwd=folder, stdout=DEVNULL, stderr=DEVNULL) as master,
    ):
        try:
            return micros_a_call([binary, "worker", "--master", f"127.0.0.1:{port}", "--url", url])
        finally:
            master.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mcpgrill", type=Path, default=DIST_BINARY)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    binary, plain, worker = options.mcpgrill.resolve(), [], []
    with serving([binary.parent / "examples/load_server", "{port}"]) as url:
        for _ in range(options.rounds):
            plain.append(
                micros_a_call([binary, "load", "--sessions", SESSIONS, "--duration", f"{SECONDS}s", "--url", url])
            )
            worker.append(as_worker(binary, url))
    costs = {"load": median(plain), "worker": median(worker)}
    rows = ([name, f"{cost:.1f}", f"{cost / costs['load']:.2f}"] for name, cost in costs.items())
    print_table(["Command", "µs of CPU for each call", "Ratio"], rows)


if __name__ == "__main__":
    main()
