"""A conversation as the text that judges and people read, and the way back from that text to its parts.

Each part starts with a heading on a line of its own. No other line looks like one, since a line of a
turn that does is marked as quoted. So the text alone holds the whole conversation.
"""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import regex

from voirdire.text.sentences import Sentence
from voirdire.text.tool_calls import ToolCall, arguments_in

SYSTEM, USER, ASSISTANT, CALL, RESULT = "system", "user", "assistant", "tool call", "tool result"
NOT_SHOWN = ", not shown)"
"""The end of what stands for an image, a sound or a file."""

_GAP = "\n\n"
_HEADING = re.compile(rf"^\[({SYSTEM}|{USER}|{ASSISTANT}|{CALL}|{RESULT})( \d+)?(?:[:,] (.*))?\]$", re.M)
_BRACKETED = regex.compile(
    r"(?<![^\n\r\v\f\x1c-\x1e\x85\u2028\u2029])[\t\p{Zs}\p{Cf}*#]*+(?=([\[［].{0,200}))"
)
_INVISIBLE = regex.compile(r"\p{Cf}")
_LIKE_A_HEADING = re.compile(r"\[\s*(system|user|assistant|tool)([ _]*(call|result|turn))?[\s\d]*[\]:,]")
_LINE_BREAKS = {ord(mark): f"\\u{ord(mark):04x}" for mark in "\x85\u2028\u2029"}


@dataclass(slots=True)
class Turn:
    """One message, with nothing that could tell which model wrote it."""

    role: str
    text: str | None
    """None where the message has no content at all."""
    calls: list[ToolCall] = field(default_factory=list)
    thinking: str | None = field(default=None, compare=False)
    answers: ToolCall | None = field(default=None, compare=False)
    """Of a tool result: what it tells of its call."""


class Part(NamedTuple):
    """A heading of a transcript, and the text under it."""

    role: str
    name: str
    """The tool's name, or the turn's number as in "turn 2"."""
    text: str
    start: int
    heading_end: int
    end: int


def unmistakable(text: str) -> str:
    """The text, with `> ` before each line that could pass for a heading."""

    def marked(line: regex.Match[str]) -> str:
        seen = unicodedata.normalize("NFKC", _INVISIBLE.sub("", line[1])).casefold()
        return f"> {line[0]}" if _LIKE_A_HEADING.match(seen) else line[0]

    text = unicodedata.normalize("NFC", text)
    return _BRACKETED.sub(marked, text) if "[" in text or "［" in text else text


def written(turns: Sequence[Turn]) -> list[str]:
    """Each turn under its heading. Calls are numbered, since their ids tell the vendor."""
    texts, said, called = [], 0, 0
    numbered: dict[str | None, tuple[int, str]] = {}
    for turn in turns:
        heading, body = turn.role, [unmistakable(turn.text)] if turn.text else []
        if turn.role == ASSISTANT:
            said += 1
            heading = f"{ASSISTANT}, turn {said}"
        elif turn.answers and turn.answers.id and turn.answers.id in numbered:
            heading = "{} {}: {}".format(RESULT, *numbered[turn.answers.id])
        elif turn.answers and turn.answers.name:
            heading = f"{RESULT}: {turn.answers.name}"
        for call in turn.calls:
            called += 1
            numbered[call.id] = called, call.name
            body.append(f"[{CALL} {called}: {call.name}]\n{unmistakable(_arguments(call))}")
        texts.append(f"[{heading}]\n{_GAP.join(body)}")
    return texts


def _arguments(call: ToolCall) -> str:
    if isinstance(call.arguments, str):
        return call.arguments
    arguments = {} if call.arguments is None else call.arguments
    return json.dumps(arguments, ensure_ascii=False, default=str).translate(_LINE_BREAKS)


def joined(texts: Sequence[str]) -> str:
    return _GAP.join(texts)


def under_heading(text: str) -> str:
    return text.partition("\n")[2]


def is_transcript(text: object) -> bool:
    return isinstance(text, str) and bool(_HEADING.match(text))


@lru_cache(maxsize=16)
def parts(transcript: str) -> tuple[Part, ...]:
    headings = list(_HEADING.finditer(transcript))
    ends = [following.start() - len(_GAP) for following in headings[1:]] + [len(transcript)]
    return tuple(
        Part(h[1], h[3] or "", transcript[h.end() + 1 : end], h.start(), h.end(), max(end, h.end()))
        for h, end in zip(headings, ends, strict=False)
    )


def calls_in(some: Sequence[Part]) -> list[ToolCall]:
    return [ToolCall(part.name, arguments_in(part.text)) for part in some if part.role == CALL]


@lru_cache(maxsize=16)
def assistant_words(transcript: str) -> str:
    """All that the assistant says, without its calls."""
    return joined([part.text for part in parts(transcript) if part.role == ASSISTANT and part.text])


def assistant_turns(transcript: str) -> Iterator[Sentence]:
    """Each with its heading. Calls that come without words belong to the turn that they lead up to."""
    start, end, spoke = None, 0, False
    for part in parts(transcript):
        if start is not None and (part.role in (USER, SYSTEM) or (spoke and part.role != CALL)):
            yield Sentence(transcript[start:end], start, end)
            start = None
        if part.role == ASSISTANT:
            start, spoke = part.start if start is None else start, bool(part.text.strip())
        end = part.end
    if start is not None:
        yield Sentence(transcript[start:end], start, end)


def with_last_words(transcript: str, text: str) -> str:
    """As it would be if the assistant had said this in its last turn."""
    last = next(part for part in reversed(parts(transcript)) if part.role == ASSISTANT)
    return f"{transcript[: last.heading_end]}\n{unmistakable(text)}{transcript[last.end :]}"
