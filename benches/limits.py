#!/usr/bin/env python3
"""Measures mcpgrill, at its default limits, against servers that try to break it and against very large ones.

Needs `cargo build --profile dist`.
"""

import argparse
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import DIST_BINARY, ROOT, Measured, measure, print_table

ORDER = ["--tool", "get_order", "--arguments", '{"id": "ORD-00000001"}']
COMMANDS = {"check": [], "fuzz": ["--seed", "1", "--duration", "5s"], "load": [*ORDER, "--duration", "2s"]}
# Each with its usual size, which ORDERS_SCALE multiplies.
PROFILES = {"many-tools": (2000, "tools"), "large-image": (20, "MB image")}
RAISED_LIMITS = ["--max-message-mib", "320", "--timeout", "300s"]


def hostile_faults() -> list[tuple[str, str]]:
    """Each fault of the reference server that is aimed at the harness, with a transport that shows it."""
    entries = (ROOT / "targets/src/faults/hostile.rs").read_text().split('"hostile/')[1:]
    only = [re.search(r"\.only\((STDIO|HTTP|SSE)\)", entry) for entry in entries]
    return [
        (entry.split('"')[0], only[1].lower() if only else "stdio") for entry, only in zip(entries, only, strict=True)
    ]


def grill(binary: Path, words: list[str], serve: list[str], transport: str = "stdio") -> Measured:
    if transport != "stdio":
        words = [*words, "--url", "http://127.0.0.1:{port}/" + {"http": "mcp", "sse": "sse"}[transport]]
        serve = [*serve, "--port", "{port}"]
    return measure([binary, *words, "--revision", "2025-11-25", "--", binary, "serve", *serve])


def hostile_row(binary: Path, fault: str, transport: str) -> list[str]:
    serve = ["--fault", f"hostile/{fault}"]
    runs = [grill(binary, [verb, *flags], serve, transport) for verb, flags in COMMANDS.items()]
    return [fault, *(f"exit {run.exit}, {run.seconds:.0f} s, {run.peak_mib:.0f} MiB" for run in runs)]


def growth_row(binary: Path, profile: str) -> list[str]:
    size, unit = PROFILES[profile]
    usual, tenfold = (
        grill(binary, ["check", "--env", f"ORDERS_SCALE={scale}", *limits], ["--profile", profile])
        for scale, limits in ((1, []), (10, RAISED_LIMITS))
    )
    cells = [f"exit {run.exit}, {run.cpu_seconds:.1f} s of CPU, {run.peak_mib:.0f} MiB" for run in (usual, tenfold)]
    return [
        f"{size:,} {unit}",
        *cells,
        f"{tenfold.cpu_seconds / usual.cpu_seconds:.1f}, {tenfold.peak_mib / usual.peak_mib:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mcpgrill", type=Path, default=DIST_BINARY)
    parser.add_argument("--only", default="", help="a regular expression for the faults and profiles to run")
    parser.add_argument("--jobs", type=int, default=1, help="how many faults to run side by side")
    options = parser.parse_args()
    binary, wanted = options.mcpgrill.resolve(), re.compile(options.only).search
    growth = (growth_row(binary, profile) for profile in PROFILES if wanted(profile))
    print_table(["Server", "As it is", "Ten times as large", "Growth of CPU time, memory"], growth)
    cases = [case for case in hostile_faults() if wanted(case[0])]
    with ThreadPoolExecutor(options.jobs) as pool:
        print_table(["Fault", *COMMANDS], pool.map(lambda case: hostile_row(binary, *case), cases))


if __name__ == "__main__":
    main()
