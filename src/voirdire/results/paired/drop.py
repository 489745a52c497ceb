"""How far a model may have fallen since a baseline. Nothing that is missing or unrated can lessen that."""

import math
from dataclasses import dataclass

import polars as pl

from voirdire.results.paired.pairing import SAME, Gaps, by_task, skips_more


@dataclass(frozen=True)
class Drop:
    fall: float
    """The larger of the fall on the shared tasks and the worst case on all the baseline's answers."""
    is_worst_case: bool
    tasks: pl.DataFrame
    """Those that both sides have a score on, from `by_task`."""
    gaps: Gaps


def drop_of(answers: pl.DataFrame, lowest: float) -> Drop:
    """`answers` are one model's from a Pairing, with the baseline as A, in which some have a score."""
    then, now = pl.col("score_a"), pl.col("worst_b").fill_null(lowest)
    now = pl.when(skips_more("b", "a")).then(lowest).otherwise(now)
    # What was unrated or skipped then may have been as good as it is now, so it yields no gain.
    ceiling = pl.when(skips_more("a", "b")).then(1.0).otherwise(pl.max_horizontal("best_a", then))
    fall = now.clip(then, ceiling) - now
    # An answer that is as partly rated as it was then has not moved.
    same = (now - pl.col("worst_a")).abs() + (pl.col("score_b") - then).abs() < SAME
    falls = answers.drop_nulls("score_a").select("task", fall=pl.when(same).then(0.0).otherwise(fall))
    worst = falls.group_by("task").mean()["fall"].to_numpy().mean()
    tasks = by_task(answers)
    seen = -tasks["difference"].to_numpy().mean() if tasks.height else -math.inf
    return Drop(round(float(max(worst, seen)), 12) + 0.0, bool(worst > seen + SAME), tasks, Gaps.of(answers))
