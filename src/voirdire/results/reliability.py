"""pass^k and pass@k: how often a model passes a task in all of k tries, and in at least one."""

from collections.abc import Iterator, Sequence
from math import comb

import polars as pl

from voirdire.results.votes import PANEL
from voirdire.row import Row
from voirdire.samples.sample import UNNAMED
from voirdire.stats.completeness import Completeness
from voirdire.store.duck import Db, first_cell, frame, script

_HIGHEST_K = 100


def reliability(db: Db, complete: Completeness) -> list[Row]:
    """No rows unless a model was asked the same more than once. Without a name, its tries need numbers."""
    if not first_cell(db, "SELECT 1 FROM keys GROUP BY model, task HAVING count(*) > 1 LIMIT 1"):
        return []
    counts = frame(db, script("repeats")).join(complete.tasks, on=["model", "task"])
    counts = counts.filter((pl.col("model") != UNNAMED) | pl.col("numbered").any().over("model"))
    answers = pl.col("answers")
    models = (
        counts.filter(judge=PANEL)
        .group_by("model")
        .agg(
            all=answers.sum(),
            runs=pl.when(pl.col("numbered").any()).then(answers.max()).otherwise(answers.mode().max()),
        )
        .join(complete.models, on="model")
    )
    if not (models["runs"] > 1).any():
        return []
    counts = (
        counts.join(models, on="model")
        .filter(answers.sum().over("judge", "model") == pl.col("all"))  # not a judge that was given only some
        .with_columns(n=pl.max_horizontal("runs", (answers / pl.col("present")).round().cast(pl.Int64)))
        .with_columns(possible=pl.col("possible") + pl.col("n") - answers)
    )
    rows: list[Row] = []
    for (judge, model), own in counts.sort("judge", "model").group_by("judge", "model", maintain_order=True):
        runs, missing = own["runs"][0], own["missing_tasks"][0]
        alike = [*own.group_by("n", "sure", "possible").len().sort(pl.all()).rows(), (runs, 0, runs, missing)]
        rows += ({"model": model, "judge": judge} | row for row in _estimates(alike, runs))
    return rows


def _estimates(alike: Sequence[tuple[int, ...]], runs: int) -> Iterator[Row]:
    """`alike` has the repetitions of a task, its sure and its possible passes, and how many tasks are so.

    The estimators are the unbiased ones: the shares of all choices of k among a task's repetitions.
    """
    tasks = sum(times for *_, times in alike)
    for k in range(1, min(runs, _HIGHEST_K) + 1):
        row = dict.fromkeys(("pass_all", "pass_any", "pass_all_best", "pass_any_best"), 0.0)
        for n, sure, possible, times in alike:
            for case, passes in (("", sure), ("_best", possible)):
                row[f"pass_all{case}"] += times * (comb(passes, k) / comb(n, k))
                row[f"pass_any{case}"] += times * (1 - comb(n - passes, k) / comb(n, k))
        unknown = sum(times * (possible - sure) for _, sure, possible, times in alike)
        yield {name: total / tasks for name, total in row.items()} | {
            "k": k,
            "tasks": tasks,
            "unknown": unknown,
        }
