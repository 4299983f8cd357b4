"""What the benchmark scripts share: running a server, measuring a command, and printing a table. Linux only."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIST_BINARY = ROOT / "target/dist/mcpgrill"
POLL_SECONDS = 0.002
STARTUP_SECONDS = 30


@dataclass(frozen=True)
class Measured:
    exit: int
    stdout: str
    seconds: float
    cpu_seconds: float
    """Includes any server that the command launched."""
    peak_mib: float
    """Of the command's own process."""


def measure(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Measured:
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryDirectory() as folder:
        started, peak_kib = time.monotonic(), 0
        process = subprocess.Popen(command, stdout=stdout, stderr=subprocess.DEVNULL, cwd=folder, env=env)
        while (ended := os.wait4(process.pid, os.WNOHANG))[0] == 0:
            peak_kib = max(peak_kib, high_water_kib(process.pid))
            time.sleep(POLL_SECONDS)
        seconds, (_, status, usage) = time.monotonic() - started, ended
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        return Measured(process.returncode, stdout.read(), seconds, usage.ru_utime + usage.ru_stime, peak_kib / 1024)


def high_water_kib(pid: int) -> int:
    """The kernel's figure at exit would be that of the largest child, if a launched server is larger."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith("VmHWM")), 0)


@contextmanager
def serving(command: Sequence[str | Path], cwd: Path = ROOT) -> Iterator[str]:
    """Runs a server on a free port, given to it as `{port}` and as $PORT, and yields its MCP URL."""
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    words = [str(word).replace("{port}", str(port)) for word in command]
    env = {"PATH": os.environ["PATH"], "PORT": str(port)}
    with subprocess.Popen(words, cwd=cwd, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            await_port(port)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


def await_port(port: int) -> None:
    deadline = time.monotonic() + STARTUP_SECONDS
    while time.monotonic() < deadline:
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise SystemExit(f"the server never opened port {port}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
