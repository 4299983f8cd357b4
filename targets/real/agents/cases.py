"""Servers that between them set off every reproduced rule, on both sides of its limit."""

import json
from dataclasses import dataclass
from typing import Any

from model_apis import Json
from real_clients import CLIENTS

TEXT = {"type": "string"}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
HARMLESS = {"readOnlyHint": True, "openWorldHint": False}


@dataclass(frozen=True)
class Case:
    name: str
    servers: dict[str, Json]
    """What listing_server.py is to do, by the name under which the client is given it."""
    clients: tuple[str, ...] = tuple(CLIENTS)


def record(properties: Json | None = None, /, **keywords: Any) -> Json:
    return {"type": "object", "properties": properties or {}, **keywords}


def tool(name: str, schema: Any = None, /, **members: Any) -> Json:
    return {
        "name": name,
        "description": f"About {name}.",
        "inputSchema": record() if schema is None else schema,
    } | members


def taking(name: str, argument: Any, root: Json | None = None) -> Json:
    return tool(name, record({"a": argument}) | (root or {}))


def one(name: str, tools: list[Json], clients: tuple[str, ...] = tuple(CLIENTS), **settings: Any) -> Case:
    return Case(name, {"my-shop": {"tools": tools, **settings}}, clients)


def numbered(count: int) -> list[Json]:
    return [tool(f"tool_{number}") for number in range(count)]


def of_size(name: str, size: int) -> Json:
    spare = size - len(json.dumps(record({"a": TEXT | {"description": ""}}), separators=(",", ":")))
    return taking(name, TEXT | {"description": "x" * spare})


def marked(characters: int) -> Json:
    """A text block in which any cut loses a mark."""
    return {"type": "text", "text": "".join(f"MARK{number:05} " for number in range(characters // 10))}


def calling(name: str, calls: Json, clients: tuple[str, ...] = tuple(CLIENTS)) -> Case:
    """Each call may have `arguments`, `seconds`, a `result`, and further `members` of its tool."""
    schemas = {key: record(dict.fromkeys(call.get("arguments", {}), TEXT)) for key, call in calls.items()}
    tools = [tool(key, schemas[key], annotations=HARMLESS, **call.get("members", {})) for key, call in calls.items()]
    return one(name, tools, clients, calls=calls)


def answer(*blocks: Json, **members: Any) -> Json:
    return {"result": {"content": list(blocks), **members}}


BY_ID = record({"id": TEXT}, required=["id"])
BY_DATE = record(
    {"day": {"type": "integer", "description": "Of the month"}, "id": {"type": "number"}}, required=["day"]
)
WIDE = record({f"field_{number}": TEXT for number in range(230)})

NAMES = [
    *map(tool, ["a.b", "a_b", "a-b", "查询", "删除", "smile😀", "two words", "9lives", "_under", "ｗide", "mcp_x"]),
    *(tool(letter * length) for letter, length in [("k", 51), ("l", 52), ("m", 114), ("n", 115)]),
    *(tool("x" * 40 + middle + "x" * 40) for middle in "12"),
    tool("twice", record({"first": TEXT})),
    tool("twice", record({"second": TEXT})),
]
SCHEMAS = [
    taking(
        "plain", TEXT | {"title": "A", "description": "An a"}, {"$schema": DRAFT_7, "title": "T", "required": ["a"]}
    ),
    tool("bare", {"type": "object"}),
    tool("root_described", record(description="More than the tool says")),
    {"name": "schema_described", "inputSchema": record(description="All that is said")},
    {"name": "titled", "title": "Only a title", "inputSchema": record()},
    tool("titles", record({"title": TEXT | {"title": "Title"}, "b": {"anyOf": [TEXT | {"title": "B"}]}})),
    taking("limits", TEXT | {"default": "x", "format": "date", "pattern": "^x", "minLength": 1, "examples": ["x"]}),
    taking("list_limits", {"type": "array", "items": TEXT, "minItems": 1, "maxItems": 3}),
    taking("least", {"type": "array", "items": {}, "minItems": 1}),
    taking("no_items", {"type": "array"}),
    taking("null_or_no_items", {"type": ["array", "null"]}),
    taking("prefix_items", {"type": "array", "prefixItems": [TEXT]}),
    taking("tuple", {"type": "array", "items": [TEXT, TEXT]}),
    taking("tuple_of_draft_7", {"type": "array", "items": [TEXT, TEXT]}, {"$schema": DRAFT_7}),
    taking("boolean_bound", {"type": "number", "minimum": 0, "exclusiveMinimum": True}),
    taking("required_inside", TEXT | {"required": True}),
    taking("required_twice", TEXT, {"required": ["a", "a"]}),
    taking("unknown_type", {"type": "int", "description": "A count"}),
    taking("untyped", {"description": "Anything"}),
    taking("untyped_values", {"enum": [1, 2]}),
    taking("constant", {"const": "x"}),
    taking("nullable", {"type": ["string", "null"]}),
    taking("optional", {"anyOf": [TEXT, {"type": "null"}], "default": None}),
    taking("null_at_root", TEXT, {"title": None}),
    taking("map", {"type": "object", "additionalProperties": TEXT}),
    taking("inner_true", record({"b": True})),
    taking("reference", {"$ref": "#/$defs/Id", "description": "Whose"}, {"$defs": {"Id": BY_ID, "Unused": BY_DATE}}),
    taking("recursive", {"$ref": "#/$defs/Node"}, {"$defs": {"Node": record({"next": {"$ref": "#/$defs/Node"}})}}),
    tool("sibling", record({"a": TEXT, "b": {"$ref": "#/properties/a"}})),
    *(tool(f"key_{number}", record({key: TEXT})) for number, key in enumerate(["ids[]", "$top", "k" * 64, "k" * 65])),
    tool("inner_key", record({"a.b-c": record({"two words": TEXT})})),
    tool("own_wait", record({"wait_for_previous": TEXT})),
    tool("root_any", {"type": "object", "anyOf": [BY_ID, BY_DATE]}),
    tool("root_one", record({"z": TEXT}, oneOf=[BY_ID, BY_DATE], required=["z"], additionalProperties=False)),
    tool("root_all", record({"z": TEXT}, allOf=[BY_ID, BY_DATE])),
    tool("root_either", record({"x": TEXT, "y": TEXT}, anyOf=[{"required": ["x"]}, {"required": ["y"]}])),
    tool("root_referring", {"type": "object", "oneOf": [{"$ref": "#/$defs/Id"}, BY_DATE], "$defs": {"Id": BY_ID}}),
    tool("root_vague", record({"x": TEXT}, anyOf=[{"minProperties": 1}])),
    tool("root_if", record({"x": TEXT}, **{"if": {"required": ["x"]}, "then": {"required": ["y"]}})),
    tool("for_the_app", _meta={"ui": {"visibility": ["app"]}}),
    tool("for_both", _meta={"ui": {"visibility": ["app", "model"]}}),
]
SIZES = [
    tool("at_the_limit", description="é" * 4096),
    tool("past_the_limit", description="é" * 4097),
    tool("wide_characters", description="😀" * 2049),
    tool("ligature", record({"a": TEXT | {"description": "ﬁne\u200b"}}), description="Wait… ﬁne"),
    of_size("fits", 5000),
    of_size("too_large", 5001),
    taking("large_definition", {"$ref": "#/$defs/Wide"}, {"$defs": {"Wide": WIDE}}),
    taking("large_and_deep", record({"b": record({"c": WIDE})})),
    taking("large_branch", {"anyOf": [WIDE, {"type": "null"}]}),
    taking("large_enum", TEXT | {"enum": [f"value_{number}" for number in range(500)]}),
]
# Each may cost the whole server, and so has one of its own.
MALFORMED = {
    "no schema": {"name": "odd"},
    "untyped root": tool("odd", {"properties": {"a": TEXT}}),
    "null description": tool("odd", description=None),
    "null annotations": tool("odd", annotations=None),
    "output list": tool("odd", outputSchema={"type": "array"}),
    "true argument": taking("odd", True),
    "dangling reference": taking("odd", {"$ref": "#/$defs/Missing"}),
    "outside reference": taking("odd", {"$ref": "other.json"}),
}
STRUCTURED = {"mark": "MARK00000"}
SHAPED = {"members": {"outputSchema": record()}}
FORMS = {
    "reserved": {"arguments": dict.fromkeys(["config", "runtime", "run_manager"], "x")},
    "unreserved": {"arguments": dict.fromkeys(["callbacks", "settings"], "x")},
    "mirrored": answer({"type": "text", "text": json.dumps(STRUCTURED)}, structuredContent=STRUCTURED) | SHAPED,
    "only_structured": answer(structuredContent=STRUCTURED),
    "summarised": answer(marked(10), structuredContent={"count": 1}),
    "short": answer(marked(8_000)),
    "long": answer(marked(60_000)),
    "allowed_to_be_wordy": answer(marked(60_000)) | {"members": {"_meta": {"anthropic/maxResultSizeChars": 99_000}}},
    "late": answer(marked(10)) | {"seconds": 6},
    # It may end the run, and so comes last.
    "unstructured": answer(marked(10)) | SHAPED,
}
# Codex is left out: it allows less to a model that it does not know than to those that it does.
LENGTHS = {f"of_{length}": answer(marked(length)) for length in (39_000, 41_000, 48_000, 52_000)}
AUDIO = {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}
LINK = {"type": "resource_link", "uri": "shop://orders/1", "name": "order"}

CASES = [
    one("names", NAMES),
    one("schemas", SCHEMAS),
    one("sizes", SIZES),
    *(one(name, [tool("sound"), odd]) for name, odd in MALFORMED.items()),
    one("100 pages", numbered(100), page_size=1),
    one("101 pages", numbered(101), ("codex",), page_size=1),
    one("2,048 tools", numbered(2048), ("codex",)),
    one("2,049 tools", numbered(2049), ("codex",)),
    one("undeclared", numbered(1), capabilities={}),
    one("instructions at the limit", numbered(1), ("claude-code",), instructions="x" * 4095 + "."),
    one("instructions past the limit", numbered(1), ("claude-code",), instructions="x" * 4096 + "."),
    one("start in 7 s", numbered(1), start_seconds=7),
    one("start in 35 s", numbered(1), ("claude-code",), start_seconds=35),
    calling("forms of results", FORMS),
    calling("lengths of results", LENGTHS, ("claude-code", "gemini-cli")),
    calling("audio", {"listen": answer(marked(10), AUDIO)}),
    calling("link", {"point": answer(marked(10), LINK)}),
    Case("two servers", {name: {"tools": [tool("search"), tool(f"only_{name}")]} for name in ("a", "b")}),
]
