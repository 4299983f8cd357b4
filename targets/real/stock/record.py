#!/usr/bin/env python3
"""Runs the least server on each SDK release in releases.toml, and writes how it is recognised and what it fails.

Run it whenever a check is added or its words change. Needs Python 3.11, Node 20, Go 1.25 and Rust.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from installing import HERE, Sdk, install

ROOT = HERE.parents[2]
TABLE = ROOT / "suites/src/sdk/stock.tsv"
HEADING = "# Written by targets/real/stock/record.py. A failure's last column, if any, is the release that fixes it."
STATELESS_REVISION = "2026-07-28"


@dataclass
class Recording:
    """What one release does over one transport."""

    sdk: Sdk
    version: str
    transport: str
    modes: list[str]
    marks: dict[str, str] = field(default_factory=dict)
    failures: list[tuple[str, str]] = field(default_factory=list)
    passed: set[str] = field(default_factory=set)
    cured: set[str] = field(default_factory=set)

    def fails(self, check: str) -> bool:
        return any(failed == check for failed, _ in self.failures)


@dataclass(frozen=True)
class Recorder:
    mcpgrill: Path
    folder: Path
    reuse: bool
    only: list[str]

    def ask(self, *words: str | Path) -> Any:
        return json.loads(subprocess.run([self.mcpgrill, "stock", *words], check=True, stdout=subprocess.PIPE).stdout)

    def report(self, file: Path, command: str | Path, *words: str | Path) -> Any:
        ran = subprocess.run([self.mcpgrill, command, "--json", "-", *words], capture_output=True, check=False)
        if not ran.stdout or not (report := json.loads(ran.stdout))["revisions"] or report.get("partial"):
            raise SystemExit(f"{file}: {ran.stderr.decode()}")
        return report

    def read(self, recording: Recording, reports: list[Path]) -> None:
        recording.failures = self.ask("failures", *reports)
        recording.passed = {it["id"] for file in reports for it in results(file, "pass")}

    def record(self, recording: Recording, command: list[str]) -> None:
        folder = self.folder / f"{recording.sdk.name}-{recording.version}"

        def target(mode: str, *options: str) -> list[str]:
            url = [] if mode == "stdio" else ["--url", "http://127.0.0.1:{port}/" + ("sse" if mode == "sse" else "mcp")]
            launch = [*command, mode, "{port}" if url else "0", *options]
            return ["--allow-tool", "echo", "--startup-timeout", "120s", *url, "--", *launch]

        def run(name: str, *words: str | Path) -> Path:
            file = folder / f"{name}.report.json"
            if not (self.reuse and file.exists()):
                file.write_text(json.dumps(self.report(file, *words)))
            return file

        if self.only:
            flags = [f"--only={glob}" for glob in self.only]
            self.read(recording, [run(f"{mode}-only", "check", *flags, *target(mode)) for mode in recording.modes])
            return
        usual = recording.modes[0]
        reports = [run(mode, "check", "--skip=clients/*", *target(mode)) for mode in recording.modes]
        first = json.loads(reports[0].read_text())
        revision = ["--revision", max(set(first["revisions"]) - {STATELESS_REVISION})]
        with tempfile.TemporaryDirectory() as findings:
            fuzz = ["--seed", "1", "--cases", "64", "--findings", findings, *revision]
            reports.append(run(f"{usual}-fuzz", "fuzz", *fuzz, *target(usual)))
        # Some rules bind only a server that lacks a capability.
        lacking = {it["id"] for it in first["results"] if it.get("reason", "").startswith("the server declares ")}
        only = [f"--only={check}" for check in sorted(lacking | {"errors/*"})]
        reports.append(run(f"{usual}-tools-only", "check", *only, *target(usual, "tools-only")))
        self.read(recording, reports)
        if usual != "stdio":
            unguarded = run(f"{usual}-unguarded", "check", "--only=*origin*", *target(usual, "unguarded"))
            exposed = {it["id"] for it in results(unguarded, "fail")}
            recording.cured = {check for check in exposed if not recording.fails(check)}
            # Where the setting is not enough, a guard in front of the SDK is, so this is never the SDK's alone.
            recording.failures = [failure for failure in recording.failures if failure[0] not in exposed]
        marks = folder / f"{usual}.marks.json"
        if not (self.reuse and marks.exists()):
            marks.write_text(json.dumps(self.ask("marks", *target(usual))))
        recording.marks = json.loads(marks.read_text())
        print(f"recorded {recording.sdk.name} {recording.version} over {recording.transport}", file=sys.stderr)


def results(report: Path, status: str) -> list[dict[str, Any]]:
    return [result for result in json.loads(report.read_text())["results"] if result["status"] == status]


def planned(sdk: Sdk, version: str) -> list[Recording]:
    modes = sdk.modes if version in sdk.over_http else []
    wires = {
        "stdio": ["stdio"],
        "http": [it for it in modes if it != "sse"],
        "sse": [it for it in modes if it == "sse"],
    }
    return [Recording(sdk, version, transport, modes) for transport, modes in wires.items() if modes]


def fixed_in(check: str, later: list[Recording]) -> list[str]:
    """The first release that passes the check, if none after it fails it again."""
    since = max((index + 1 for index, release in enumerate(later) if release.fails(check)), default=0)
    return [release.version for release in later[since:] if check in release.passed][:1]


def rows(recording: Recording, following: list[Recording]) -> list[list[str]]:
    later = [it for it in following if (it.sdk.name, it.transport) == (recording.sdk.name, recording.transport)]
    return [
        ["release", recording.sdk.name, recording.version, recording.transport],
        *(["mark", name, mark] for name, mark in recording.marks.items()),
        *(["fails", check, way, *fixed_in(check, later)] for check, way in recording.failures),
        *(["setting", check, recording.sdk.setting] for check in sorted(recording.cured)),
    ]


def merged(old: str, new: list[list[str]], only: list[str]) -> list[list[str]]:
    """A release's rows in the table, with the failures of the checks that ran again replaced."""
    release, *fails = new
    table = next((it for it in old.strip().split("\n\n") if it.startswith("\t".join(release) + "\n")), None)
    if table is None:
        raise SystemExit(f"the table has no {' '.join(release)}; run without --only")
    kept = [line.split("\t") for line in table.splitlines()]
    kept = [row for row in kept if row[0] != "fails" or not any(fnmatch(row[1], glob) for glob in only)]
    return kept + [row for row in fails if row[:3] not in [it[:3] for it in kept]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mcpgrill", type=Path, default=ROOT / "target/debug/mcpgrill")
    parser.add_argument("--folder", type=Path, default=ROOT / "target/stock", help="where the SDKs are installed")
    parser.add_argument("--reuse", action="store_true", help="keep the reports that an earlier run left there")
    parser.add_argument("--only", action="append", default=[], metavar="GLOB", help="renew the rows of these checks")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    recorder = Recorder(options.mcpgrill.resolve(), options.folder.resolve(), options.reuse, options.only)
    recordings, commands = [], []
    for sdk in (Sdk(**entry) for entry in tomllib.loads((HERE / "releases.toml").read_text())["sdk"]):
        for version in sdk.releases:
            command = install(sdk, version, recorder.folder / f"{sdk.name}-{version}")
            recordings += planned(sdk, version)
            commands += [command] * len(planned(sdk, version))
    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = pool.map(recorder.record, recordings, commands)
    list(outcomes)  # Raises the first error, once the others have left their reports for --reuse.
    tables = [rows(recording, recordings[index + 1 :]) for index, recording in enumerate(recordings)]
    if options.only:
        tables = [merged(TABLE.read_text(), table, options.only) for table in tables]
    TABLE.write_text("\n\n".join([HEADING, *("\n".join(map("\t".join, table)) for table in tables)]) + "\n")


if __name__ == "__main__":
    main()
