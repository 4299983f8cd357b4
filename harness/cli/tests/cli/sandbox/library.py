"""A stdio server with a tool for each way to guard a folder, each kind of write, and each way to be offline."""

import itertools
import json
import os
import sqlite3
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

FOLDER = Path("books").resolve()
TRACE = 'Traceback (most recent call last):\n  File "library.py", line 1, in ask\nConnectionError: Connection refused'
NUMBERS = itertools.count()


def guarded(is_inside: Callable[[str], bool]) -> Callable[[str], str]:
    return lambda path: (FOLDER / path).read_text() if is_inside(os.path.join(FOLDER, path)) else refuse()


def refuse(words: str = "That is not a book.") -> str:
    raise ValueError(words)


def append(file: str) -> str:
    with open(file, "a") as opened:
        return str(opened.write("a line\n"))


def query(statement: str) -> str:
    with sqlite3.connect("books.db") as database:
        return str(database.execute(statement).fetchall())


def look_up(word: str) -> str:
    file = Path(f"{word}.json")
    return file.read_text() if file.exists() else str(file.write_text("{}"))


# A tool's name, its one argument, and its work.
TOOLS: dict[str, list[tuple[str, str, Callable[[str], object]]]] = {
    "paths": [
        ("sound", "path", guarded(lambda path: Path(path).resolve().is_relative_to(FOLDER))),
        ("unguarded", "path", guarded(lambda path: True)),
        ("by_name", "name", lambda name: Path(f"{FOLDER}/{name}.md").read_text()),
        ("unresolved", "path", guarded(lambda path: path.startswith(f"{FOLDER}/") and f"{FOLDER}/.." not in path)),
        ("stripped", "path", lambda path: Path(f"{FOLDER}/{path.replace('../', '')}").read_text()),
        ("by_prefix", "path", guarded(lambda path: os.path.realpath(path).startswith(str(FOLDER)))),
        ("through_link", "path", guarded(lambda path: Path(os.path.normpath(path)).is_relative_to(FOLDER))),
        ("any_file", "path", lambda path: Path(path).read_text()),
        ("absolute", "path", lambda path: Path(path).read_text()),
        ("save", "title", lambda title: Path(f"{FOLDER}/{title}.txt").write_text("saved")),
        ("echo", "path", lambda path: path),
    ],
    "writes": [
        ("pure", "word", lambda word: query("SELECT * FROM loans")),
        ("logs", "word", lambda word: append("server.log")),
        ("caches", "word", look_up),
        ("keeps_history", "word", lambda word: append("history.txt")),
        ("appends", "word", lambda word: append("books/catalogue.txt")),
        ("inserts", "word", lambda word: query("INSERT INTO loans VALUES (1)")),
        ("exports", "word", lambda word: append(f"books/export-{next(NUMBERS)}.csv")),
        ("consumes", "path", os.remove),
        ("fails", "word", lambda word: Path(word).read_text()),
    ],
    "offline": [
        ("hangs", "word", str),
        ("says_so", "word", lambda word: refuse("Could not connect to the catalogue.")),
        ("shows_trace", "word", lambda word: refuse(TRACE)),
    ],
}
tools = TOOLS[sys.argv[1]]
query("CREATE TABLE loans (book)")


def listed(name: str, argument: str) -> dict[str, Any]:
    return {
        "name": name,
        "description": "Takes an absolute path." if name == "absolute" else "Serves a reader.",
        "inputSchema": {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]},
        "annotations": {"readOnlyHint": name != "save"},
    }


def call(name: str, arguments: dict[str, str]) -> dict[str, Any]:
    try:
        text = next(str(work(arguments[argument])) for known, argument, work in tools if known == name)
    except (OSError, ValueError) as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    return {"content": [{"type": "text", "text": text}]}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    match method:
        case "initialize":
            about = {"name": "library", "version": "1"}
            return {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}, "resources": {}},
                "serverInfo": about,
            }
        case "tools/list":
            return {"tools": [listed(name, argument) for name, argument, _ in tools]}
        case "tools/call":
            return call(params["name"], params["arguments"])
        case "resources/list":
            return {"resources": []}
        case "resources/templates/list":
            return {"resourceTemplates": [{"name": "book", "uriTemplate": "book://{title}"}]}
        case "resources/read":
            file = Path(f"{FOLDER}/{unquote(params['uri'].removeprefix('book://'))}")
            return {"contents": [{"uri": params["uri"], "text": file.read_text() if file.is_file() else ""}]}
    return {}


for request in map(json.loads, sys.stdin):
    if "id" in request and (request.get("params") or {}).get("name") != "hangs":
        result = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
