#!/usr/bin/env python3
"""Times `check` and the official conformance suite in turn against one running server-everything.

Needs `cargo build --profile dist`, `targets/real/install`, and the official suite's `conformance` command.
"""

import argparse
import json
from pathlib import Path
from statistics import median

from measuring import DIST_BINARY, ROOT, Measured, measure, print_table, serving

REAL = ROOT / "targets/real"
SERVER = "node_modules/@modelcontextprotocol/server-everything/dist/index.js"
REVISION = "2025-11-25"
DENIED = ["--deny-tool", "get-env", "--deny-tool", "gzip-file-as-resource"]


def judged(run: Measured) -> int:
    return len({result["id"] for result in json.loads(run.stdout)["results"] if result["status"] in ("pass", "fail")})


def medians(runs: list[Measured]) -> list[float]:
    return [median(getattr(run, figure) for run in runs) for figure in ("seconds", "cpu_seconds", "peak_mib")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mcpgrill", type=Path, default=DIST_BINARY)
    parser.add_argument("--official", default="conformance", help="the official suite's command")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    check = [options.mcpgrill.resolve(), "check", "--revision", REVISION, "--json", "-"]

    ours, theirs = [], []
    with serving(["node", "--import=./servers/loopback.js", SERVER, "streamableHttp"], cwd=REAL) as url:
        for _ in range(options.rounds):
            ours.append(measure([*check, "--url", url, "--allow-destructive", *DENIED]))
            theirs.append(measure([options.official, "server", "--url", url]))
    ratios = [our / their for our, their in zip(medians(ours), medians(theirs), strict=True)]
    rows = {f"mcpgrill, {judged(ours[0])} checks judged": medians(ours), "official": medians(theirs), "ratio": ratios}
    print_table(
        ["Suite", "Seconds", "CPU seconds", "Peak MiB"],
        ([name, *(f"{figure:.2f}" for figure in figures)] for name, figures in rows.items()),
    )

    stdio = measure([*check, "--target", REAL / "everything-stdio.toml"])
    launches = json.loads(stdio.stdout)["run"]["launches"]
    print(f"On stdio: {stdio.seconds:.1f} s, {stdio.peak_mib:.0f} MiB, {launches} launches")


if __name__ == "__main__":
    main()
