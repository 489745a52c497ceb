"""Reading ratings whose layout no config explains."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from voirdire.digest import digest
from voirdire.errors import InputError, listed, nearest
from voirdire.files.columns import ALIASES, KNOWN_NAMES
from voirdire.files.rows import cell_name, column_name, read_rows
from voirdire.ratings.label_studio import TASK_NUMBER, as_ratings
from voirdire.ratings.layout import OWN_NAMES, Layout, Rating
from voirdire.ratings.read import without_repeats
from voirdire.ratings.roles import Sheet, Told
from voirdire.row import Row

log = logging.getLogger(__name__)

_CONTENT = [name for of in ("model", "context", "question", "answer") for name in (of, *ALIASES[of])]


@dataclass
class Gathered:
    """The ratings of several files, under common sample ids."""

    ratings: list[Rating] = field(default_factory=list)
    about: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Each sample's model and task, where the files name them."""


def gather(paths: Sequence[Path], told: Told, encoding: str | None) -> Gathered:
    gathered, seen, raters = Gathered(), set[tuple[str, str]](), told.raters
    stems = [path.stem for path in paths]
    expected = OWN_NAMES | KNOWN_NAMES | set(map(column_name, [*told.key, *told.criteria]))
    sheets = [Sheet(p, list(as_ratings(read_rows(p, expected, encoding), p, ())), told) for p in paths]
    for sheet in sheets:
        path, rows = sheet.path, sheet.rows
        name = path.stem if stems.count(path.stem) == 1 else str(path.with_suffix(""))
        layout = sheet.layout([other for other in sheets if other is not sheet])
        ids = _ids(sheet, layout, told.key, len(paths) == 1)
        ratings = _ratings(path, name, rows, layout, ids, gathered)
        own = {(rating.rater, rating.criterion) for rating in ratings}
        for rating in ratings if own & seen else ():  # as in two exports with the same columns
            rating.rater = f"{name}/{rating.rater}"
        seen |= own
        gathered.ratings += ratings
    present = dict.fromkeys(rating.rater for rating in gathered.ratings)
    for rater in set(raters) - present.keys():
        raise InputError(f"There is no rater {rater!r}. {nearest(rater, present)}")
    rated = {column_name(rating.criterion) for rating in gathered.ratings}
    criteria = set(map(column_name, told.criteria))
    for criterion in sorted(criteria - rated):
        columns = rated.union(*(sheet.headers for sheet in sheets))
        raise InputError(f"There is no criterion {criterion!r}. {nearest(criterion, sorted(columns))}")
    gathered.ratings = [
        rating
        for rating in gathered.ratings
        if (not raters or rating.rater in raters)
        and (not criteria or column_name(rating.criterion) in criteria)
    ]
    return gathered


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


def _ids(sheet: Sheet, layout: Layout, key: Sequence[str], alone: bool) -> list[str]:
    path, rows = sheet.path, sheet.rows
    for name in key:
        if column_name(name) not in layout.by_name:
            raise InputError(f"{path}: no column {name!r} for --key. {nearest(name, layout.by_name)}")
    named = [layout.by_name[column_name(name)] for name in key] or [layout.own.get("id", "")]
    long = "rater" in layout.own or "criterion" in layout.own
    content = [layout.by_name[name] for name in _CONTENT if name in layout.by_name]
    has_texts = bool(set(content) - {layout.by_name.get("model")})
    if not any(named) and (long or not alone):
        others = sheet.identifying(layout)
        # Label Studio numbers the tasks of each project anew.
        if (alone if others == [TASK_NUMBER] else not has_texts) and set(others) - set(content):
            named = others
    if headers := list(filter(None, named)):
        ids = [" | ".join(cell_name(row.get(header)) for header in headers) for _, row in rows]
        if long or not alone or len(set(ids)) == len(ids):
            return ids
        log.warning(f"{path.name}: {listed(headers)} repeats, so each row counts as a sample of its own.")
    elif long or not alone:
        if not has_texts:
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
