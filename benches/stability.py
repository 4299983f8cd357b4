#!/usr/bin/env python3
"""Whether `check` gives the same verdicts on a real server in every run.

Needs a release build and targets/real/install. For rmcp, set RMCP_SERVER to the binary that
`cargo test --test real --no-run` names. The script adds no load of its own: run it on a busy machine.
"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from measuring import DIST_BINARY, ROOT, Measured, measure, print_table

REAL = ROOT / "targets/real"
VERDICT = ("id", "revision", "subject", "level", "status")


def check(command: Sequence[str | Path]) -> Measured:
    run = measure(command)
    if run.exit not in (0, 1):
        raise SystemExit(f"{' '.join(map(str, command))} ended with {run.exit}")
    return run


def verdicts(run: Measured) -> frozenset[str]:
    results = json.loads(run.stdout)["results"]
    return frozenset(" ".join(result[key] for key in VERDICT if result.get(key)) for result in results)


def outside_run(run: Measured) -> str:
    return json.dumps({key: value for key, value in json.loads(run.stdout).items() if key != "run"})


def most_alike(values: Sequence[object]) -> str:
    return f"{max(Counter(values).values())} of {len(values)}"


def varying(runs: Sequence[Measured]) -> dict[str, int]:
    """Each verdict that some run lacks, and how many runs have it."""
    counts = Counter(verdict for run in runs for verdict in verdicts(run))
    return {verdict: count for verdict, count in sorted(counts.items()) if count < len(runs)}


def row(name: str, runs: Sequence[Measured]) -> list[object]:
    agreements = [most_alike([view(run) for run in runs]) for view in (verdicts, outside_run)]
    times = [median(run.seconds for run in runs), median(run.cpu_seconds for run in runs)]
    return [name, len(verdicts(runs[0])), *agreements, *(f"{seconds:.1f}" for seconds in times)]


def parse_options() -> argparse.Namespace:
    recorded = sorted(path.stem for path in (REAL / "expected").glob("*.toml"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=recorded, help="of target files; by default, all with a baseline")
    parser.add_argument("--mcpgrill", type=Path, default=DIST_BINARY)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--revision", action="append", default=[], help="by default, all that the server speaks")
    parser.add_argument("--keep", type=Path, help="a folder for the reports, to look into a difference")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    command = [options.mcpgrill.resolve(), "check", "--json", "-", *(f"--revision={each}" for each in options.revision)]
    rows, differences = [], []
    for name in options.names:
        runs = [check([*command, "--target", REAL / f"{name}.toml"]) for _ in range(options.runs)]
        rows.append(row(name, runs))
        differences += [f"{name}: {verdict} in {count} of {len(runs)}" for verdict, count in varying(runs).items()]
        if options.keep:
            options.keep.mkdir(parents=True, exist_ok=True)
            for number, run in enumerate(runs, 1):
                (options.keep / f"{name}-{number}.json").write_text(run.stdout)
    print_table(["Server", "Results", "Same verdicts", "Identical outside `run`", "Seconds", "CPU seconds"], rows)
    sys.exit("\n".join(differences) or None)


if __name__ == "__main__":
    main()
