"""A call of a tool, from the shapes in which APIs and frameworks write it down."""

import json
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from voirdire.text.literals import decoded

_NAME = ("name", "function", "tool", "tool_name", "toolName", "function_name", "functionName")
_ARGUMENTS = (
    *("arguments", "args", "kwargs", "input", "inputs", "parameters", "params"),
    *("input_parameters", "inputParameters", "tool_input", "toolInput", "tool_args", "tool_arguments"),
)
_ID = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "toolCallId", "id")
_NO_ARGUMENTS = {
    *(*_NAME, *_ARGUMENTS, *_ID, "custom", "type", "index", "description", "reasoning"),
    *("output", "result", "response", "error", "metadata", "cache_control", "caller", "extra_content"),
    *("providerMetadata", "providerOptions", "callProviderMetadata", "provider_specific_fields"),
}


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


def call_of(entry: Any, strict: bool = False) -> ToolCall:
    """From a name or an object. Raises ValueError.

    A call that seems to have no arguments may hold no other object, and if `strict` nothing unknown at all.
    """
    entry = {"name": entry} if isinstance(entry, str) else entry if isinstance(entry, dict) else {}
    inner = first_of(entry, ("function", "custom"))
    entry = entry | inner if isinstance(inner, dict) else entry
    if not (call := mentioned_call(entry)).name:
        raise ValueError("has a tool call without a name")
    call.arguments = arguments_in(first_of(entry, _ARGUMENTS))
    for key, value in entry.items() if call.arguments is None else ():
        if value and key not in _NO_ARGUMENTS and (strict or isinstance(arguments_in(value), dict)):
            cure = "Put its arguments under `arguments`"
            raise ValueError(f"has a call of {call.name} with the unknown key {key!r}. {cure}")
    return call


def calls_of(given: Any, strict: bool = False) -> list[ToolCall]:
    """From one call or a list of them, or from either as JSON text. Raises ValueError."""
    if isinstance(given, str) and given.lstrip().startswith(("[", "{")):
        given = decoded(given)
    return [call_of(entry, strict) for entry in (given if isinstance(given, list) else [given])]


def split_calls(text: str) -> tuple[str, list[ToolCall]]:
    """The words, and the calls that stand among them as JSON in `<tool_call>` tags."""
    words, *tagged = text.split("<tool_call>")
    rest, calls = [words], []
    for piece in tagged:
        inner, _, after = piece.partition("</tool_call>")
        try:
            calls.append(call_of(decoded(inner) if inner.lstrip().startswith("{") else None))
            rest.append(after)
        except ValueError:
            rest.append(f"<tool_call>{piece}")
    return ("".join(rest).strip(), calls) if calls else (text, [])
