"""The messages of a GenAI span, under the conventions that instrumentations have followed."""

import json
from contextlib import suppress
from typing import Any

from voirdire.row import Row
from voirdire.samples.formats.format import dig

_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


def attributes_of(holder: Row) -> Row:
    """OTLP lists typed keys and values. Other exporters write an object."""
    given = holder.get("attributes") or {}
    return given if isinstance(given, dict) else {one["key"]: _untyped(one.get("value")) for one in given}


def _untyped(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if not value:
        return None
    kind, held = next(iter(value.items()))
    if kind.startswith("array"):
        return [_untyped(item) for item in held.get("values") or ()]
    if kind.startswith("kvlist"):
        return attributes_of({"attributes": held.get("values")})
    return int(dig(held, "low") if isinstance(held, dict) else held) if kind.startswith("int") else held


def prompt_and_reply(span: Row, attributes: Row) -> tuple[list[Row], list[Row]]:
    """Of several choices, the reply is the first."""
    events = [(event.get("name"), attributes_of(event)) for event in span.get("events") or ()]
    found = {key: value for _, held in events for key, value in held.items()} | attributes
    prompt = (
        _messages(found.get("gen_ai.input.messages"), "user")
        or _numbered(found, "gen_ai.prompt.", "user")
        or _numbered(found, "llm.input_messages.", "user")
        or _messages(found.get("gen_ai.prompt"), "user")
        or [_of_event(held, _EVENT_ROLES[name]) for name, held in events if name in _EVENT_ROLES]
    )
    system = _parsed(found.get("gen_ai.system_instructions"))
    if system and prompt and prompt[0].get("role") != "system":
        prompt = [{"role": "system", "content": system}, *prompt]
    reply = (
        _messages(found.get("gen_ai.output.messages"), "assistant")
        or _numbered(found, "gen_ai.completion.", "assistant")
        or _numbered(found, "llm.output_messages.", "assistant")
        or _messages(found.get("gen_ai.completion"), "assistant")
        or [_of_event(held, "assistant") for name, held in events if name == "gen_ai.choice"]
    )
    are_choices = all(message.get("role") == "assistant" for message in reply)
    return prompt, reply[:1] if are_choices else reply


def _parsed(value: Any) -> Any:
    """An attribute holds a list or an object as JSON text."""
    with suppress(TypeError, ValueError):
        if isinstance(parsed := json.loads(value), list | dict):
            return parsed
    return value


def _messages(value: Any, role: str) -> list[Row]:
    parsed = _parsed(value)
    parsed = dig(parsed, "messages") or ([parsed] if dig(parsed, "role") else parsed)
    if dig(parsed, 0, "role"):
        return list(parsed)
    if isinstance(parsed, str) and parsed.startswith("[{") and '"role"' in parsed:
        raise ValueError("a span's messages are cut off. Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT")
    return [{"role": role, "content": value}] if parsed else []


def _of_event(held: Row, role: str) -> Row:
    body = _parsed(held.get("gen_ai.event.content")) or held
    body = _parsed(dig(body, "message")) or body
    message = body if isinstance(body, dict) else {"content": body}
    content = _parsed(message.get("content"))
    blocks = {"content": content} if isinstance(dig(content, 0), dict) else {}
    return {"role": role, "content": None} | message | blocks


def _numbered(found: Row, prefix: str, role: str) -> list[Row]:
    """From keys such as `gen_ai.prompt.0.content` and `llm.input_messages.0.message.role`."""
    tree: Row = {}
    for key in (key for key in found if key.startswith(prefix) and key[len(prefix) :][:1].isdigit()):
        steps = key.removeprefix(prefix).split(".")
        *path, last = (step for step in steps if step not in ("message", "tool_call", "message_content"))
        node = tree
        for step in path:
            node = node.setdefault(step, {})
        node[last] = found[key]
    messages = [{"role": role, "content": one.get("contents")} | one for one in _listed(tree) or ()]
    for message in messages:
        if dig(blocks := _parsed(message["content"]), 0, "type"):
            message["content"] = blocks
    return messages


def _listed(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if all(map(str.isdigit, node)):
        return [_listed(node[key]) for key in sorted(node, key=int)]
    return {key: _listed(item) for key, item in node.items()}
