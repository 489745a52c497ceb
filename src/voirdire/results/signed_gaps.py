"""The table `signed_gaps`: by how much each judge scores above or below the labellers, and where."""

import numpy as np
import polars as pl

from voirdire.row import Row
from voirdire.stats.intervals import TAIL, student
from voirdire.store.duck import Db, frame, script, select
from voirdire.store.results import CRITERION_TAG, slice_value

_LEAST_ANSWERS, _MOST_RULES = 8, 10
_KEY = ["judge", "criterion", "value"]


def signed_gap_rows(db: Db) -> list[Row]:
    """For each group of criteria, and for all at once: over all answers, and by task, model and slice."""
    cells = frame(db, script("label_gaps"))
    if not cells.height:
        return []
    cells = pl.concat(map(_with_gaps, cells.partition_by("steps")))
    if cells["criterion"].n_unique() > 1:
        cells = pl.concat([cells, cells.with_columns(criterion=pl.lit(None, pl.String))])
    parts = [_measured(cells.with_columns(value=pl.lit(None, pl.String)), None)]
    for row in select(db, "SELECT DISTINCT dimension FROM slices UNION SELECT 'model' ORDER BY 1"):
        values = frame(db, _values_query(row["dimension"]))
        if values["value"].n_unique() > 1:
            parts.append(_measured(cells.join(values.drop_nulls(), on=values.columns[0]), row["dimension"]))
    rows = pl.concat(parts).sort("dimension", "criterion", "value", pl.col("judge") != "panel", "judge")
    return _with_intervals(rows).to_dicts()


def _values_query(dimension: str) -> str:
    """The values of a dimension, after the column that ties them to the labelled verdicts."""
    if dimension == CRITERION_TAG:
        return "SELECT rule, unnest(list_distinct(tags)) AS value FROM criteria"
    return f"""SELECT _row::INTEGER AS s, {slice_value(dimension)} AS value FROM samples s
               WHERE _row IN (SELECT consensus.s FROM consensus)"""


def _with_gaps(cells: pl.DataFrame) -> pl.DataFrame:
    """For cells of one scale. A mean between two levels' scores lies as far between the levels."""
    steps = cells["steps"][0].to_numpy()
    said, label = (np.interp(cells[name], steps, np.arange(len(steps))) for name in ("said", "label"))
    return cells.with_columns(
        gap=pl.col("said") - pl.col("label"),
        levels=pl.Series(np.asarray(said - label)),
        step=1 / max(len(steps) - 1, 1),
    )


def _measured(cells: pl.DataFrame, dimension: str | None) -> pl.DataFrame:
    """The weighted gap for each judge, group and value. The answer is what was drawn, so it is the unit."""
    weight = pl.col("weight")
    answers = cells.group_by(*_KEY, "s").agg(
        pl.sum("weight"), pl.max("step"), pl.col("drawn").all(), weight.dot("gap").alias("gap"),
        weight.dot("levels").alias("levels"), n=pl.len(),
    )  # fmt: skip
    size = weight.sum() ** 2 / weight.dot(weight)

    def error(name: str, step: pl.Expr | float) -> pl.Expr:
        """With one imaginary error of a level, since a few labels can miss the rare ones."""
        deviations = (pl.col(name) - weight * pl.sum(name) / weight.sum()) / weight.sum()
        return ((deviations**2).sum() * size / (size - 1).clip(1) + (step / size) ** 2).sqrt()

    rows = answers.group_by(_KEY).agg(
        pl.sum("n"),
        pl.col("drawn").any(),
        pl.col("gap", "levels").sum() / weight.sum(),
        answers=pl.len(),
        size=size,
        gap_error=error("gap", pl.max("step")),
        levels_error=error("levels", 1.0),
        graded=pl.max("step") < 1,
    )
    by_rule = cells.group_by(*_KEY, "rule").agg(lean=weight.dot("gap"))
    rules = (
        by_rule.with_columns(pl.col("lean") * pl.sum("lean").over(_KEY).sign())
        .filter(pl.col("lean") > 1e-9)
        .sort(pl.col("lean").round(9), "rule", descending=[True, False])
        .group_by(_KEY)
        .agg(rules=pl.col("rule").head(_MOST_RULES))
    )
    rows = rows.join(rules, on=_KEY, how="left", nulls_equal=True)
    return rows.with_columns(dimension=pl.lit(dimension, pl.String))


def _with_intervals(rows: pl.DataFrame) -> pl.DataFrame:
    """A gap is `sure` at 95 % for all rows at once. The few rows for whole groups get half that risk."""
    freedom = (rows["size"] - 1).clip(0.5).to_numpy()
    tested = pl.col("answers") >= _LEAST_ANSWERS
    tests = rows.select(tested.sum().over(pl.col("dimension").is_null()).clip(1)).to_series().to_numpy()
    t = pl.when(pl.col("answers") > 1).then(pl.Series(student(freedom)))
    gap, levels = pl.col("gap"), pl.when("graded").then("levels")
    return rows.select(
        "judge", "criterion", "dimension", "value", "n", "answers", "drawn", "rules", "gap", levels,
        gap_low=(gap - t * pl.col("gap_error")).clip(-1, 1),
        gap_high=(gap + t * pl.col("gap_error")).clip(-1, 1),
        levels_low=levels - t * pl.col("levels_error"),
        levels_high=levels + t * pl.col("levels_error"),
        sure=tested & (gap.abs() > pl.Series(student(freedom, TAIL / 2 / tests)) * pl.col("gap_error")),
    )  # fmt: skip
