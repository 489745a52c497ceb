"""Wins, ties and losses with their win rate, and the win rate that the labellers would have given."""

import math
from collections.abc import Sequence

import polars as pl

from voirdire.row import Row
from voirdire.stats.correction import LEAST_LABELS, corrected_mean
from voirdire.stats.win_rates import win_rates

_MOST_UNREACHED = 0.05
_IS_DRAWN = pl.col("label").is_not_null() & pl.col("weight").is_not_null()
_SCORE = pl.col("score")


def from_both_sides(battles: pl.DataFrame) -> pl.DataFrame:
    """Each battle twice, so that each of its models is `model_a` once."""
    turned = battles.with_columns(
        score=1 - _SCORE,
        label=1 - pl.col("label"),
        model_a="model_b",
        model_b="model_a",
        length_a="length_b",
        length_b="length_a",
        shown_first=1 - pl.col("shown_second"),
        shown_second=1 - pl.col("shown_first"),
    )
    return pl.concat([battles, turned.select(battles.columns)])


def records(battles: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """A row for each group, as its `model_a` fared. None of these battles is a forfeit."""
    rated, longer = _SCORE.is_not_null(), (pl.col("length_a") - pl.col("length_b")).sign()
    counts = battles.group_by(by).agg(
        pl.mean("shown_first", "shown_second"),
        battles=_SCORE.count(),
        wins=(_SCORE > 0.5).sum(),
        ties=(_SCORE == 0.5).sum(),
        losses=(_SCORE < 0.5).sum(),
        unrated=_SCORE.null_count(),
        labels=_IS_DRAWN.sum(),
        identical=pl.col("identical").filter(rated).mean(),
        longer=(longer > 0).filter(rated).mean(),
        longer_wins=(0.5 + longer * (_SCORE - 0.5)).filter(longer != 0).mean(),
    )
    return counts.join(win_rates(battles, by), on=by, how="left")


def corrections(battles: pl.DataFrame, by: Sequence[str]) -> dict[tuple[object, ...], pl.DataFrame]:
    """The battles of each group whose labels are enough to correct its win rate."""
    enough = (_IS_DRAWN.sum() >= LEAST_LABELS) & (pl.mean("reached") >= 1 - _MOST_UNREACHED)
    return battles.filter(enough.over(by)).partition_by(by, as_dict=True)


def corrected(battles: pl.DataFrame | None, record: Row) -> Row:
    """Its interval holds the doubt that the labels leave, and that of the choice of tasks.

    A battle that the panel did not rate is predicted to be a tie, and corrected like any.
    """
    if battles is None or record["win_rate_low"] is None:
        return {}
    battles = battles.with_columns(_SCORE.fill_null(0.5))
    drawn = battles.filter(_IS_DRAWN)
    labels, said, weights = (drawn[name].to_numpy() for name in ("label", "score", "weight"))
    unlabelled = (drawn.height < battles.height) / battles.height
    found = corrected_mean(labels, said, weights, battles["score"].to_numpy().mean(), heaviest=unlabelled)
    tasks = (record["win_rate_high"] - record["win_rate_low"]) / 2
    if (by_labels := _half_width(drawn)) is not None:
        tasks = max(tasks, by_labels * math.sqrt(drawn["task"].n_unique() / battles["task"].n_unique()))
    half = math.hypot(max(found.score - found.low, found.high - found.score), tasks)
    # What the labellers left open could be anything.
    known = drawn.height / (drawn.height + int(battles["left_open"].sum()))
    return {
        "corrected": found.score,
        "corrected_worst": found.score * known,
        "corrected_low": max(found.score - half, 0) * known,
        "corrected_high": 1 - max(1 - found.score - half, 0) * known,
    }


def _half_width(drawn: pl.DataFrame) -> float | None:
    """Of the labels' own win rate. They may vary more than the verdicts of a judge that mostly ties."""
    row = win_rates(drawn.select("task", score="label", group=0), ["group"]).row(0, named=True)
    return None if row["win_rate_low"] is None else (row["win_rate_high"] - row["win_rate_low"]) / 2
