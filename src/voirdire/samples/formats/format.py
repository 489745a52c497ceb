"""What a known format is, and the helpers that its mapping uses."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from voirdire.files.cells import column_name
from voirdire.files.columns import ANSWERS, MESSAGES, field_name, is_taken
from voirdire.row import Row, Rows
from voirdire.samples.messages import turns_in

ANY_ANSWER = (*ANSWERS, MESSAGES)
Mapped = Iterator[tuple[Row, Row]]
"""For each sample: the tool's own record, into which `columns` can reach, and the row made from it."""


@dataclass
class Log:
    """The records of one file, or of a query or frame, which has no path."""

    records: Callable[[], Rows]
    """Reads them from the start, so that a mapping can look ahead and need not hold them."""
    path: Path | None = None
    beside: Sequence["Log"] = ()
    """All that the run reads."""
    wants_pairs: bool = False
    notes: dict[str, str] = field(default_factory=dict)
    """Where a mapping found a field that the records do not state."""
    line: int = 0
    _begun: Rows | None = None

    def first(self) -> Row:
        """The first record, or an empty one. The next loop over the log goes on from this reading."""
        rows = self.records()
        head = list(islice(rows, 1))
        self._begun = chain(head, rows)
        return head[0][1] if head else {}

    def __iter__(self) -> Iterator[Row]:
        rows, self._begun = self._begun or self.records(), None
        for line, record in rows:
            self.line = line
            yield record

    def ahead(self) -> Iterator[Row]:
        """The records, while `line` stays where it is."""
        return (record for _, record in self.records())


@dataclass(frozen=True)
class Format:
    """A mapping from a tool's records to rows with voirdire's own column names."""

    name: str
    fits: Callable[[Row], object]
    rows: Callable[[Log], Mapped]
    origins: dict[str, str]
    """Where each field comes from, for the line that tells the user."""
    plain_with: tuple[str, ...] = ()
    """If its records are flat: the fields that, once `columns` names one, make it a plain table."""


def dig(value: Any, *steps: str | int) -> Any:
    """What lies at these keys and positions, or None."""
    for step in steps:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and -len(value) <= step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def has_answer(record: Row) -> bool:
    """Whether it has a column by one of the answer's names."""
    return any(field_name(header) in ("answer", "answer_a") for header in record)


def without(record: Row, *names: str) -> Row:
    return {key: value for key, value in record.items() if key not in names}


def stated(**columns: Any) -> Row:
    """The columns that have a value."""
    return {name: value for name, value in columns.items() if value is not None}


def users_columns(data: Any, prefix: str) -> Row:
    """The user's own data in a record. A name that means something to voirdire gets the prefix."""
    named = ((column_name(key), value) for key, value in (data.items() if isinstance(data, dict) else ()))
    return {f"{prefix}_{name}" if is_taken(name) else name: value for name, value in named}


def total(*counts: Any) -> Any:
    """None if none of them is known."""
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def error_text(error: Any) -> str | None:
    """The message of an error, which APIs wrap once or twice."""
    if not isinstance(error, dict):
        return str(error) if error else None
    found = (error_text(error.get(key)) for key in ("error", "message", "code", "type"))
    return next(filter(None, found), None)


def as_answer(messages: list[Any]) -> Any:
    """A model's messages as an answer: their text if they hold no more, and None if they hold nothing."""
    turns = turns_in(messages, sure=True) or []
    if len(turns) > 1 or any(turn.calls or turn.thinking for turn in turns):
        return messages
    return turns[0].text if turns else None
