"""What each column of a ratings file holds, long or wide."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from voirdire.files.columns import KNOWN_NAMES
from voirdire.files.rows import cell_name, column_name
from voirdire.row import Row
from voirdire.text.labels import folded, number

NAMES = {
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
OWN_NAMES = frozenset(chain(*NAMES.values()))
NO_RATINGS = ("_reasoning", "_quote", "_reason", "_status", "_note")
ROLES = "rater|judge|annotator|labell?er|reviewer|evaluator|grader|coder|worker|assessor|bewerter"
_ONLY_NAMES = re.compile(
    rf"({ROLES})_?(id|name|email|model)|(completed|rated|labell?ed|annotated|reviewed)_by"
)
_SUFFIX = re.compile(r"(?<=.)[_ ](rating|score|label|verdict)$", re.IGNORECASE)
_GUARD = re.compile(r"'(?=[=+\-@＝＋－＠])")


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


@dataclass(frozen=True)
class Column:
    """A column that holds ratings, and whose they are if its header says so."""

    header: str
    rater: str | None
    criterion: str | None
    reasoning: str | None


def names_its_rater(header: str) -> bool:
    """Whether the column may hold the name of each row's rater."""
    return bool(re.fullmatch(f"{ROLES}|{_ONLY_NAMES.pattern}", column_name(header)))


def without_suffix(header: str) -> str:
    """`fluency_rating` is about `fluency`."""
    return _SUFFIX.sub("", header)


class Layout:
    """What each column of a ratings file holds."""

    def __init__(
        self,
        headers: Sequence[str],
        criteria: Collection[str],
        chosen: Mapping[str, str | None] | None = None,
    ) -> None:
        """`chosen` gives the header for a role, or None if no column has it."""
        self.by_name = {column_name(header): header for header in headers}
        self._criteria = {column_name(criterion): criterion for criterion in criteria}
        self.own = {
            role: self.by_name[name]
            for role, names in NAMES.items()
            for name in reversed(names)
            if name in self.by_name and (name not in self._criteria or "criterion" in self.by_name)
        }
        if rater := self.own.get("rater") or self._other_rater_column():
            self.own["rater"] = rater
        self.own = {role: header for role, header in {**self.own, **(chosen or {})}.items() if header}
        self.columns = self._columns()
        self._values = [n for n in NAMES["value"] if n in self.by_name and n not in self._criteria]

    def use(self, columns: list[Column]) -> None:
        """In place of those that the headers suggest."""
        self.columns = columns
        if all(column.criterion for column in columns):
            self._values = []

    def _other_rater_column(self) -> str | None:
        """`reviewer` may also be one rater's column, unless another holds the values."""
        valued = "value" in self.own or any(without_suffix(name) in self._criteria for name in self.by_name)
        is_one = names_its_rater if valued else _ONLY_NAMES.fullmatch
        return next(
            (h for name, h in self.by_name.items() if is_one(name) and name not in self._criteria), None
        )

    def _columns(self) -> list[Column]:
        reasoning = self.own.get("reasoning")
        if "value" in self.own:
            return [Column(self.own["value"], None, None, reasoning)]
        free = {
            name: header
            for name, header in self.by_name.items()
            if header not in self.own.values() and not name.endswith(NO_RATINGS)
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
        for whole in (name, without_suffix(name)) if "rater" in self.own else (name,):
            if whole in self._criteria:
                return Column(header, None, self._criteria[whole], self.own.get("reasoning"))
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
