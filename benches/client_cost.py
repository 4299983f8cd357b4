#!/usr/bin/env python3
"""Measures how much CPU time judging 2,000 tools for all clients adds to `check`."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import DIST_BINARY, ROOT, measure, print_table

TOOLS = 2000
VARIANTS = [["--skip", "clients/*"], ["--client", "all"]]


def varied_tool(number: int) -> dict[str, object]:
    """No two are alike, and each sets off rules that rewrite it and rules that report it."""
    address = {
        "type": "object",
        "title": "Address",
        "properties": {"town": {"type": "string", "maxLength": number + 1}},
    }
    properties = {
        f"id_{number}": {"type": "string", "title": "Id", "description": f"The id of record {number}"},
        "limit": {"type": "integer", "minimum": 1, "default": 20, "description": "How many to return"},
        "tags": {"type": ["array", "null"], "items": {"type": "string"}, "description": "Only records with these"},
        "address": {"$ref": "#/$defs/Address"},
    }
    schema = {"type": "object", "properties": properties, "required": [f"id_{number}"], "$defs": {"Address": address}}
    return {"name": f"find_{number}", "description": f"Finds records of kind {number}.", "inputSchema": schema}


def row(binary: Path, title: str, server: list[str | Path], runs: int) -> list[str]:
    pairs = [[measure([binary, "check", *flags, "--", *server]) for flags in VARIANTS] for _ in range(runs)]
    if any(run.exit > 1 for pair in pairs for run in pair):
        raise SystemExit(f"`check` could not test {title}")
    without, with_all = (median(run.cpu_seconds for run in side) for side in zip(*pairs, strict=True))
    return [title, f"{without:.2f} s", f"{with_all:.2f} s", f"{with_all / without - 1:+.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mcpgrill", nargs="?", type=Path, default=DIST_BINARY)
    parser.add_argument("--runs", type=int, default=3, help="of each variant, in turn; the medians are compared")
    options = parser.parse_args()
    binary = options.mcpgrill.resolve()
    with tempfile.TemporaryDirectory() as folder:
        listed = Path(folder, "tools.json")
        listed.write_text(json.dumps({"tools": list(map(varied_tool, range(TOOLS)))}))
        servers: dict[str, list[str | Path]] = {
            "The reference server's `many-tools`": [binary, "serve", "--profile", "many-tools"],
            "Four arguments and a `$ref` each": [
                sys.executable,
                ROOT / "targets/real/agents/listing_server.py",
                listed,
            ],
        }
        rows = (row(binary, title, server, options.runs) for title, server in servers.items())
        print_table(["2,000 tools", "Without clients", "With all", "Added"], rows)


if __name__ == "__main__":
    main()
