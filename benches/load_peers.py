#!/usr/bin/env python3
"""Runs mcpgrill, wrk and k6 in turn on one cheap server, and measures the cost and accuracy of `mcpgrill load`.

Needs Linux, wrk, k6, and `cargo build --profile dist --workspace --bins --examples`. --quick takes about three minutes.
"""

import argparse
import json
import re
import statistics
import tempfile
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from measuring import DIST_BINARY, Measured, measure, print_table, serving

CONNECTIONS = 64
MANY_SESSIONS = 10_000
HEADERS = {
    "Accept": "application/json, text/event-stream",
    "Content-Type": "application/json",
    "Mcp-Protocol-Version": "2025-06-18",
    "Mcp-Session-Id": "1",
}
# As long as one of mcpgrill's markers.
CALL = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "tools/call",
    "params": {"name": "echo", "arguments": {"text": "grill0123456789ab"}},
}
WRK_SCRIPT = f"wrk.method = 'POST'\nwrk.body = [[{json.dumps(CALL, separators=(',', ':'))}]]\n"
K6_SCRIPT = f"""
import http from "k6/http";
import {{ check }} from "k6";
const call = {json.dumps(CALL)};
export default function () {{
  call.id += 1;
  const answer = http.post(__ENV.URL, JSON.stringify(call), {{ headers: {json.dumps(HEADERS)} }}).json();
  check(answer, {{ succeeds: (answer) => answer.id === call.id && !answer.result.isError }});
}}
"""
SCENARIO = """
[[scenario]]
name = "An order can be read back"
step = [
  { tool = "order", arguments = { text = "{unique}" }, capture = { id = "$.id" } },
  { tool = "order", arguments = { text = "{id}" }, expect = { "$.quantity" = 2 } },
]
"""
K6_SCENARIO = f"""
import http from "k6/http";
import {{ check }} from "k6";
let id = 0;
function order(text) {{
  id += 1;
  const call = {{ jsonrpc: "2.0", id, method: "tools/call", params: {{ name: "order", arguments: {{ text }} }} }};
  const answer = http.post(__ENV.URL, JSON.stringify(call), {{ headers: {json.dumps(HEADERS)} }}).json();
  check(answer, {{ succeeds: (answer) => answer.id === id && !answer.result.isError }});
  return answer.result.structuredContent;
}}
export default function () {{
  const created = order(`grill${{__VU}}-${{__ITER}}`);
  check(order(created.id), {{ "has its quantity": (read) => read.quantity === 2 }});
}}
"""
PLAIN_CALL = """--tool echo --arguments {"text":"{unique}"}"""
TWO_STEPS = "--scenario {script}"

Load = dict[str, Any]
Generator = Callable[[str, int], Measured]


@dataclass(frozen=True)
class Cost:
    calls_a_second: float
    cpu_micros: float
    peak_mib: float


class Build:
    """The build that is measured."""

    binary = DIST_BINARY


def server(mode: str) -> AbstractContextManager[str]:
    return serving([Build.binary.parent / "examples/load_server", "{port}", mode])


def served_calls(url: str) -> int:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(re.sub("/mcp$", "/calls", url)) as response:
        return int(response.read())


def succeeded(run: Measured, name: str) -> Measured:
    if run.exit != 0:
        raise SystemExit(f"{name} ended with exit code {run.exit}:\n{run.stdout}")
    return run


def grill(url: str, calls: str, flags: str) -> tuple[Measured, Load]:
    """Fails unless every call succeeded, and mcpgrill counted as many as the server did."""
    words = f"load --url {url} --revision 2025-06-18 --json - {calls} {flags}".split()
    before = served_calls(url)
    run = scripted(SCENARIO, "order.toml", [str(Build.binary), *words])
    load, served = json.loads(run.stdout)["load"], served_calls(url) - before
    if load["failed"] or load["calls"] + load["unmeasured_calls"] != served:
        raise SystemExit(f"mcpgrill counted {load['calls']} calls ({load['failures']}), and the server {served}")
    return run, load


def mcpgrill(calls: str, url: str, seconds: int) -> Measured:
    return grill(url, calls, f"--sessions {CONNECTIONS} --threads 1 --duration {seconds}s")[0]


def scripted(script: str, name: str, command: list[str]) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_text(script)
        return succeeded(measure([word.replace("{script}", str(path)) for word in command]), command[0])


def wrk(url: str, seconds: int) -> Measured:
    headers = [word for name, value in HEADERS.items() for word in ("-H", f"{name}: {value}")]
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", "{script}", *headers, url]
    return scripted(WRK_SCRIPT, "call.lua", command)


def k6(script: str, url: str, seconds: int) -> Measured:
    quiet = ["--quiet", "--no-usage-report", "--address", ""]
    command = ["k6", "run", *quiet, f"--vus={CONNECTIONS}", f"--duration={seconds}s", f"--env=URL={url}", "{script}"]
    return scripted(script, "call.js", command)


def cost(generator: Generator, mode: str, seconds: int) -> Cost:
    with server(mode) as url:
        run, calls = generator(url, seconds), served_calls(url)
    return Cost(calls / seconds, 1e6 * run.cpu_seconds / calls, run.peak_mib)


def compare(seconds: int, rounds: int) -> None:
    peers: dict[str, tuple[Generator, str]] = {
        "wrk": (wrk, "json"),
        "mcpgrill": (partial(mcpgrill, PLAIN_CALL), "json"),
        "mcpgrill, SSE answers": (partial(mcpgrill, PLAIN_CALL), "sse"),
        "k6": (partial(k6, K6_SCRIPT), "json"),
        "mcpgrill, scenario": (partial(mcpgrill, TWO_STEPS), "json"),
        "k6, scenario": (partial(k6, K6_SCENARIO), "json"),
    }
    measured = [{name: cost(*peer, seconds) for name, peer in peers.items()} for _ in range(rounds)]

    def row(name: str) -> list[str]:
        rate = statistics.median(costs[name].calls_a_second for costs in measured)
        micros = statistics.median(costs[name].cpu_micros for costs in measured)
        ratio = statistics.median(costs[name].cpu_micros / costs["wrk"].cpu_micros for costs in measured)
        peak = max(costs[name].peak_mib for costs in measured)
        return [name, f"{rate:,.0f}", f"{micros:.1f}", f"{ratio:.2f}", f"{peak:.0f}"]

    print_table(["Generator", "Calls a second", "CPU µs a call", "Against wrk", "Peak MiB"], map(row, peers))
    times = statistics.median(c["k6, scenario"].cpu_micros / c["mcpgrill, scenario"].cpu_micros for c in measured)
    print(f"The scenario takes {times:.1f} times as much CPU in k6 as in mcpgrill.\n")


def scale(seconds: int) -> Iterator[tuple[str, str]]:
    with server("json") as url:
        few, _ = grill(url, TWO_STEPS, "--sessions 1 --duration 2s")
        (short, load), (long, _) = (
            grill(url, TWO_STEPS, f"--sessions {MANY_SESSIONS} --duration {times * seconds}s") for times in (1, 10)
        )
        yield f"Time to open {load['sessions']:,} sessions", f"{load['handshakes']['startup_seconds']:.2f} s"
        each = 1024 * (long.peak_mib - few.peak_mib) / MANY_SESSIONS
        yield "Memory for each of them, running the scenario", f"{each:.1f} KiB"
        peaks = f"{short.peak_mib:.1f} and {long.peak_mib:.1f} MiB"
        yield f"Their peak memory in {seconds} s, and in {10 * seconds} s", peaks


def accuracy() -> Iterator[tuple[str, str]]:
    with server("stall") as url:
        _, load = grill(url, PLAIN_CALL, "--rate 1000 --sessions 10 --duration 5s")
        yield "p99 with a 1 s stall in 5 s at 1,000 a second (950 ms in theory)", f"{load['latency_ms']['p99']:.1f} ms"
        yield "Median send lag in that run", f"{1000 * load['pacing']['send_lag_ms']['p50']:.0f} µs"
    with server("slow-sse") as url:
        [call] = grill(url, PLAIN_CALL, "--sessions 10 --duration 3s")[1]["operations"]
        times = f"{call['latency_ms']['p50']:.1f} and {call['first_byte_ms']['p50']:.1f} ms"
        yield "Median latency and first byte of an SSE answer that takes 200 ms", times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=5, help="the length of one run")
    parser.add_argument("--rounds", type=int, default=7, help="how often each generator runs; the median is shown")
    parser.add_argument("--quick", action="store_true", help="5 rounds of 3 s")
    parser.add_argument("--binary", type=Path, default=DIST_BINARY, help="another build, with examples/ beside it")
    parser.add_argument("--only", choices=["peers", "scale", "accuracy"])
    arguments = parser.parse_args()
    Build.binary = arguments.binary.resolve()
    if arguments.quick:
        arguments.seconds, arguments.rounds = 3, 5
    if arguments.only in (None, "peers"):
        compare(arguments.seconds, arguments.rounds)
    for part, rows in (("scale", scale(arguments.seconds)), ("accuracy", accuracy())):
        if arguments.only in (None, part):
            print_table([part.capitalize(), "Measured"], rows)


if __name__ == "__main__":
    main()
