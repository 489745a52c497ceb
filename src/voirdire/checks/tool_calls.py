"""`check: tool_calls`: the calls in a conversation, compared with the expected and the forbidden ones."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from voirdire.checks.base import Check, CheckResult, NotApplicable, Undecidable
from voirdire.errors import listed
from voirdire.files.columns import MESSAGES, field_name
from voirdire.files.models import Json, Many, Strict, Text
from voirdire.files.rows import column_name
from voirdire.text.tool_calls import ToolCall, calls_of
from voirdire.text.transcript import ASSISTANT, CALL, RESULT, USER, Part, calls_in, is_transcript, parts
from voirdire.wording import counted

_EXPECTED_COLUMNS = ("expected_tools", "expected_tool_calls", "reference_tool_calls")
_MADE_COLUMNS = ("tool_calls", "tools_called")
_PLACEHOLDER = re.compile(r"\s*\{\{(.+)\}\}\s*")
_LONGEST_VALUE = 80
_CALL_IN_WORDS = re.compile(
    r"<(tool_call|function_calls?|tool_use)>|<function=|\[TOOL_CALLS\]|<\|(python_tag|tool_calls?\w*)\|>"
    r"|<｜tool▁call|\bto=functions\."
)
"""How chat templates mark a call."""


class Wanted(Strict):
    """One entry of `expected` or `forbidden`. Without arguments, any will do."""

    name: Text
    arguments: Json | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data


class ToolCalls(Check):
    """Each expected call needs a call of its own, and no forbidden one may be made."""

    name = "tool_calls"
    expected: Many[Wanted] | None = None
    column: Text | None = None
    forbidden: Many[Wanted] = Field([])
    arguments: Literal["exact", "subset", "ignore"] = "exact"
    ordered: bool = False
    extra: bool | None = None
    """Whether other calls are allowed. By default they are, unless none at all is expected."""
    ignore: Many[Text] = Field([])
    turns: Literal["all", "last"] = "all"

    @model_validator(mode="before")
    @classmethod
    def _placeholder_as_column(cls, data: Any) -> Any:
        expected = data.get("expected") if isinstance(data, dict) else None
        named = _PLACEHOLDER.fullmatch(expected) if isinstance(expected, str) else None
        return {"column": named[1]} | data | {"expected": None} if named else data

    @field_validator("expected", "forbidden", "ignore", mode="before")
    @classmethod
    def _names_between_commas(cls, given: Any) -> Any:
        entries = given if isinstance(given, list | tuple) else [given]
        return [one for entry in entries for one in (entry.split(",") if isinstance(entry, str) else [entry])]

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.column and self.expected is not None:
            raise ValueError("takes `expected` or `column`, not both")
        if any("{{" in entry.model_dump_json() for entry in (*(self.expected or ()), *self.forbidden)):
            raise ValueError("fills in no placeholders within a call. Name a `column` of expected calls")
        return self

    def decide(self, answer: str, sample: Mapping[str, Any]) -> CheckResult:
        made, doubt = self._made(sample)
        faults = [f"the forbidden {_shown(call)} was called" for call in made if self._is_forbidden(call)]
        try:
            expected = self._expected(sample)
        except (NotApplicable, Undecidable):
            if not faults:
                raise
            expected = None
        if doubt and not faults:
            raise Undecidable(f"{doubt}, so its calls are in a shape that is not read")
        if expected is not None and not doubt:
            expected, kept = ([c for c in some if c.name not in self.ignore] for some in (expected, made))
            faults += self._faults(expected, kept)
        if faults:
            return False, "; ".join(faults[:5]) + (f"; and {len(faults) - 5:,} more" if faults[5:] else "")
        for call in made:
            if isinstance(call.arguments, str) and self._bans_on(call):
                raise Undecidable(f"the arguments of {call.name} are no JSON, and may be forbidden ones")
        return (
            True,
            f"{counted(len(made), 'call')}: {listed([c.name for c in made], 10)}" if made else "no calls",
        )

    def _made(self, sample: Mapping[str, Any]) -> tuple[list[ToolCall], str | None]:
        """From the conversation, or else from a column of calls. With any sign that there were more."""
        found = parts(sample[MESSAGES]) if is_transcript(sample.get(MESSAGES)) else ()
        column = next((name for name in _MADE_COLUMNS if sample.get(name)), None)
        if column and not any(part.role == CALL for part in found):
            return _calls_in_column(sample, column), None
        if not found:
            raise Undecidable("the sample has neither `messages` nor `tool_calls`")
        if self.turns == "last":
            last = max(n for n, part in enumerate(found) if part.role != USER or not n)
            found = found[max((n for n in range(last) if found[n].role == USER), default=0) :]
        return calls_in(found), _unread_call(sample[MESSAGES], found)

    def _expected(self, sample: Mapping[str, Any]) -> list[ToolCall] | None:
        """None where only forbidden calls are looked for."""
        if self.expected is not None:
            return [ToolCall(entry.name, entry.arguments) for entry in self.expected]
        if self.forbidden and not self.column:
            return None
        names = (column_name(self.column), field_name(self.column)) if self.column else _EXPECTED_COLUMNS
        if not (held := [name for name in names if name in sample]):
            raise Undecidable(f"there is no column {names[0]!r}. Give the check `expected` or `column`")
        for name in held:
            if str(sample[name] or "").strip():
                return _calls_in_column(sample, name, strict=True)
        raise NotApplicable(f"the sample has no {held[0]}")

    def _bans_on(self, call: ToolCall) -> list[Wanted]:
        """A slip in a name's case or punctuation lifts no ban."""
        return [ban for ban in self.forbidden if column_name(ban.name) == column_name(call.name)]

    def _is_forbidden(self, call: ToolCall) -> bool:
        return any(not _difference(ban, call, "subset") for ban in self._bans_on(call))

    def _faults(self, expected: Sequence[ToolCall], made: Sequence[ToolCall]) -> Iterator[str]:
        fits = [
            [
                n
                for n, call in enumerate(made)
                if call.name == x.name and not _difference(x, call, self.arguments)
            ]
            for x in expected
        ]
        partners = _partners(fits, len(made))
        spare = {n: made[n] for n in sorted(set(range(len(made))) - set(partners))}
        for wanted in (x for x, partner in zip(expected, partners, strict=True) if partner < 0):
            if (near := next((n for n in spare if spare[n].name == wanted.name), None)) is not None:
                yield f"{wanted.name} was called, but {_difference(wanted, spare.pop(near), self.arguments)}"
            elif times := sum(call.name == wanted.name for call in made):
                due = sum(call.name == wanted.name for call in expected)
                yield f"{wanted.name} was called {counted(times, 'time')}, not {due:,}"
            else:
                yield f"{wanted.name} was not called"
        if self.ordered and -1 not in partners:
            at = -1
            for n, places in enumerate(fits):
                if (at := next((place for place in places if place > at), -1)) < 0:
                    yield f"{expected[n].name} was not called after {expected[n - 1].name}"
                    break
        if not (bool(expected) if self.extra is None else self.extra):
            yield from (f"{_shown(call)} was called, but not expected" for call in spare.values())


def _unread_call(transcript: str, found: Sequence[Part]) -> str | None:
    """A result that is tied to its call has that call's number. Any other needs a call that still waits."""
    waiting = 0
    for part in found:
        if part.role == ASSISTANT and (mark := _CALL_IN_WORDS.search(part.text)):
            return f"the assistant's text holds {mark[0]}"
        if part.role == RESULT:
            if not (waiting or transcript.startswith(f"[{RESULT} ", part.start)):
                return "the conversation has a tool result with no call before it"
            waiting = max(waiting - 1, 0)
        waiting += part.role == CALL
    return None


def _calls_in_column(sample: Mapping[str, Any], name: str, strict: bool = False) -> list[ToolCall]:
    cell = str(sample[name]).strip()
    try:
        return calls_of(cell if cell.startswith(("[", "{")) else cell.split(","), strict)
    except ValueError as problem:
        raise Undecidable(f"the column {name!r} {problem}") from None


def _partners(fits: list[list[int]], calls: int) -> list[int]:
    """For each expected call, the one of its `fits` that it gets, or -1. As many as possible get one."""
    taken = [places[0] for places in fits if places]
    if len(set(taken)) == len(taken):
        return [places[0] if places else -1 for places in fits]
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    rows, columns = zip(*((n, place) for n, places in enumerate(fits) for place in places), strict=True)
    graph = csr_array(([1] * len(rows), (rows, columns)), shape=(len(fits), calls))
    return [int(partner) for partner in maximum_bipartite_matching(graph, perm_type="column")]


def _difference(wanted: ToolCall | Wanted, made: ToolCall, how: str) -> str | None:
    """The first thing that keeps a call of the same tool from being the wanted one."""
    if wanted.arguments is None or how == "ignore":
        return None
    if isinstance(made.arguments, str) and not isinstance(wanted.arguments, str):
        return "its arguments are no valid JSON"
    given = {} if made.arguments is None else made.arguments
    return next(_differences(wanted.arguments, given, "", how == "subset"), None)


def _differences(wanted: Any, given: Any, path: str, subset: bool) -> Iterator[str]:
    """1 equals 1.0, but neither true nor "1". A key that holds null is not there."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        for key in wanted if subset else wanted | given:
            yield from _differences(wanted.get(key), given.get(key), f"{path}.{key}".lstrip("."), subset)
    elif isinstance(wanted, list) and isinstance(given, list) and len(wanted) == len(given):
        for n, pair in enumerate(zip(wanted, given, strict=True)):
            yield from _differences(*pair, f"{path}[{n}]", subset)
    elif _comparable(wanted) != _comparable(given):
        where = path or "its input"
        if wanted is None:
            yield f"{where} was not expected"
        else:
            yield (
                f"{where} is missing"
                if given is None
                else f"{where} is {_short(given)}, not {_short(wanted)}"
            )


def _comparable(value: Any) -> tuple[bool, Any]:
    return isinstance(value, bool), unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def _shown(call: ToolCall) -> str:
    return f"{call.name} {_short(call.arguments)}" if call.arguments else call.name
