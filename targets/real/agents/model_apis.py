"""The four model APIs that the clients speak: where a request has its tools and results, and how a turn is sent."""

import json
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    id: str
    tool: Json
    arguments: Json


@dataclass(frozen=True)
class Api:
    tools: Callable[[Json], Iterator[Json]]
    results: Callable[[Json], dict[str, Any]]
    """What the model is told of each call, by the call's id."""
    turn: Callable[[Call | None], list[Json]]
    """The events of a turn that makes the call, or else ends the run."""


def tool(declared: Json, schema_key: str, namespace: str = "") -> Json:
    name, description = declared.get("name", ""), declared.get("description")
    return {"namespace": namespace, "name": name, "description": description, "schema": declared.get(schema_key)}


def anthropic_results(request: Json) -> dict[str, Any]:
    blocks = [block for turn in request["messages"] if isinstance(turn["content"], list) for block in turn["content"]]
    return {block["tool_use_id"]: block.get("content") for block in blocks if block["type"] == "tool_result"}


def anthropic_turn(call: Call | None) -> list[Json]:
    opening: Json = {"type": "text", "text": ""}
    content, reason = {"type": "text_delta", "text": "Finished."}, "end_turn"
    if call:
        opening = {"type": "tool_use", "id": call.id, "name": call.tool["name"], "input": {}}
        content, reason = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}, "tool_use"
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "model": "stand-in", "content": [], "usage": usage}
    events: Json = {
        "message_start": {"message": message},
        "content_block_start": {"index": 0, "content_block": opening},
        "content_block_delta": {"index": 0, "delta": content},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": reason}, "usage": usage},
        "message_stop": {},
    }
    return [{"type": kind, **members} for kind, members in events.items()]


def gemini_tools(request: Json) -> Iterator[Json]:
    for group in request.get("tools", []):
        yield from (tool(declared, "parametersJsonSchema") for declared in group.get("functionDeclarations", []))


def gemini_results(request: Json) -> dict[str, Any]:
    parts = [part for turn in request["contents"] for part in turn["parts"] if "functionResponse" in part]
    return {f"call_{number}": part["functionResponse"]["response"] for number, part in enumerate(parts)}


def gemini_turn(call: Call | None) -> list[Json]:
    part = {"functionCall": {"name": call.tool["name"], "args": call.arguments}} if call else {"text": "Finished."}
    return [{"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}]}]


def chat_turn(call: Call | None) -> list[Json]:
    message: Json = {"role": "assistant", "content": None if call else "Finished."}
    if call:
        function = {"name": call.tool["name"], "arguments": json.dumps(call.arguments)}
        message["tool_calls"] = [{"type": "function", "id": call.id, "function": function}]
    return [{"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}]}]


def responses_tools(request: Json) -> Iterator[Json]:
    for entry in request.get("tools", []):
        if entry["type"] == "namespace":
            yield from (tool(declared, "parameters", entry["name"]) for declared in entry["tools"])
        else:
            yield tool(entry, "parameters")


def responses_turn(call: Call | None) -> list[Json]:
    text = {"type": "output_text", "text": "Finished.", "annotations": []}
    item: Json = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text]}
    if call:
        item = {"type": "function_call", "call_id": call.id, "arguments": json.dumps(call.arguments)}
        item |= {key: call.tool[key] for key in ("namespace", "name") if call.tool[key]}
    whole = {"type": "response.completed", "response": {"id": f"resp_{uuid.uuid4().hex}", "output": [item]}}
    return [{"type": "response.output_item.done", "item": item}, whole]


ANTHROPIC = Api(
    lambda request: (tool(declared, "input_schema") for declared in request.get("tools", [])),
    anthropic_results,
    anthropic_turn,
)
GEMINI = Api(gemini_tools, gemini_results, gemini_turn)
CHAT_COMPLETIONS = Api(
    lambda request: (tool(entry["function"], "parameters") for entry in request.get("tools", [])),
    lambda request: {turn["tool_call_id"]: turn["content"] for turn in request["messages"] if turn["role"] == "tool"},
    chat_turn,
)
RESPONSES = Api(
    responses_tools,
    lambda request: {item["call_id"]: item["output"] for item in request["input"] if "output" in item},
    responses_turn,
)
