"""Wider intervals after a tune, when the labels of the test tasks alone stand for all tasks."""

import math

import polars as pl

from voirdire.row import Row
from voirdire.stats.correction import absent_tasks_margin
from voirdire.store.duck import Db, first_cell

_ABSENT = """SELECT avg(absent::INTEGER) FROM (
                 SELECT bool_and(set_aside IS NOT NULL) AS absent FROM gold JOIN samples USING (sample_id)
                 WHERE weight IS NOT NULL AND value IS NOT NULL AND NOT stale GROUP BY task
             )"""


def allow_for_absent_tasks(db: Db, answers: pl.DataFrame, rows: list[Row]) -> None:
    """Widens the `rows` of `corrected`. The judges may err otherwise on tasks whose labels are set aside."""
    if not rows or rows[0]["score"] is None or not (absent := first_cell(db, _ABSENT)):
        return
    predicted = pl.col("predicted").fill_null(pl.mean("predicted")).fill_null(0.5)
    drawn = answers.select(
        error=pl.col("labelled") - rows[0]["trust"] * predicted,
        weight=pl.col("weight") / pl.len().over("model", "task"),
        task=pl.col("task").rank("dense"),
    ).drop_nulls()
    errors, weights, tasks = (column.to_numpy() for column in drawn.get_columns())
    margin = absent_tasks_margin(errors, weights, tasks, absent)
    for row in (row for row in rows if row["score"] is not None):
        row["ci_low"] = max(0.0, row["score"] - math.hypot(row["score"] - row["ci_low"], margin))
        row["ci_high"] = min(1.0, row["score"] + math.hypot(row["ci_high"] - row["score"], margin))
