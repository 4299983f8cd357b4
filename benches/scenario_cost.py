"""The client CPU of 1,000 steps of `mcpgrill test`, and of the same calls through the Python SDK.

Usage: python3 benches/scenario_cost.py [MCPGRILL]. It needs `targets/real/install`.
"""

import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from measuring import DIST_BINARY, ROOT, measure, print_table, serving

PAIRS = 500
RUNS = 5
PAIR = """
[[scenario.step]]
tool = "create_order"
arguments = { item = "{unique}", quantity = 2 }
capture = { order = "$.id" }

[[scenario.step]]
tool = "get_order"
arguments = { id = "{order}" }
expect = { "$.quantity" = 2 }
"""
SDK = [ROOT / "targets/real/.envs/mcp-2.4.1/bin/python", ROOT / "targets/real/clients/python_orders.py"]


def cpu_seconds(command: Sequence[str | Path]) -> float:
    measured = measure(command)
    if measured.exit != 0:
        raise SystemExit(f"{command} failed:\n{measured.stdout}")
    return measured.cpu_seconds


def row(mcpgrill: Path, scenario: Path, revision: str, mode: str) -> list[str]:
    """The two take turns. The SDK's start is measured apart, by a run with no calls."""
    with serving([mcpgrill, "serve", "--port", "{port}"]) as url:
        commands: list[list[str | Path]] = [
            [mcpgrill, "test", scenario, "--revision", revision, "--url", url],
            [*SDK, mode, url, str(PAIRS)],
            [*SDK, mode, url, "0"],
        ]
        runs = [[cpu_seconds(command) for command in commands] for _ in range(RUNS)]
    ours, theirs, start = (statistics.median(column) for column in zip(*runs, strict=True))
    return [revision, f"{ours:.3f}", f"{theirs:.2f}", f"{ours / theirs:.3f}", f"{ours / (theirs - start):.3f}"]


def main() -> None:
    mcpgrill = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else DIST_BINARY
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder) / "orders.toml"
        scenario.write_text('[[scenario]]\nname = "Orders"\n' + PAIR * PAIRS)
        header = ["Revision", "mcpgrill, CPU s", "Python SDK, CPU s", "Ratio", "Ratio without the SDK's start"]
        settings = [("2025-11-25", "legacy"), ("2026-07-28", "auto")]
        print_table(header, (row(mcpgrill, scenario, revision, mode) for revision, mode in settings))


if __name__ == "__main__":
    main()
