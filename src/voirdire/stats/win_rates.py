"""Win rates, with a tie as half a win. The task is the unit of sampling."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from voirdire.stats.bradley_terry import IMAGINARY_TIES
from voirdire.stats.intervals import student


def win_rates(battles: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """From the columns task and score: each group's `win_rate`, with a clustered Wilson interval."""
    won, played = pl.col("won"), pl.col("played")
    rate = won.sum() / played.sum()
    groups = (
        battles.drop_nulls("score")
        .group_by(*by, "task")
        .agg(won=pl.sum("score"), played=pl.len())
        .group_by(by)
        .agg(win_rate=rate, n=played.sum(), tasks=pl.len(), squares=((won - rate * played) ** 2).sum())
    )
    share, n, tasks, squares = (groups[x].cast(pl.Float64).to_numpy() for x in groups.columns[-4:])
    freedom = np.where(tasks > 1, tasks - 1, np.nan)
    # As in the ratings, an imaginary tie stands for what tasks that all agree may have missed.
    smoothed = (share * n + IMAGINARY_TIES / 2) / (n + IMAGINARY_TIES)
    variance = (squares + IMAGINARY_TIES / 2 * n / tasks) * tasks / freedom / (n + IMAGINARY_TIES) ** 2
    pull = student(freedom) ** 2 * variance / (smoothed * (1 - smoothed))
    middle, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (((middle + side * half) / (1 + pull)).clip(0, 1) for side in (-1, 1))
    return groups.drop("n", "squares").with_columns(
        win_rate_low=pl.Series(np.minimum(low, share)).fill_nan(None),
        win_rate_high=pl.Series(np.maximum(high, share)).fill_nan(None),
    )
