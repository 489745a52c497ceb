"""Lists of messages as turns: from the shapes of OpenAI, Anthropic, Gemini, LangChain and others."""

import re
from functools import lru_cache
from typing import Any

from voirdire.digest import digest
from voirdire.files.cells import cell_text, column_name
from voirdire.row import Row
from voirdire.text.literals import decoded
from voirdire.text.thinking import split_thinking
from voirdire.text.tool_calls import ToolCall, call_of, calls_of, first_of, mentioned_call, split_calls
from voirdire.text.transcript import ASSISTANT, CALL, NOT_SHOWN, RESULT, SYSTEM, USER, Turn

_THINKING, _NOT_SAID = "thinking", "not said"
_NAMES = {
    SYSTEM: "system developer",
    USER: "user human customer",
    ASSISTANT: "assistant ai gpt model bot chatbot agent chatgpt",
    RESULT: "tool function observation ipython function_response tool_response toolresult",
    CALL: "function_call tool_call",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_WHO = ("role", "from", "speaker", "type")
_CONTENT = ("content", "value", "text", "parts", "refusal")
_OF_CALLS = re.compile(r"(invalid_)?(tool|function)s?_?(called|(call|invocation|use|request)s?)")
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
    "toolInvocation": "tool_call",
    "reasoningContent": "reasoning",
}
_KINDS = (
    (re.compile(r"(redacted_)?thinking|reasoning"), _THINKING),
    (re.compile(r"\w*(tool_(result|error)|_call_output|_call_response)"), RESULT),
    (re.compile(r"\w*(tool_use|_call)|(dynamic_)?tool|function"), CALL),
    (re.compile(r"step_(start|finish)|source(_url|_document)?"), _NOT_SAID),
)
_NAMES_ITS_TOOL = re.compile(r"tool-(?!(?:call|result|error)$)(.+)")
"""The type of a part of Vercel's UI messages."""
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
    return Turn(ASSISTANT, *split_calls(text), thinking=thinking)


def system_turns(cell: Any) -> list[Turn]:
    """From a system prompt that stands beside the messages: a text, blocks, or Gemini's parts."""
    blocks = first_of(cell, _CONTENT) if isinstance(cell, dict) else cell
    turns = _from_blocks(SYSTEM, blocks if isinstance(blocks, list) else [blocks])
    return [turn for turn in turns if (turn.text or "").strip()]


@lru_cache(maxsize=256)
def _keys_of_calls(keys: tuple[str, ...]) -> list[str]:
    return [key for key in keys if _OF_CALLS.fullmatch(column_name(key))]


def _is_message(entry: Any, sure: bool) -> bool:
    if not isinstance(entry, dict):
        return False
    message = _unwrapped(entry)
    if sure and first_of(message, ("role", "from")):
        return True
    if message.get("type") == "function_call" and message.get("call_id"):
        return True
    content = _CONTENT if first_of(message, _WHO[:-1]) else _CONTENT[:1]  # much other JSON has a `type`
    return _who(message) in _ROLES and _has_content(message, content)


def _has_content(message: Row, keys: tuple[str, ...] = _CONTENT) -> bool:
    return any(key in message for key in keys) or bool(_keys_of_calls(tuple(message)))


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
    role, content = _ROLES.get(_who(message)), first_of(message, _CONTENT)
    if role in (None, CALL) and not first_of(message, _WHO[:-1]) and _kind(message):
        return _from_blocks(ASSISTANT, [message])  # an item of the Responses API
    if message.get("parts") and isinstance(message["parts"], list):  # Vercel's `content` is only their words
        content = message["parts"]
    if role is None:
        who = first_of(message, _WHO)
        has = "no role" if who is None else f"the unknown role {str(who)[:40]!r}"
        raise ValueError(f"has {has}. The roles are system, user, assistant and tool")
    if role == CALL:
        return [Turn(ASSISTANT, None, calls_of(content))]
    blocks = content if isinstance(content, list) else [] if content is None else [cell_text(content)]
    if role == RESULT and not any(isinstance(block, dict) and _kind(block) == RESULT for block in blocks):
        return [_result(message, content or first_of(message, _OUTPUT))]
    if not _has_content(message):
        raise ValueError("has no content")
    turns = [Turn(role, content)] if isinstance(content, str) else _from_blocks(role, blocks)
    if role == ASSISTANT:
        _complete(turns, message)
    return turns


def _complete(turns: list[Turn], message: Row) -> None:
    """Adds the calls and the reasoning that stand beside an assistant's content, or within its text."""
    known = {call.id for turn in turns for call in turn.calls if call.id}  # LangChain has them twice
    beside = _calls_beside(message)
    if not (beside or any(turn.calls for turn in turns)):
        beside = _calls_beside(message.get("additional_kwargs"))
    beside = [(call, output) for call, output in beside if call.id not in known]
    if beside and turns[-1].role != ASSISTANT:
        turns.append(Turn(ASSISTANT, None))
    turns[-1].calls += [call for call, _ in beside]
    for turn in (turn for turn in turns if turn.role == ASSISTANT):
        if turn.text:
            said = assistant_turn(turn.text)
            turn.text, turn.thinking = said.text, turn.thinking or said.thinking
            turn.calls += [call for call in said.calls if call not in turn.calls]
        turn.thinking = turn.thinking or _text(first_of(message, _REASONING[:-1])) or None
    turns += [Turn(RESULT, _text(output), answers=call) for call, output in beside if output is not None]


def _calls_beside(message: Any) -> list[tuple[ToolCall, Any]]:
    """Each with its result, if it holds that too, as Vercel's `toolInvocations` do."""
    keys = _keys_of_calls(tuple(message)) if isinstance(message, dict) else ()
    cells = [message[key] for key in keys if message[key] and not isinstance(message[key], int)]
    entries = [entry for cell in cells for entry in (cell if isinstance(cell, list) else [cell])]
    return [
        (call, entry.get("result") if isinstance(entry, dict) else None)
        for entry in entries
        for call in calls_of(entry)
    ]


def _from_blocks(role: str, blocks: list[Any]) -> list[Turn]:
    """Tool results among the blocks are turns of their own."""
    turns: list[Turn] = []
    runs_on = False  # an API may cut the assistant's text in mid-sentence, as at a citation
    for given in blocks:
        block = _opened(given)
        kind = _kind(block)
        is_words = role == ASSISTANT and not kind and isinstance(block.get("text"), str)
        gap, runs_on = "" if runs_on and is_words else "\n", is_words
        if kind == RESULT:
            turns.append(_result(block, first_of(block, _OUTPUT)))
        if kind in (RESULT, _NOT_SAID):
            continue
        if not turns or turns[-1].role == RESULT:
            turns.append(Turn(USER if role == RESULT else role, None))
        turn = turns[-1]
        if kind == _THINKING:
            turn.thinking = (turn.thinking or "") + _text(first_of(block, (*_REASONING, "text", "content")))
        elif kind == CALL:
            turn.calls.append(_called(block))
            # Elsewhere than in Vercel's invocations, a call's `result` may be a whole image.
            output = (
                first_of(block, ("output", "errorText", "result"))
                if "state" in block
                else block.get("output")
            )
            if output is not None:
                turns.append(_result(block, output))
        else:
            turn.text = gap.join(filter(None, (turn.text, _block_text(block))))
    return turns or [Turn(role, None)]


def _called(block: Row) -> ToolCall:
    """A vendor's own tool is named by its type."""
    if mentioned_call(block).name or isinstance(block.get("function"), dict):
        return call_of(block)
    return call_of(block | {"name": block["type"].removesuffix("_call"), "parameters": block.get("action")})


def _opened(block: Any) -> Row:
    if not isinstance(block, dict):
        return {"text": cell_text(block) or ""}
    for key, kind in _WRAPPERS.items():
        if isinstance(block.get(key), dict):
            return {**block[key], "type": kind}
    if "toolCallId" in block and (named := _NAMES_ITS_TOOL.fullmatch(str(block.get("type")))):
        return block | {"type": "tool_call", "name": named[1]}
    return block | {"type": _THINKING} if block.get("thought") is True else block


def _kind(block: Row) -> str | None:
    name = column_name(str(_opened(block).get("type")))
    return next((kind for pattern, kind in _KINDS if pattern.fullmatch(name)), None)


def _result(about: Row, output: Any) -> Turn:
    failed = about.get("is_error") or about.get("status") == "error"
    return Turn(RESULT, ("Error: " if failed else "") + _text(output), answers=mentioned_call(about))


def _text(content: Any) -> str:
    """Of a tool's output or of reasoning, which may be blocks or any other JSON."""
    if isinstance(content, list) and content and all(map(_is_block, content)):
        return "\n".join(map(_block_text, content))
    return cell_text(_readable(content)) or ""


def _readable(content: Any) -> Any:
    """Without the encrypted pages in the results of a vendor's web search."""
    if isinstance(content, dict):
        return {key: _readable(item) for key, item in content.items() if key != "encrypted_content"}
    return list(map(_readable, content)) if isinstance(content, list) else content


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
