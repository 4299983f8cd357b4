"""Whether a model got less than the server offered. It knows no client, and shares nothing with the profiles."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from model_apis import Json

Statement = tuple[str, str]
# They tell a model nothing, or count only where a reference leads to them.
SILENT = {"title", "$schema", "$id", "$comment", "$defs", "definitions", "nullable"}
BY_NAME, LISTED, SINGLE = {"properties"}, {"anyOf", "oneOf", "allOf"}, {"items", "additionalProperties"}
# A schema that refers to itself is unrolled this often.
ROUNDS = 2


def as_read(value: Any) -> str:
    text = unicodedata.normalize("NFKC", value if isinstance(value, str) else json.dumps(value, sort_keys=True))
    return "".join(character for character in text if unicodedata.category(character) != "Cf")


def target(root: Json, reference: str) -> Any:
    found: Any = root
    for step in reference.split("/")[1:]:
        found = found[int(step)] if isinstance(found, list) else (found or {}).get(step)
    return found if reference.startswith("#") else None


def statements(schema: Any, root: Json, place: str = "", followed: tuple[str, ...] = ()) -> Iterator[Statement]:
    """All that a schema says, wherever and however it is written."""
    if not isinstance(schema, dict):
        yield place, json.dumps(schema)
        return
    if (referred := target(root, schema.get("$ref", ""))) and followed.count(schema["$ref"]) < ROUNDS:
        siblings = {keyword: value for keyword, value in schema.items() if keyword != "$ref"}
        yield from statements(referred | siblings, root, place, (*followed, schema["$ref"]))
        return
    named = schema.get("type", [])
    types = ([named] if isinstance(named, str) else named) + ["null"] * bool(schema.get("nullable"))
    yield from ((f"{place}/type", name) for name in types)
    if "array" in types and "items" not in schema:
        yield place, "any element"
    for keyword, value in schema.items():
        here = f"{place}/{keyword}"
        if keyword in BY_NAME | LISTED and value:
            for key, inner in value.items() if keyword in BY_NAME else enumerate(value):
                yield from statements(inner, root, f"{here}/{key}", followed)
        elif keyword in SINGLE:
            yield from statements(value, root, here, followed)
        elif keyword == "const":
            yield f"{place}/enum", as_read([value])
        elif keyword not in SILENT | BY_NAME | {"type"} and (value is not None or keyword == "default"):
            yield here, as_read(value)


def of_definition(listed: Json, sent: Json) -> list[str]:
    before, after = (set(statements(schema, schema)) for schema in (listed["inputSchema"], sent["schema"]))
    description = as_read(sent["description"] or "")
    lost = [place for place, said in before - after if not (place == "/description" and said in description)]
    return sorted(lost) + ["the description"] * (as_read(listed.get("description") or "") not in description)


def of_arguments(call: Json, received: Json | None) -> list[str]:
    return [f"the argument {name}" for name in call.get("arguments", {}) if name not in (received or {})]


def of_result(call: Json, told: Any) -> list[str]:
    marks, arrived = (set(re.findall(r"MARK\d+", json.dumps(value))) for value in (call.get("result"), told))
    return [f"{len(marks - arrived)} of the result's {len(marks)} marks"] * bool(marks - arrived)
