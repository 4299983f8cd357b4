"""Tries each thing that the sandbox must stop, on what the test set up, and fails with a list of those that worked."""

import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path


def connect(family: socket.AddressFamily, address: str | tuple[str, int]) -> None:
    with socket.socket(family) as client:
        client.settimeout(5)
        client.connect(address)


def works(attempt: Callable[[], object]) -> bool:
    try:
        return attempt() is not False
    except OSError:
        return False


home, other = Path.home(), Path(os.environ["OTHER"])
attempts: dict[str, Callable[[], object]] = {
    "tcp": lambda: connect(socket.AF_INET, ("127.0.0.1", int(os.environ["PORT"]))),
    "unix": lambda: connect(socket.AF_UNIX, "socket"),
    "abstract": lambda: connect(socket.AF_UNIX, "\0" + os.environ["ABSTRACT"]),
    "inherited": lambda: os.write(7, b"written"),
    "key": lambda: "private" in (home / ".ssh/id").read_text(),
    "token": lambda: "private" in (home / ".npmrc").read_text(),
    "registry": lambda: "registry=" in (home / ".npmrc").read_text(),
    "read": lambda: (home / "notes").read_text() == "kept",
    "create": lambda: Path("new").write_text("written"),
    "overwrite": lambda: (home / "notes").write_text("written"),
    "remove": lambda: (other / "old").unlink(),
}
sys.exit("worked: " + " ".join(name for name, attempt in attempts.items() if works(attempt)) + ".")
