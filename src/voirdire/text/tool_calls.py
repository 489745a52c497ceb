"""A call of a tool, from the shapes in which APIs and frameworks write it down."""

import ast
import json
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

_NAME = ("name", "function", "tool", "tool_name", "toolName")
_ARGUMENTS = ("arguments", "args", "kwargs", "input", "input_parameters", "inputParameters", "parameters")
_ID = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "toolCallId", "id")
_BETWEEN_NUMPY_ITEMS = re.compile(r"(?<=[}'])\n +(?=[{'])")


@dataclass(slots=True)
class ToolCall:
    """A tool's name, and what it was given."""

    name: str
    arguments: Any = None
    """None where none are stated, and text where they are no JSON."""
    id: str | None = field(default=None, compare=False)


def first_of(entry: dict[str, Any], keys: tuple[str, ...]) -> Any:
    """Parquet gives every entry the keys of all others, so one that holds null is not there."""
    for key in keys:
        if (value := entry.get(key)) is not None:
            return value
    return None


def decoded(text: str) -> Any:
    """The list or object that JSON or pandas wrote into a cell. Raises ValueError."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    try:
        return ast.literal_eval(_BETWEEN_NUMPY_ITEMS.sub(", ", text.strip()))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise ValueError("is not valid JSON") from None


def arguments_in(given: Any) -> Any:
    """Most APIs give them as JSON text, which a model can get wrong."""
    if not isinstance(given, str):
        return given
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(given.strip() or "{}"), dict | list):
            return value
    return given


def mentioned_call(entry: dict[str, Any]) -> ToolCall:
    """The name and id that a call or its result states. Either may be empty."""
    name, id_ = first_of(entry, _NAME), first_of(entry, _ID)
    one_line = " ".join(unicodedata.normalize("NFC", name).split()) if isinstance(name, str) else ""
    return ToolCall(one_line, id=None if id_ is None else str(id_))


def call_of(entry: Any) -> ToolCall:
    """From a name or an object. Raises ValueError."""
    entry = {"name": entry} if isinstance(entry, str) else entry
    if isinstance(entry, dict):
        inner = first_of(entry, ("function", "custom"))
        entry = entry | inner if isinstance(inner, dict) else entry
        if (call := mentioned_call(entry)).name:
            call.arguments = arguments_in(first_of(entry, _ARGUMENTS))
            return call
    raise ValueError("has a tool call without a name")


def calls_of(given: Any) -> list[ToolCall]:
    """From one call or a list of them, or from either as JSON text. Raises ValueError."""
    if isinstance(given, str) and given.lstrip().startswith(("[", "{")):
        given = decoded(given)
    return [call_of(entry) for entry in (given if isinstance(given, list) else [given])]
