"""The record of one sample, and the columns that a row of samples has beside it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter, itemgetter
from typing import Any

from voirdire.files.cells import cell_text
from voirdire.files.columns import FIELDS, MESSAGES, TURN_REFERENCES
from voirdire.row import Row
from voirdire.text.literals import list_in

RECORD_COLUMNS = (*FIELDS, "_content", "_history")
"""The columns behind a Sample's attributes, in their order."""
BOOKKEEPING = ("_digest", "_input", "_row", "_prefix", "_size", "_bytes")
"""The columns for caching, exporting, ordering and sharding. They are no part of a Sample."""
UNNAMED = "unknown"
"""The model of a row that names none."""
PAIRING = "_pairing"
FIRST_ANSWER = "coalesce(answer, answer_a)"
"""In SQL: a sample's answer, or the first of its pair."""

_FIELDS = frozenset(FIELDS)
_NOT_THE_USERS = frozenset(RECORD_COLUMNS + BOOKKEEPING)
_fields_of, _record_of = attrgetter(*FIELDS), itemgetter(*FIELDS, "_content")


@dataclass(slots=True)
class Sample(Mapping[str, Any]):
    """One answer to be judged, or a pair of them, with all that came with it.

    Rules name columns at run time, so `sample[name]` gives a field or one of the `other_columns`.
    """

    sample_id: str
    task: str = ""
    model: str = UNNAMED
    question: str | None = None
    context: str | None = None
    reference: str | None = None
    answer: str | None = None
    answer_a: str | None = None
    answer_b: str | None = None
    repetition: str | None = None
    error: str | None = None
    """Why no answer was generated."""
    thinking: str | None = None
    """What the model wrote before its answer."""
    content_hash: str = ""
    """Of its texts."""
    history: int | None = None
    """How much of the `transcript` comes before the answer: 0 if only the question does, None without one."""
    other_columns: Mapping[str, Any] = field(default_factory=dict)

    @property
    def transcript(self) -> str:
        """Its conversation as text, if it has one."""
        return "" if self.history is None else self.other_columns[MESSAGES]

    @property
    def pairing(self) -> str | None:
        """Of a battle: the `against` that made it, or "" if it came as a row."""
        return self.other_columns.get(PAIRING)

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "Sample":
        """`row` is from the reader, the Parquet file or the table `samples`."""
        others = {name: value for name, value in row.items() if name not in _NOT_THE_USERS}
        values: tuple[Any, ...] = (*_record_of(row), row.get("_history"), others)
        return cls(*values)

    def for_turn(self, number: int | None) -> "Sample":
        """With the reference of that assistant turn, or with None those of all, if each has its own."""
        if not (listed := list_in(str(self.other_columns.get(TURN_REFERENCES)))):
            return self
        own = {n: text for n, text in enumerate(map(cell_text, listed), 1) if text and text.strip()}
        if number is None:
            return replace(
                self, reference="\n\n".join(f"For turn {n}: {text}" for n, text in own.items()) or None
            )
        others = {**self.other_columns, TURN_REFERENCES: None}
        return replace(self, reference=own.get(number), other_columns=others)

    def as_dict(self) -> Row:
        """Its fields and other columns, by name."""
        return dict(zip(FIELDS, _fields_of(self), strict=True), **self.other_columns)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name) if name in _FIELDS else self.other_columns[name]

    def get(self, name: str, default: Any = None) -> Any:
        return getattr(self, name) if name in _FIELDS else self.other_columns.get(name, default)

    def __iter__(self) -> Iterator[str]:
        return iter((*FIELDS, *self.other_columns))

    def __len__(self) -> int:
        return len(FIELDS) + len(self.other_columns)
