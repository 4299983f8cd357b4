"""Runs the demo's cases on a real model, with the tools as they are and spoiled, and holds `diff` to the fall.

Usage: python3 benches/model_trial/trial.py [MCPGRILL]. It needs micromamba, and keeps its downloads and reports in
target/model-trial. Linux only.
"""

import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from spoil import spoiled

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
WORK = ROOT / "target/model-trial"
LLAMA_SERVER, WEIGHTS = WORK / "llama/bin/llama-server", WORK / "smollm2.gguf"
STARTUP_SECONDS = 120
REPEAT = 3
# The first choice counts, and the model seldom stops calling, so further turns are not worth their time.
FLAGS = ["--model", "smollm2-360m", "--temperature", "0.2", "--repeat", str(REPEAT), "--jobs", "1"]
FLAGS += ["--max-turns", "1", "--max-tokens", "150"]
# No key or base URL of the user's gets to the trial.
ENV = {"PATH": os.environ["PATH"]}


def install() -> None:
    if not LLAMA_SERVER.exists():
        create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]
        subprocess.run([*create, str(WORK / "llama"), "llama.cpp=9222=cpu*"], check=True)
    if not WEIGHTS.exists():
        subprocess.run([sys.executable, "-m", "venv", WORK / "venv"], check=True)
        subprocess.run([WORK / "venv/bin/pip", "install", "--quiet", "-r", HERE / "requirements.txt"], check=True)
        subprocess.run([WORK / "venv/bin/python", HERE / "convert.py", WEIGHTS], check=True)


@contextmanager
def model() -> Iterator[tuple[str, int]]:
    """Yields the base URL and the process id."""
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    command = [str(LLAMA_SERVER), "--model", str(WEIGHTS), "--host", "127.0.0.1", "--port", str(port), "--jinja"]
    command += ["--chat-template-file", str(HERE / "template.jinja"), "--threads", "1", "--parallel", "1"]
    # conda-forge's build has no instructions for 16-bit floats.
    command += ["--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32", "--ctx-size", "4096"]
    with (WORK / "llama.log").open("w") as log, subprocess.Popen(command, env=ENV, stdout=log, stderr=log) as server:
        try:
            await_health(f"http://127.0.0.1:{port}/health")
            yield f"http://127.0.0.1:{port}/v1", server.pid
        finally:
            server.kill()


def await_health(url: str) -> None:
    deadline = time.monotonic() + STARTUP_SECONDS
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while time.monotonic() < deadline:
        with suppress(OSError), direct.open(url, timeout=5):
            return
        time.sleep(0.5)
    raise SystemExit(f"llama-server did not start; see {WORK / 'llama.log'}")


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def evaluate(mcpgrill: str, base_url: str, what: str) -> Any:
    cases, server = (ROOT / "targets/src/orders/cases.toml").read_text(), [mcpgrill, "serve"]
    # Nothing is tuned here, and so small a model needs every case to show a change.
    cases = cases.replace("held_out = true\n", "")
    if what == "spoiled":
        server = [sys.executable, str(HERE / "spoil.py"), *server]
        cases = re.sub(r'(?<=")[a-z]+_[a-z]+(?=")', lambda name: spoiled(name[0]), cases)
    (WORK / f"{what}.toml").write_text(cases)
    command = [mcpgrill, "eval", f"{what}.toml", "--base-url", base_url, *FLAGS, "--no-cache", "--json", f"{what}.json"]
    subprocess.run([*command, "--", *server], cwd=WORK, env=ENV, stdout=sys.stderr, check=False)
    return json.loads((WORK / f"{what}.json").read_text())["eval"]


def share(counts: dict[str, int], part: str, whole: str) -> str:
    return f"{counts[part]} of {counts[whole]}"


def main(mcpgrill: str) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    install()
    print("| Tools | Right tool | Right arguments | Untested | CPU an attempt | `diff` |\n" + "|---" * 6 + "|")
    falls = {}
    with model() as (base_url, pid):
        for what in ("listed", "spoiled"):
            before, report = cpu_seconds(pid), evaluate(mcpgrill, base_url, what)
            cpu = (cpu_seconds(pid) - before) / len(report["cases"]) / REPEAT
            command = [mcpgrill, "diff", "listed.json", f"{what}.json", "--json", "-"]
            diff = json.loads(subprocess.run(command, cwd=WORK, capture_output=True, check=False).stdout)
            changes = [change for change in diff["changes"] if change["name"] == "selection accuracy"]
            falls[what] = any(change["regression"] for change in changes)
            counts = report["counts"]
            row = [what, share(counts, "right_tool", "attempts")]
            row += [share(counts, "right_arguments", "arguments_judged"), counts["untested"]]
            row += [f"{cpu:.1f} s", " ".join(change["detail"] for change in changes)]
            print("| " + " | ".join(map(str, row)) + " |", flush=True)
    if not falls["spoiled"]:
        raise SystemExit("diff saw no fall in accuracy, although names and descriptions were spoiled")


if __name__ == "__main__":
    main(str(Path(sys.argv[1] if sys.argv[1:] else ROOT / "target/debug/mcpgrill").resolve()))
