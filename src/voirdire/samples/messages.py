"""Lists of messages as turns: from the shapes of OpenAI, Anthropic, Gemini, ShareGPT and LangChain."""

import re
from typing import Any

from voirdire.digest import digest
from voirdire.files.rows import cell_text
from voirdire.row import Row
from voirdire.text.thinking import split_thinking
from voirdire.text.tool_calls import call_of, calls_of, decoded, first_of, mentioned_call
from voirdire.text.transcript import ASSISTANT, CALL, NOT_SHOWN, RESULT, SYSTEM, USER, Turn

_THINKING = "thinking"
_NAMES = {
    SYSTEM: "system developer",
    USER: "user human customer",
    ASSISTANT: "assistant ai gpt model bot chatbot agent chatgpt",
    RESULT: "tool function observation ipython function_response tool_response",
    CALL: "function_call tool_call",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_WHO = ("role", "from", "speaker", "type")
_CONTENT = ("content", "value", "text", "parts", "refusal")
_CALLS = ("tool_calls", "invalid_tool_calls", "function_call", "tools_called")
_OUTPUT = ("content", "output", "result", "response", "error")
_REASONING = ("thinking", "reasoning_content", "reasoning", "summary")
# Gemini and Bedrock give a block's kind as its only key.
_WRAPPERS = {
    "functionCall": "tool_call",
    "function_call": "tool_call",
    "toolUse": "tool_call",
    "functionResponse": "tool_result",
    "function_response": "tool_result",
    "toolResult": "tool_result",
    "reasoningContent": "reasoning",
}
_KINDS = (
    (re.compile(r"(redacted_)?thinking|reasoning"), _THINKING),
    (re.compile(r"\w*(tool[_-]result|_call_output|_call_response)"), RESULT),
    (re.compile(r"\w*(tool_use|[_-]call)"), CALL),
)
_LIKE_MESSAGES = re.compile(r"\s*(\[\s*)?\{")
_NAMES_A_SPEAKER = re.compile(r"""["'](role|from|speaker|type)["']\s*:""")


def may_hold_turns(cell: Any) -> bool:
    """A quick look, which rules out most text."""
    return bool(_LIKE_MESSAGES.match(cell)) if isinstance(cell, str) else isinstance(cell, list | dict)


def turns_in(cell: Any, sure: bool) -> list[Turn] | None:
    """None if the cell holds something else. Raises ValueError for messages that cannot be read.

    `sure` says that its column is one of conversations. Elsewhere, text that only looks like one is text.
    """
    if isinstance(cell, str):
        if not (may_hold_turns(cell) and _NAMES_A_SPEAKER.search(cell)):
            return None
        try:
            return turns_in(decoded(cell), sure)
        except ValueError:
            if sure:
                raise
            return None
    if isinstance(cell, dict):
        cell = cell["messages"] if isinstance(cell.get("messages"), list) else [cell]
    if not isinstance(cell, list) or not any(_is_message(entry, sure) for entry in cell):
        return None
    turns: list[Turn] = []
    for number, entry in enumerate(cell, 1):
        try:
            for turn in _turns_of(entry):
                _add(turns, turn)
        except ValueError as problem:
            raise ValueError(f"has a message, number {number}, that {problem}") from None
    return turns


def assistant_turn(text: str) -> Turn:
    thinking, text = split_thinking(text)
    return Turn(ASSISTANT, text, thinking=thinking)


def _is_message(entry: Any, sure: bool) -> bool:
    if not isinstance(entry, dict):
        return False
    message = _unwrapped(entry)
    if sure and first_of(message, ("role", "from")):
        return True
    if message.get("type") == "function_call" and message.get("call_id"):
        return True
    content = _CONTENT if first_of(message, _WHO[:-1]) else _CONTENT[:1]  # much other JSON has a `type`
    return _who(message) in _ROLES and any(key in message for key in (*content, *_CALLS))


def _unwrapped(message: Row) -> Row:
    """LangChain saves a message's fields one level down."""
    if message.get("lc") and isinstance(message.get("kwargs"), dict) and isinstance(message.get("id"), list):
        return {"type": str(message["id"][-1:]).strip("[']"), **message["kwargs"]}
    if isinstance(message.get("data"), dict) and "content" in message["data"]:
        return {"type": message.get("type"), **message["data"]}
    return message


def _who(message: Row) -> str:
    return str(first_of(message, _WHO)).lower().removesuffix("chunk").removesuffix("message")


def _add(turns: list[Turn], turn: Turn) -> None:
    """Some APIs list one turn's reasoning, words and calls as items of their own."""
    last = turns[-1] if turns else None
    if last and last.role == turn.role == ASSISTANT:
        only_thought = last.thinking is not None and not (last.text or last.calls)
        if only_thought or (turn.calls and not turn.text):
            last.text, last.thinking = last.text or turn.text, last.thinking or turn.thinking
            last.calls += turn.calls
            return
    turns.append(turn)


def _turns_of(entry: Any) -> list[Turn]:
    if not isinstance(entry, dict):
        raise ValueError("is no object with a role and a content")
    message = _unwrapped(entry)
    if not first_of(message, _WHO[:-1]) and _kind(message):  # an item of the Responses API
        return _from_blocks(ASSISTANT, [message])
    role, content = _ROLES.get(_who(message)), first_of(message, _CONTENT)
    if role is None:
        who = first_of(message, _WHO)
        has = "no role" if who is None else f"the unknown role {str(who)[:40]!r}"
        raise ValueError(f"has {has}. The roles are system, user, assistant and tool")
    if role == CALL:
        return [Turn(ASSISTANT, None, calls_of(content))]
    blocks = content if isinstance(content, list) else [] if content is None else [cell_text(content)]
    if role == RESULT and not any(isinstance(block, dict) and _kind(block) == RESULT for block in blocks):
        return [_result(message, content or first_of(message, _OUTPUT))]
    if not any(key in message for key in (*_CONTENT, *_CALLS)):
        raise ValueError("has no content")
    turns = [Turn(role, content)] if isinstance(content, str) else _from_blocks(role, blocks)
    if role == ASSISTANT:
        _complete(turns, message)
    return turns


def _complete(turns: list[Turn], message: Row) -> None:
    """Adds the calls and the reasoning that stand beside an assistant's content, or at its start."""
    known = {call.id for turn in turns for call in turn.calls if call.id}  # LangChain has them twice
    calls = [call for key in _CALLS if message.get(key) for call in calls_of(message[key])]
    if turns[-1].role != ASSISTANT:
        turns.append(Turn(ASSISTANT, None))
    turns[-1].calls += [call for call in calls if call.id not in known]
    for turn in (turn for turn in turns if turn.role == ASSISTANT):
        thinking, turn.text = split_thinking(turn.text) if turn.text else (None, turn.text)
        turn.thinking = turn.thinking or thinking or _text(first_of(message, _REASONING[:-1])) or None


def _from_blocks(role: str, blocks: list[Any]) -> list[Turn]:
    """Tool results among the blocks are turns of their own."""
    turns: list[Turn] = []
    for given in blocks:
        block = _opened(given)
        kind = _kind(block)
        if kind == RESULT:
            turns.append(_result(block, first_of(block, _OUTPUT)))
            continue
        if not turns or turns[-1].role == RESULT:
            turns.append(Turn(USER if role == RESULT else role, None))
        turn = turns[-1]
        if kind == _THINKING:
            turn.thinking = (turn.thinking or "") + _text(first_of(block, (*_REASONING, "text", "content")))
        elif kind == CALL:  # a vendor's own tool is named by its type
            named = {"name": block["type"].removesuffix("_call"), "parameters": block.get("action")}
            turn.calls.append(call_of(block if mentioned_call(block).name else block | named))
            if block.get("output") is not None:
                turns.append(_result(block, block["output"]))
        else:
            turn.text = "\n".join(filter(None, (turn.text, _block_text(block))))
    return turns or [Turn(role, None)]


def _opened(block: Any) -> Row:
    if not isinstance(block, dict):
        return {"text": cell_text(block) or ""}
    for key, kind in _WRAPPERS.items():
        if isinstance(block.get(key), dict):
            return {**block[key], "type": kind}
    return block | {"type": _THINKING} if block.get("thought") is True else block


def _kind(block: Row) -> str | None:
    name = str(_opened(block).get("type"))
    return next((kind for pattern, kind in _KINDS if pattern.fullmatch(name)), None)


def _result(about: Row, output: Any) -> Turn:
    failed = about.get("is_error") or about.get("status") == "error"
    return Turn(RESULT, ("Error: " if failed else "") + _text(output), answers=mentioned_call(about))


def _text(content: Any) -> str:
    """Of a tool's output or of reasoning, which may be blocks or any other JSON."""
    if isinstance(content, list) and content and all(map(_is_block, content)):
        return "\n".join(map(_block_text, content))
    return cell_text(content) or ""


def _is_block(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    kind, keys = str(entry.get("type")), {key for key, value in entry.items() if value is not None}
    is_text = "text" in keys and keys <= {"type", "text", "annotations", "cache_control", "citations"}
    is_file = re.search("image|audio|file|document", kind) and keys & {
        "source",
        "image_url",
        "data",
        "file_data",
    }
    return is_text or bool(is_file)


def _block_text(block: Row) -> str:
    """What is no text is named, with a hash that tells one image from another."""
    if isinstance(text := first_of(block, ("text", "refusal", "content")), str):
        return text
    source = block.get("source")
    if isinstance(source, dict) and source.get("type") == "text":
        return str(source.get("data"))
    if isinstance(block.get("content"), list):
        return _text(block["content"])
    filled = {key: value for key, value in block.items() if value is not None}
    kind = re.search("image|audio|video", str(block.get("type") or list(filled)))
    return f"({kind[0] if kind else 'file'} {digest(filled)[:8]}{NOT_SHOWN}"
