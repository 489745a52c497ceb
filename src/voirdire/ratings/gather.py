"""Reading ratings whose layout no config explains."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from voirdire.digest import digest
from voirdire.errors import InputError, listed, nearest
from voirdire.files.columns import ALIASES, KNOWN_NAMES
from voirdire.files.rows import cell_name, column_name, read_rows
from voirdire.ratings.match import is_empty
from voirdire.ratings.read import OWN_NAMES, Column, Layout, Rating, without_repeats
from voirdire.row import Row
from voirdire.rubric.load import unscored_built_ins
from voirdire.text.labels import folded, number, truth

log = logging.getLogger(__name__)

_MOST_LABELS = 12
_CONTENT = [name for of in ("model", "context", "question", "answer") for name in (of, *ALIASES[of])]


@dataclass
class Gathered:
    """The ratings of several files, under common sample ids."""

    ratings: list[Rating] = field(default_factory=list)
    about: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Each sample's model and task, where the files name them."""


def gather(
    paths: Sequence[Path],
    key: Sequence[str],
    raters: Sequence[str],
    reference: str | None,
    encoding: str | None,
) -> Gathered:
    gathered, seen = Gathered(), set[tuple[str, str]]()
    stems = [path.stem for path in paths]
    for path in paths:
        name = path.stem if stems.count(path.stem) == 1 else str(path.with_suffix(""))
        rows = list(read_rows(path, OWN_NAMES | KNOWN_NAMES | set(map(column_name, key)), encoding))
        layout = _layout(path, rows, raters, reference)
        ids = _ids(path, rows, layout, key, len(paths) == 1)
        ratings = _ratings(path, name, rows, layout, ids, gathered)
        own = {(rating.rater, rating.criterion) for rating in ratings}
        for rating in ratings if own & seen else ():  # as in two exports with the same columns
            rating.rater = f"{name}/{rating.rater}"
        seen |= own
        gathered.ratings += ratings
    present = dict.fromkeys(rating.rater for rating in gathered.ratings)
    for rater in set(raters) - present.keys():
        raise InputError(f"There is no rater {rater!r}. {nearest(rater, present)}")
    gathered.ratings = [rating for rating in gathered.ratings if not raters or rating.rater in raters]
    return gathered


def _layout(path: Path, rows: list[tuple[int, Row]], raters: Sequence[str], reference: str | None) -> Layout:
    headers = list(dict.fromkeys(header for _, row in rows for header in row))
    # Where the user names a whole column, columns are the raters.
    exported = _exported_criteria(headers) if {*raters, reference}.isdisjoint(headers) else []
    layout = Layout(headers, [*exported, *_criteria(headers)])
    if any(column.rater == column.header for column in layout.columns):
        named = [column for column in layout.columns if column.header in raters]
        kept = named or _alike(layout.columns, [row for _, row in rows])
        left_out = [c.header for c in layout.columns if c not in kept and not _is_an_id(c)]
        if kept and left_out and not named:
            unlike = f"their values are unlike those of {listed([column.header for column in kept])}"
            cure = "If any is a rater, name all the raters with --raters"
            log.warning(f"{path.name}: left out the columns {listed(left_out, 20)}, as {unlike}. {cure}.")
        layout.columns = kept
    if not layout.columns:
        raise InputError(
            f"{path}: found no ratings in the columns {listed(headers, 20)}. Name them with --raters."
        )
    return layout


def _ratings(
    path: Path, name: str, rows: list[tuple[int, Row]], layout: Layout, ids: list[str], into: Gathered
) -> list[Rating]:
    model, task = (
        next((layout.by_name[n] for of in fields for n in (of, *ALIASES[of]) if n in layout.by_name), "")
        for fields in (["model"], ["task", "context", "question"])
    )
    ratings: list[Rating] = []
    for sample_id, (line, row) in zip(ids, rows, strict=True):
        try:
            ratings += layout.ratings(row, line, sample_id, name, "rating")
        except ValueError as problem:
            raise InputError(f"{path}, line {line}: {problem}.") from None
        if model or task:
            into.about.setdefault(sample_id, (cell_name(row.get(model)), cell_name(row.get(task))))
    return without_repeats(ratings, path, "Name the columns that identify a sample with --key")


def _exported_criteria(headers: list[str]) -> list[str]:
    """In a wide export, each `<judge>_<criterion>` stands right before its reasoning. It takes two judges."""
    criteria, judge = [], ""
    for verdict, reasoning in pairwise(headers):
        stem = reasoning.removesuffix("reasoning")
        if stem.endswith("_") and stem != reasoning and verdict.startswith(stem):
            judge = stem
        elif not (judge and verdict.startswith(judge) and reasoning == f"{verdict}_reasoning"):
            continue
        criteria.append(verdict.removeprefix(judge))
    return criteria if len(set(criteria)) < len(criteria) else []


def _criteria(headers: list[str]) -> list[str]:
    """Those of a built-in rubric that stand beside every `<judge>_rating`."""
    names = set(map(column_name, headers))
    stems = [name.removesuffix("rating") for name in names if name.endswith("_rating")]
    endings = [{name.removeprefix(stem) for name in names if name.startswith(stem)} for stem in stems]
    return sorted({"rating", *unscored_built_ins()}.intersection(*endings)) if stems else []


def _is_an_id(column: Column) -> bool:
    return column_name(column.header).endswith("_id")


def _alike(columns: list[Column], rows: list[Row]) -> list[Column]:
    """Of columns that could hold anything, the most that hold the same kind of label."""
    kinds: dict[str, set[str]] = {}
    for column in columns:
        cells = {cell_name(row.get(column.header)) for row in rows}
        labels = {truth(cell) or folded(cell) for cell in cells if not is_empty(cell)}
        numbers = [n for label in labels if (n := number(label)) is not None]
        if labels and len(numbers) == len(labels):
            labels = {str(round(n)) for n in numbers}
            labels |= {"true", "false"} if labels <= {"0", "1"} else set()
        if 0 < len(labels) <= _MOST_LABELS and not _is_an_id(column):
            kinds[column.header] = labels
    groups = [[c for c in columns if kinds.get(c.header, set()) & labels] for labels in kinds.values()]
    return max(groups, key=len, default=[])


def _ids(
    path: Path,
    rows: list[tuple[int, Row]],
    layout: Layout,
    key: Sequence[str],
    alone: bool,
) -> list[str]:
    for name in key:
        if column_name(name) not in layout.by_name:
            raise InputError(f"{path}: no column {name!r} for --key. {nearest(name, layout.by_name)}")
    named = [layout.by_name[column_name(name)] for name in key] or [layout.own.get("id", "")]
    long = "rater" in layout.own or "criterion" in layout.own
    if headers := list(filter(None, named)):
        ids = [" | ".join(cell_name(row.get(header)) for header in headers) for _, row in rows]
        if long or not alone or len(set(ids)) == len(ids):
            return ids
        log.warning(f"{path.name}: {listed(headers)} repeats, so each row counts as a sample of its own.")
    elif long or not alone:
        content = [layout.by_name[name] for name in _CONTENT if name in layout.by_name]
        if not set(content) - {layout.by_name.get("model")}:
            raise InputError(f"{path}: nothing identifies a sample. Name the columns that do with --key.")
        ids, occurrences = [], Counter[tuple[str, ...]]()
        for _, row in rows:
            stem = digest([cell_name(row.get(header)) for header in content])[:12]
            whose = stem, *(cell_name(row.get(layout.own.get(role, ""))) for role in ("rater", "criterion"))
            occurrences[whose] += 1
            ids.append(f"{stem}-{occurrences[whose]}")
        return ids
    return [
        f"line {line}" if rows[0][0] != rows[-1][0] else f"row {n}" for n, (line, _) in enumerate(rows, 1)
    ]
