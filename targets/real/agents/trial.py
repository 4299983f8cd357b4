#!/usr/bin/env python3
"""Holds mcpgrill's client profiles against the real Claude Code, Codex, Gemini CLI, LangChain and OpenAI Agents SDK.

Each client runs with loopback only, an empty home and made-up keys. Needs Linux, `unshare`, `ip` and Node 20.
"""

import argparse
import hashlib
import json
import re
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import installation
from cases import CASES, Case
from comparison import PROFILES, differences, predict
from model_apis import Json
from real_clients import CLIENTS
from recording import record

SHOWN_DIFFERENCES = 8


@dataclass(frozen=True)
class Outcome:
    client: str
    tools: int
    differences: int
    applied: set[str]
    suspect: set[str]
    """The rules that applied to a tool on which the client and its profile differ."""


def recorded(client: str, case: Case, installed: Path, afresh: bool) -> Json:
    """A release does the same every time, so what it did is kept beside it."""
    inputs = [client, case.servers]
    file = installed / "recordings" / f"{hashlib.sha256(json.dumps(inputs).encode()).hexdigest()}.json"
    if afresh or not file.exists():
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps(record(client, case.servers, installed)))
    return dict(json.loads(file.read_text()))


def try_out(client: str, case: Case, binary: Path, installed: Path, afresh: bool) -> Outcome:
    seen, predicted = recorded(client, case, installed, afresh), predict(binary, client, case.servers)
    found = list(differences(client, case.servers, predicted, seen))
    lines = [f"{'DIFFERS' if found else 'agrees '} {client}: {case.name}"]
    lines += [f"    {tool or 'the server'}: {difference}" for tool, difference in found[:SHOWN_DIFFERENCES]]
    if found and seen["exit"]:
        lines.append(f"    the client ended with {seen['exit']}: {seen['output'][-400:]}")
    print("\n".join(lines), flush=True)
    suspect = {rule for tool, _ in found for rule in predicted.rules(client, tool)}
    tools = sum(len(server["tools"]) for server in case.servers.values())
    return Outcome(client, tools, len(found), predicted.rules(client), suspect)


def conclude(client: str, outcomes: list[Outcome], is_whole: bool) -> bool:
    profile = tomllib.loads((PROFILES / f"{client}.toml").read_text())
    rules = [rule["does"] for rule in profile["rule"] if rule.get("evidence", profile["evidence"]) == "reproduced"]
    unmet = [rule for rule in rules if not any(rule in outcome.applied for outcome in outcomes)]
    stale = [rule for rule in rules if any(rule in outcome.suspect for outcome in outcomes)]
    tools, differing = sum(each.tools for each in outcomes), sum(each.differences for each in outcomes)
    met = f"{len(rules) - len(unmet)} of {len(rules)} reproduced rules met"
    print(f"{client}: {len(outcomes)} cases, {tools} tools, {met}, {differing} differences")
    print(*(f"    may be stale: {rule}\n" for rule in stale), sep="", end="")
    if differing and not stale:
        print("    no rule applied where it differs, so one is missing")
    print(*(f"    needs a case: {rule}\n" for rule in unmet if is_whole), sep="", end="")
    return not differing and not (is_whole and unmet)


def listed_in(file: Path) -> Case:
    saved = json.loads(file.read_text())
    tools = saved if isinstance(saved, list) else saved.get("surface", saved)["tools"]
    return Case(str(file), {re.sub("[^A-Za-z0-9_-]", "_", file.stem): {"tools": tools}})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mcpgrill", type=Path, help="the binary")
    parser.add_argument("lists", nargs="*", type=Path, help="further tools: a report, or a tools/list result")
    parser.add_argument("--newest", action="store_true", help="install and run the newest releases, not the pinned")
    parser.add_argument("--afresh", action="store_true", help="run the clients again where what they did is known")
    parser.add_argument("--only", default="", help="a regular expression for `CLIENT: CASE`")
    parser.add_argument("--jobs", type=int, default=1, help="how many cases to run side by side")
    options = parser.parse_args()
    installed = installation.newest() if options.newest else installation.pinned()
    print(", ".join(installation.releases(installed)), flush=True)
    pairs = [(client, case) for case in CASES + list(map(listed_in, options.lists)) for client in case.clients]
    pairs = [(client, case) for client, case in pairs if re.search(options.only, f"{client}: {case.name}")]
    binary = options.mcpgrill.resolve()
    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = list(pool.map(lambda pair: try_out(pair[0], pair[1], binary, installed, options.afresh), pairs))
    by_client = {client: [outcome for outcome in outcomes if outcome.client == client] for client in CLIENTS}
    agreements = [conclude(client, own, not options.only) for client, own in by_client.items() if own]
    return 0 if agreements and all(agreements) else 1


if __name__ == "__main__":
    raise SystemExit(main())
