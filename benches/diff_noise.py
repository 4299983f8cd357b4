#!/usr/bin/env python3
"""How often `diff` finds a change in an unchanged server, and whether it finds one that is 30% slower.

Each run is compared with the one before it. Needs a release build, targets/real/install, and a quiet machine.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from measuring import DIST_BINARY, ROOT, measure, print_table

CHECKED = ["everything-http", "typescript-stdio", "python-2.4.1"]
ROUNDS = 50_000
SLOWDOWN = 1.3


def working_server(rounds: float) -> list[str]:
    return ["--sessions", "4", "--", sys.executable, str(ROOT / "benches/working_server.py"), str(round(rounds))]


class Bench:
    def __init__(self, binary: Path, folder: Path, pairs: int) -> None:
        self.binary, self.folder, self.pairs, self.runs = binary, folder, pairs, 0

    def report(self, command: str, flags: Sequence[str]) -> Path:
        self.runs += 1
        path = self.folder / f"{self.runs}.json"
        ended = measure([self.binary, command, "--json", path, *flags])
        if ended.exit not in (0, 1):
            raise SystemExit(f"{command} {' '.join(flags)} ended with {ended.exit}\n{ended.stdout}")
        return path

    def changes(self, old: Path, new: Path) -> list[dict[str, str]]:
        diff = json.loads(measure([self.binary, "diff", old, new, "--json", "-"]).stdout)
        changes: list[dict[str, str]] = diff["changes"]
        return changes

    def unchanged(self, name: str, command: str, flags: Sequence[str]) -> list[str]:
        pairs = list(pairwise(self.report(command, flags) for _ in range(self.pairs + 1)))
        diffs = [self.changes(*pair) for pair in pairs]
        for change in (change for diff in diffs for change in diff):
            print(f"{name}: {change['name']}: {change['detail']}", file=sys.stderr)
        identical = sum(outside_run(old) == outside_run(new) for old, new in pairs)
        same_bytes = f"{identical} of {self.pairs}" if command == "check" else ""
        return [f"`{command}`, {name}", f"{diffs.count([])} of {self.pairs}", same_bytes]

    def slower_flagged(self, flags: Sequence[str]) -> int:
        def is_flagged() -> bool:
            old, new = (self.report("load", [*flags, *working_server(ROUNDS * factor)]) for factor in (1, SLOWDOWN))
            return any(change["kind"] == "performance" and change["regression"] for change in self.changes(old, new))

        return sum(is_flagged() for _ in range(self.pairs))


def outside_run(report: Path) -> str:
    return report.read_text().partition('\n  "run": {')[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mcpgrill", type=Path, default=DIST_BINARY)
    parser.add_argument("--pairs", type=int, default=20)
    parser.add_argument("--duration", default="10s", help="of each load run")
    parser.add_argument("--only", choices=["check", "load"])
    options = parser.parse_args()
    binary, duration = options.mcpgrill.resolve(), ["--duration", options.duration]
    cases = [("the reference server", "check", ["--demo"])]
    cases += [(name, "check", ["--target", str(ROOT / f"targets/real/{name}.toml")]) for name in CHECKED]
    reference = ["--url", "http://127.0.0.1:{port}/mcp", "--", str(binary), "serve", "--port", "{port}"]
    cases += [("the reference server", "load", [*duration, *reference])]
    cases += [("the working server", "load", [*duration, *working_server(ROUNDS)])]
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(binary, Path(folder), options.pairs)
        rows = (bench.unchanged(*case) for case in cases if options.only in (None, case[1]))
        print_table(["Unchanged server", "Empty diffs", "Identical outside `run`"], rows)
        if options.only != "check":
            print(
                f"The working server, made 30% slower, is flagged in {bench.slower_flagged(duration)} of {bench.pairs}."
            )


if __name__ == "__main__":
    main()
