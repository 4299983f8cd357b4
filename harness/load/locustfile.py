"""The file that a Locust master needs to steer `mcpgrill worker`, and to end with one mcpgrill report.

locust -f locustfile.py --master --master-bind-host 127.0.0.1
"""

import json
import logging
import os
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from locust import User, events, task
from locust.dispatch import UsersDispatcher
from locust.env import Environment
from locust.rpc.protocol import Message
from locust.runners import STATE_INIT, STATE_MISSING, MasterRunner

PATIENCE_SECONDS = 60
CANNOT_TEST = 3


class McpSession(User):
    """One session of a worker. What it calls is in the worker's target file."""

    @task
    def call(self) -> None:
        raise RuntimeError("this file is for the master; the load comes from `mcpgrill worker`")


class Reports:
    """Keeps each worker's latest report. When a test ends, one worker joins them, so the master needs no mcpgrill."""

    def __init__(self, master: MasterRunner, options: Namespace) -> None:
        self.master, self.options = master, options
        self.parts: dict[str, Any] = {}
        self.finished: set[str] = set()
        self.merged: dict[str, Any] | None = None
        master.register_message("mcpgrill_report", self.take_part)
        master.register_message("mcpgrill_merged", self.take_merged)

    def take_part(self, msg: Message, **_: object) -> None:
        report, earlier = json.loads(msg.data["json"]), self.parts.get(msg.node_id)
        if msg.data["is_final"]:
            self.finished.add(msg.node_id)
        elif earlier:
            report["load"]["series"][:0] = earlier["load"]["series"]
        self.parts[msg.node_id] = report

    def take_merged(self, msg: Message, **_: object) -> None:
        self.merged = msg.data

    def begin(self, **_: object) -> None:
        self.parts, self.finished, self.merged = {}, set(), None

    def conclude(self, environment: Environment, **_: object) -> None:
        # A headless master waits only half a second for its workers once it has told them to quit.
        self.master.send_message("mcpgrill_finish")
        wait_until(lambda: all(w.id in self.finished or w.state == STATE_INIT for w in self.live_workers()))
        texts = {name: json.dumps(part) for name, part in self.parts.items()}
        for worker in self.live_workers()[:1]:
            self.master.send_message("mcpgrill_merge", texts, worker.id)
            wait_until(lambda: self.merged is not None or not self.live_workers())
        environment.process_exit_code = self.merged["exit"] if self.merged else CANNOT_TEST
        self.write(Path(self.options.mcpgrill_report), texts)

    def write(self, path: Path, parts: dict[str, str]) -> None:
        if self.merged:
            print(self.merged["text"], flush=True)
        if self.merged and self.merged["json"]:
            path.write_text(self.merged["json"], encoding="utf-8")
            return
        for number, text in enumerate(parts.values(), start=1):
            path.with_suffix(f".part{number}.json").write_text(text, encoding="utf-8")
        logging.getLogger("mcpgrill").error(
            "No worker joined the reports. Run: mcpgrill merge %s", path.with_suffix(".part*.json")
        )

    def live_workers(self) -> list[Any]:
        return [worker for worker in self.master.clients.all if worker.state != STATE_MISSING]


def wait_until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.02)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--mcpgrill-rate", type=float, default=0, help="Calls a second from all workers together")
    parser.add_argument("--mcpgrill-report", default="mcpgrill-report.json", help="Where the report is written")


def set_up(environment: Environment, **_: object) -> None:
    if not isinstance(environment.runner, MasterRunner) or environment.parsed_options is None:
        raise SystemExit("Run this file with --master, and `mcpgrill worker` for each worker.")
    master, options = environment.runner, environment.parsed_options
    if not os.access(Path(options.mcpgrill_report).parent, os.W_OK):
        raise SystemExit(f"Cannot write {options.mcpgrill_report}; name another file with --mcpgrill-report.")

    class CountingDispatcher(UsersDispatcher):
        """A worker is told only its own users, and needs their total to know its share of the rate."""

        def __next__(self) -> dict[str, dict[str, int]]:
            users = super().__next__()
            total = sum(sum(classes.values()) for classes in users.values())
            options.mcpgrill_sessions = max(total, master.target_user_count)
            return users

    environment.dispatcher_class = CountingDispatcher
    reports = Reports(master, options)
    events.test_start.add_listener(reports.begin)
    events.test_stopping.add_listener(reports.conclude)


events.init_command_line_parser.add_listener(add_options)
events.init.add_listener(set_up)
