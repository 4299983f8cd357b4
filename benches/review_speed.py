#!/usr/bin/env python3
"""Times `review` and another build's `check` in turn on each server, and prints the ratios of their medians."""

import argparse
import shlex
from pathlib import Path
from statistics import median

from measuring import DIST_BINARY, measure, print_table

EXAMPLE = "'{mcpgrill} {command} --target /srv/orders/mcpgrill.toml'"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mcpgrill", type=Path, default=DIST_BINARY)
    parser.add_argument("--peer", type=Path, default=DIST_BINARY, help="the build whose `check` is the yardstick")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("lines", nargs="+", help=f"a command line for each server, such as {EXAMPLE}")
    options = parser.parse_args()

    def seconds(line: str, binary: Path, command: str) -> float:
        words = shlex.split(line)
        run = measure(
            [word.replace("{mcpgrill}", str(binary.resolve())).replace("{command}", command) for word in words]
        )
        if run.exit not in (0, 1):
            raise SystemExit(f"`{command}` ended with {run.exit}: {line}")
        return run.seconds

    rows = {}
    for line in options.lines:
        pairs = [
            (seconds(line, options.peer, "check"), seconds(line, options.mcpgrill, "review"))
            for _ in range(options.rounds)
        ]
        rows[line] = [median(times) for times in zip(*pairs, strict=True)]
    rows["median"] = [median(times) for times in zip(*rows.values(), strict=True)]
    print_table(
        ["Server", "check, s", "review, s", "Ratio"],
        ([line, f"{check:.1f}", f"{review:.1f}", f"{review / check:.2f}"] for line, (check, review) in rows.items()),
    )


if __name__ == "__main__":
    main()
