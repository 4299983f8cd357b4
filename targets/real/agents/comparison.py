"""Holds what mcpgrill predicts for one client and one case against what the real client did."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import losses
from model_apis import Json
from real_clients import HERE
from recording import write_servers

PROFILES = HERE.parents[2] / "harness/clients/profiles"
CALL_CHECKS = {"clients/argument-name", "clients/call-time", "clients/result-form", "clients/result-size"}
SHOWN = 300


@dataclass(frozen=True)
class Prediction:
    reports: dict[str, Json]
    """Of `check`, by server."""
    view: Json | None
    """Of `tools --client`, where there is one server."""

    def rules(self, client: str, tool: str | None = None) -> set[str]:
        """Those that applied at all, or those that did to `tool`."""
        tools = self.view["tools"] + self.view["withheld"] if self.view else []
        own = {rule for each in tools if tool in (None, each["listed_as"]) for rule in each["rules"]}
        clients = [report["clients"][client] for report in self.reports.values()]
        harmful = [rule for each in clients for rule in each.get("rules", [])]
        general = ("degraded", "server-dropped", "request-refused")
        return own | {rule["does"] for rule in harmful if tool is None or rule["effect"] in general}


def predict(binary: Path, client: str, servers: Json) -> Prediction:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "servers.json").write_text(json.dumps({"mcpServers": write_servers(servers, folder)}))
        # The stand-in for the model accepts everything, so the rules of the real APIs are left out.
        (folder / "profile.toml").write_text(re.sub("(?m)^apis = .*", "", (PROFILES / f"{client}.toml").read_text()))
        target = ["--client-config", "servers.json", "--client", "profile.toml", "--revision", "2025-06-18"]

        def run(*words: str) -> Json:
            command = [str(binary), *words, *target, "--startup-timeout", "120s", "--timeout", "60s", "--json", "-"]
            ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
            if ran.returncode not in (0, 1):
                raise SystemExit(f"mcpgrill {words[0]} ended with {ran.returncode}:\n{ran.stderr}")
            return dict(json.loads(ran.stdout))

        # Only a call that the case makes may be made: the lists of real servers have read-only tools too.
        has_calls = any("calls" in server for server in servers.values())
        checked = run("check", "--only", "clients/*", *([] if has_calls else ["--deny-tool", "*"]))
        reports = {report["target"]: report for report in checked.get("reports", [checked])}
        is_timed = any("start_seconds" in server for server in servers.values())
        return Prediction(reports, run("tools") if len(servers) == 1 and not is_timed else None)


def differences(client: str, servers: Json, predicted: Prediction, seen: Json) -> Iterator[tuple[str | None, str]]:
    """Each difference, with the tool that it is about."""
    if predicted.view is None:
        yield from in_reach(client, servers, predicted, seen)
        return
    [(name, server)] = servers.items()
    report, sent = predicted.reports[name], [tool | {"name": full_name(tool)} for tool in seen["tools"]]
    yield from in_view(predicted.view, sent)
    yield from in_statuses(server, report["clients"][client]["tools"], predicted.view, sent, seen)
    failures = [result for result in report["results"] if result["status"] == "fail"]
    for tool, call in server.get("calls", {}).items():
        lost = losses.of_arguments(call, seen["arguments"].get(tool)) + losses.of_result(
            call, seen["results"].get(tool)
        )
        if bool(lost) != any(failure.get("subject") == tool and failure["id"] in CALL_CHECKS for failure in failures):
            yield tool, f"a call lost {', '.join(lost)}, unforeseen" if lost else "a call lost nothing"
    is_cut = any(failure["id"] == "clients/description-length" for failure in failures)
    if "instructions" in server and is_cut == (name in seen["instructed"]):
        yield None, "the instructions came whole" if is_cut else "the instructions were cut"


def full_name(tool: Json) -> str:
    return "__".join(filter(None, [tool["namespace"], tool["name"]]))


def in_reach(client: str, servers: Json, predicted: Prediction, seen: Json) -> Iterator[tuple[None, str]]:
    judged = [report["clients"][client] for report in predicted.reports.values()]
    on_time = [each for each in judged if all(rule["id"] != "clients/start-time" for rule in each.get("rules", []))]
    reaching = sum(status in ("works", "changed") for each in on_time for status in each["tools"].values())
    if reaching != len(seen["tools"]):
        yield None, f"{len(seen['tools'])} tools of {', '.join(servers)} reached the model, not {reaching}"


def in_view(view: Json, sent: list[Json]) -> Iterator[tuple[str | None, str]]:
    unexplained = list(sent)
    for tool in view["tools"]:
        real = next((each for each in unexplained if each["name"] == tool["name"]), None)
        if real is None:
            yield tool["listed_as"], f"the model got no {tool['name']}"
            continue
        unexplained.remove(real)
        for ours, theirs in [(tool["description"], real["description"] or ""), (tool["inputSchema"], real["schema"])]:
            if ours != theirs:
                yield tool["listed_as"], first_difference(ours, theirs)
    for real in unexplained:
        withheld = (tool["listed_as"] for tool in view["withheld"] if real["name"].endswith(tool["listed_as"]))
        yield next(withheld, None), f"the model got {real['name']}, unforeseen"


def first_difference(ours: object, theirs: object, place: str = "") -> str:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        key = next(key for key in [*ours, *theirs] if ours.get(key, ...) != theirs.get(key, ...))
        return first_difference(ours.get(key, "(absent)"), theirs.get(key, "(absent)"), f"{place}/{key}")
    return f"at {place or 'the top'} the model got {json.dumps(theirs)[-SHOWN:]}, not {json.dumps(ours)[-SHOWN:]}"


def in_statuses(server: Json, statuses: Json, view: Json, sent: list[Json], seen: Json) -> Iterator[tuple[str, str]]:
    renamed = {tool["listed_as"]: tool["name"] for tool in view["tools"]}
    by_name = {real["name"]: real for real in sent}
    found: dict[str, list[list[str] | None]] = {}
    for listed in server["tools"]:
        name = listed["name"]
        real, call = by_name.get(renamed.get(name, "")), server.get("calls", {}).get(name, {})
        arguments = losses.of_arguments(call, seen["arguments"].get(name))
        found.setdefault(name, []).append(losses.of_definition(listed, real) + arguments if real else None)
    for name, all_lost in found.items():
        actual = "works" if [] in all_lost else "changed" if any(all_lost) else "dropped" if sent else "refused"
        if statuses.get(name) != actual:
            yield name, f"its status is {actual}, not {statuses.get(name)} {(all_lost[0] or [])[:3]}"
