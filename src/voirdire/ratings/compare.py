"""`compare`: agreement, validation and rankings from ratings files."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from voirdire.errors import InputError, listed, nearest
from voirdire.files.rows import column_name
from voirdire.ratings.agreement import agreement_rows
from voirdire.ratings.gather import Gathered, gather
from voirdire.ratings.grid import OPEN, Grid
from voirdire.ratings.layout import Rating
from voirdire.ratings.levels import infer_scale
from voirdire.ratings.match import is_empty, level_of
from voirdire.ratings.roles import Told
from voirdire.ratings.validation import validation_row
from voirdire.row import Row
from voirdire.rubric.load import unscored_built_ins
from voirdire.rubric.scale import Scale

log = logging.getLogger(__name__)


@dataclass
class Comparison:
    """What `compare` finds about the raters of some files."""

    agreement: list[Row] = field(default_factory=list)
    validation: list[Row] = field(default_factory=list)
    rank_agreement: list[Row] = field(default_factory=list)
    passing: dict[str, list[str]] = field(default_factory=dict)
    """For each criterion, the values that are no fault. Empty where that is unknown."""


def compare_files(
    paths: Sequence[Path],
    key: Sequence[str] = (),
    reference: str | None = None,
    raters: Sequence[str] = (),
    levels: Sequence[str] = (),
    passing: Sequence[str] = (),
    scales: Mapping[str, Scale] | None = None,
    encoding: str | None = None,
    criteria: Sequence[str] = (),
    rater_column: str | None = None,
) -> Comparison:
    """`scales` are those of a run, by criterion."""
    raters = [*raters, reference] if raters and reference else raters
    judged = {column_name(criterion): scale for criterion, scale in (scales or {}).items()}
    gathered = gather(paths, Told(key, raters, reference, criteria, rater_column, judged), encoding)
    names = list(dict.fromkeys(rating.rater for rating in gathered.ratings))
    if len(names) < 2:
        raise InputError(f"It takes two raters to compare, and there is {listed(names) or 'none'}.")
    if reference and reference not in names:
        raise InputError(f"There is no rater {reference!r}. {nearest(reference, names)}")
    by_criterion: dict[str, list[Rating]] = {}
    for rating in gathered.ratings:
        if rating.value and not is_empty(rating.value):
            by_criterion.setdefault(rating.criterion, []).append(rating)
    grids = [
        _grid(name, own, names, gathered, levels, passing, judged.get(column_name(name)))
        for name, own in by_criterion.items()
    ]
    found = Comparison()
    for grid in grids:
        found.agreement += agreement_rows(grid, names)
        passes = [level.value for level in grid.levels if level.passes]
        found.passing[grid.name] = passes if len(passes) < len(grid.levels) else []
        if reference and grid.rated_by([reference]):
            found.validation += [
                validation_row(grid, n, reference) for n in grid.rated_by(names) if n != reference
            ]
    if not any(row["n"] for row in found.agreement):
        raise InputError("No sample was rated by two raters. Name the columns that identify one with --key.")
    if len({model for model, _ in gathered.about.values()}) > 2:
        found.rank_agreement = _rankings(grids, names, gathered)
    return found


def _grid(
    name: str,
    ratings: list[Rating],
    raters: list[str],
    gathered: Gathered,
    levels: Sequence[str],
    passing: Sequence[str],
    judged: Scale | None,
) -> Grid:
    used = {rater: Counter[str]() for rater in raters}
    for rating in ratings:
        used[rating.rater][rating.value or ""] += 1
    scale, ordered = infer_scale(name, used, levels, passing, judged)
    best_first = sorted(scale.levels, key=lambda level: -level.score)
    values = {value for counts in used.values() for value in counts}
    code = {
        value: best_first.index(found[0]) if (found := level_of(value, scale)) else OPEN for value in values
    }
    rows = {sample_id: n for n, sample_id in enumerate(dict.fromkeys(rating.sample_id for rating in ratings))}
    columns = {rater: n for n, rater in enumerate(raters)}
    codes = np.full((len(rows), len(raters)), OPEN, np.int8, order="F")
    places = [rows[r.sample_id] for r in ratings], [columns[r.rater] for r in ratings]
    codes[places] = [code[rating.value or ""] for rating in ratings]
    if lost := len(ratings) - (codes >= 0).sum():
        log.warning(
            f"{name}: {lost:,} values are not among {listed(scale.by_value, 12)}, and count as unrated."
        )
    ids = list(rows)
    tasks: dict[str, int] = {}
    clusters = [tasks.setdefault(gathered.about.get(id_, ("", ""))[1] or id_, len(tasks)) for id_ in ids]
    no_weights = np.full(len(ids), np.nan)
    return Grid(
        name,
        "criterion",
        best_first,
        ordered,
        raters,
        codes,
        np.arange(len(ids)),
        np.array(clusters),
        no_weights,
        ids.__getitem__,
    )


def _rankings(grids: list[Grid], raters: list[str], gathered: Gathered) -> list[Row]:
    import polars as pl

    from voirdire.stats.rank_agreement import rank_agreement

    rows, unscored = [], unscored_built_ins()
    # Three words of which none is known to be better give no scores.
    grids = [g for g in grids if g.ordered or len(g.levels) <= 2 or not all(x.passes for x in g.levels)]
    if not grids:
        return []
    for grid in [grid for grid in grids if grid.name not in unscored] or grids:
        for row, column in zip(*np.nonzero(grid.codes >= 0), strict=True):
            model, task = gathered.about.get(sample_id := grid.sample_id(row), ("", ""))
            rows.append(
                (raters[column], model, task or sample_id, grid.levels[grid.codes[row, column]].score)
            )
    scores = pl.DataFrame(rows, ["judge", "model", "task", "score"], orient="row").filter(
        pl.col("model") != ""
    )
    return list(rank_agreement(scores.group_by("judge", "model", "task").agg(pl.mean("score")), raters))
