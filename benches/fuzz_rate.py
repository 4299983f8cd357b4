#!/usr/bin/env python3
"""Measures how many cases a second `mcpgrill fuzz` sends to the reference server on stdio, and its peak memory."""

import argparse
import json
import statistics
from pathlib import Path

from measuring import DIST_BINARY, measure, print_table

SETUPS = {"reads only": [], "with writes": ["--allow-tool", "create_order"]}


def run(binary: Path, flags: list[str], seed: int, cases: int) -> tuple[float, float, float]:
    """The cases, cases a second and peak MiB of one run. The time is the whole command's, launches included."""
    limits = ["--seed", str(seed), "--cases", str(cases), "--duration", "10m"]
    measured = measure([binary, "fuzz", *limits, *flags, "--json", "-", "--", binary, "serve"])
    if measured.exit != 0:
        raise SystemExit(f"mcpgrill fuzz {' '.join(limits + flags)} ended with exit code {measured.exit}")
    sent = json.loads(measured.stdout)["run"]["cases"]
    return sent, sent / measured.seconds, measured.peak_mib


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, nargs="?", default=DIST_BINARY, help="a release build of mcpgrill")
    parser.add_argument("--runs", type=int, default=5, help="each has its own seed")
    parser.add_argument("--cases", type=int, default=5000, help="for each tool, prompt, template and list")
    args = parser.parse_args()

    rows = []
    for name, flags in SETUPS.items():
        runs = [run(args.binary.resolve(), flags, seed, args.cases) for seed in range(1, args.runs + 1)]
        sent, rates, peaks = zip(*runs, strict=True)
        spread = f"{statistics.median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f})"
        rows.append([name, f"{statistics.median(sent):,.0f}", spread, f"{max(peaks):.0f}"])
    print_table(["Set-up", "Cases", "Cases a second, median (range)", "Peak MiB"], rows)


if __name__ == "__main__":
    main()
