"""The ranking by corrected scores. As on the leaderboard, its ties hold at 95 % for all pairs at once."""

from itertools import combinations

import numpy as np

from voirdire.results.corrected.estimates import ModelScore
from voirdire.row import Row
from voirdire.stats.differences import MOST_MODELS_COMPARED
from voirdire.stats.intervals import TAIL, normal


def rank_corrected(
    rows: list[Row], scores: dict[str, ModelScore], board: list[Row], pairs: list[Row]
) -> list[Row]:
    """Adds ranks to the models' `rows`, and returns the rows of `corrected_differences`.

    `board` and `pairs` are the panel's leaderboard and differences. A gap must exceed what the labels leave
    in doubt, what other tasks could change, and all that is missing or was left open.
    """
    standing = {row["model"]: row for row in board if row["score"] is not None}
    rows = [row for row in rows if row["model"] in scores and row["model"] in standing]
    if len(rows) < 2 or len(standing) > MOST_MODELS_COMPARED:
        return []
    rows.sort(key=lambda row: (-round(row["score"], 12), row["model"]))
    by_tasks = {frozenset((pair["model_a"], pair["model_b"])): _half(pair) for pair in pairs}
    z = normal(TAIL / (len(rows) * (len(rows) - 1) / 2))
    slack = {row["model"]: _slack(row, scores[row["model"]], standing[row["model"]]) for row in rows}
    found = []
    for a, b in combinations([row["model"] for row in rows], 2):
        one, two = scores[a], scores[b]
        variance = (
            one.variance + two.variance + ((one.shared - two.shared) ** 2).sum() + one.chance + two.chance
        )
        gap, half = one.score - two.score, np.hypot(z * np.sqrt(variance), by_tasks[frozenset((a, b))])
        low = float(max(gap - half - slack[a][0] - slack[b][1], -1))
        high = float(min(gap + half + slack[a][1] + slack[b][0], 1))
        found.append(
            {
                "model_a": a,
                "model_b": b,
                "difference": float(gap),
                "ci_low": low,
                "ci_high": high,
                "tie": low <= 0,
            }
        )
    _place([row for row in rows if standing[row["model"]]["rank"]], found, len(standing))
    return found


def _half(pair: Row) -> float:
    """Half of the judges' interval. One task gives none, and so tells no models apart."""
    if pair["ci_low"] is None:
        return 2.0
    return float(max(pair["ci_high"] - pair["difference"], pair["difference"] - pair["ci_low"]))


def _slack(row: Row, found: ModelScore, standing: Row) -> tuple[float, float]:
    """How far a score could fall and rise with what is missing, unrated or left open by the labellers."""
    return (
        standing["score"] - standing["worst_case"] + found.low - row["ci_low"],
        standing["best_case"] - standing["score"] + row["ci_high"] - found.high,
    )


def _place(ranked: list[Row], pairs: list[Row], models: int) -> None:
    """A model with no corrected score could stand anywhere. One with no rank only passes those it beats."""
    sure = [(pair["model_a"], pair["model_b"]) for pair in pairs if not pair["tie"]]
    for row in ranked:
        beaten_by = {a for a, b in sure if b == row["model"]}
        higher = {other["model"] for other in ranked if round(other["score"] - row["score"], 12) > 0}
        row["rank"], row["rank_best"] = len(higher | beaten_by) + 1, len(beaten_by) + 1
        row["rank_worst"] = models - sum(a == row["model"] for a, _ in sure)
