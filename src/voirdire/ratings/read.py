"""Reading a ratings file, long or wide."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from voirdire.errors import InputError, listed
from voirdire.files.columns import KNOWN_NAMES
from voirdire.files.rows import cell_name, column_name, read_rows
from voirdire.row import Row
from voirdire.text.labels import folded, number

_NAMES = {
    "id": ("sample_id", "id", "sample", "item_id", "item", "uid"),
    "criterion": ("criterion", "kriterium"),
    "rater": ("rater", "judge", "annotator", "labeller", "labeler"),
    "value": ("value", "label", "rating", "verdict", "grade", "wert"),
    "kind": ("rater_kind",),
    "weight": ("weight",),
    "probability": ("inclusion_probability",),
    "reasoning": ("reasoning",),
    "note": ("note", "notes", "comment", "comments", "remark", "remarks", "kommentar", "bemerkung"),
    "rule": ("rule_hash",),
}
OWN_NAMES = frozenset(chain(*_NAMES.values()))
_NO_RATINGS = ("_reasoning", "_quote", "_reason", "_status", "_note")
_GUARD = re.compile(r"'(?=[=+\-@＝＋－＠])")

RatingId = tuple[str, str]


@dataclass(slots=True)
class Rating:
    """What one rater said of one sample on one criterion."""

    sample_id: str
    criterion: str
    rater: str
    value: str | None
    line: int
    kind: str = ""
    reasoning: str | None = None
    note: str | None = None
    weight: float | None = None
    rule: str | None = None


@dataclass
class Ratings:
    """The ratings of one file."""

    path: Path
    rows: list[Rating] = field(default_factory=list)

    def raters(self) -> list[str]:
        return list(dict.fromkeys(row.rater for row in self.rows))

    def by(self, rater: str) -> dict[RatingId, Rating]:
        wanted = {name for name in self.raters() if name == rater}
        wanted = wanted or {name for name in self.raters() if column_name(name) == column_name(rater)}
        return {(r.sample_id, r.criterion.casefold()): r for r in self.rows if r.rater in wanted}


@dataclass(frozen=True)
class Column:
    """A column that holds ratings, and whose they are if its header says so."""

    header: str
    rater: str | None
    criterion: str | None
    reasoning: str | None


class Layout:
    """What each column of a ratings file holds."""

    def __init__(self, headers: Sequence[str], criteria: Collection[str]) -> None:
        self.by_name = {column_name(header): header for header in headers}
        self._criteria = {column_name(criterion): criterion for criterion in criteria}
        self.own = {
            role: self.by_name[name]
            for role, names in _NAMES.items()
            for name in reversed(names)
            if name in self.by_name and (name not in self._criteria or "criterion" in self.by_name)
        }
        self.columns = self._columns()
        self._values = [n for n in _NAMES["value"] if n in self.by_name and n not in self._criteria]

    def _columns(self) -> list[Column]:
        reasoning = self.own.get("reasoning")
        if "value" in self.own:
            return [Column(self.own["value"], None, None, reasoning)]
        free = {
            name: header
            for name, header in self.by_name.items()
            if header not in self.own.values() and not name.endswith(_NO_RATINGS)
        }
        marked = [column for name, header in free.items() if (column := self._marked(name, header))]
        bare = [header for name, header in free.items() if name not in KNOWN_NAMES]
        if marked or "rater" not in self.own:
            return marked or [Column(header, header, None, None) for header in bare]
        # Each row names its rater, so these columns are not raters.
        if "score" in free:
            return [Column(free["score"], None, None, reasoning)]
        return [] if "criterion" in self.own else [Column(header, None, header, reasoning) for header in bare]

    def _marked(self, name: str, header: str) -> Column | None:
        """A column called `<criterion>`, `<rater>_<criterion>` or `<rater>_rating`."""
        if name in self._criteria:
            return Column(header, None, self._criteria[name], self.own.get("reasoning"))
        for ending in sorted({*self._criteria, "rating"}, key=len, reverse=True):
            if name.endswith(f"_{ending}"):
                stem = name.removesuffix(f"_{ending}")
                rater = header[: len(stem)] if column_name(header[: len(stem)]) == stem else stem
                reasoning = self.by_name.get(f"{name}_reasoning") or self.by_name.get(f"{stem}_reasoning")
                return Column(header, rater, self._criteria.get(ending), reasoning)
        return None

    def ratings(
        self, row: Row, line: int, sample_id: str, rater: str, criterion: str | None
    ) -> Iterator[Rating]:
        """`rater` and `criterion` stand in where the file names none. Raises ValueError."""
        if len(self._values) > 1 and "value" not in self._values:
            first, second = self._values[:2]
            raise ValueError(f"{first!r} and {second!r} could both be the value. Call one `value`")
        own = {role: cell_name(row.get(header)) for role, header in self.own.items()}
        kind = folded(own.get("kind", ""))
        if kind not in ("", "human", "model"):
            raise ValueError(f"rater_kind is {own['kind']!r}, but must be human or model")
        weight = _weight(own)
        for column in self.columns:
            named = column.criterion or own.get("criterion") or criterion
            if not named:
                raise ValueError("does not say which criterion it rates. Add a `criterion` column")
            yield Rating(
                _unguarded(sample_id),
                named,
                column.rater or own.get("rater") or rater,
                _unguarded(cell_name(row.get(column.header))) or None,
                line,
                kind,
                cell_name(row.get(column.reasoning or "")) or None,
                own.get("note") or None,
                weight,
                own.get("rule") or None,
            )


def _unguarded(text: str) -> str:
    """Without the apostrophe that an export puts before what a spreadsheet would run."""
    return text[1:] if text[:1] == "'" and _GUARD.match(text) else text


def _weight(own: dict[str, str]) -> float | None:
    text = own.get("weight") or own.get("probability")
    if not text:
        return None
    value = number(text)
    if value is None or value <= 0 or (not own.get("weight") and value > 1):
        raise ValueError(f"{text!r} is no weight or inclusion probability")
    return value if own.get("weight") else 1 / value


def read_ratings(
    path: Path, criteria: Sequence[str], default: str | None, encoding: str | None = None
) -> Ratings:
    """`default` is the criterion that a file without any is about."""
    ratings = Ratings(path)
    layouts: dict[tuple[str, ...], Layout] = {}
    for line, row in read_rows(path, OWN_NAMES, encoding):
        try:
            layout = layouts.get(tuple(row)) or layouts.setdefault(tuple(row), Layout(list(row), criteria))
            if "id" not in layout.own or not layout.columns:
                raise ValueError(f"needs the columns sample_id and value. It has: {listed(row, 20)}")
            if not (sample_id := cell_name(row[layout.own["id"]])):
                raise ValueError("the sample_id is empty")
            ratings.rows += layout.ratings(row, line, sample_id, path.stem, default)
        except ValueError as problem:
            raise InputError(f"{path}, line {line}: {problem}.") from None
    ratings.rows = without_repeats(ratings.rows, path, "Keep one of them")
    return ratings


def without_repeats(rows: list[Rating], path: Path, cure: str) -> list[Rating]:
    """A row that says the same again is dropped. One that says otherwise is an error."""
    first: dict[tuple[str, str, str], Rating] = {}
    for row in rows:
        other = first.setdefault((row.sample_id, row.criterion.casefold(), row.rater), row)
        if other is not row and folded(other.value or "") != folded(row.value or ""):
            what = f"{row.rater} rates {row.sample_id!r} on {row.criterion!r} again"
            raise InputError(f"{path}, line {row.line}: {what}, unlike in line {other.line}. {cure}.")
    return list(first.values())
