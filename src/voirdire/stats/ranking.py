"""The leaderboard. The task is the unit of sampling: answers to one task are not independent."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import polars as pl

from voirdire.row import Row
from voirdire.stats.completeness import Completeness
from voirdire.stats.differences import MOST_MODELS_COMPARED, Differences, differences
from voirdire.stats.intervals import half_width


def leaderboard(
    judge: str, scores: pl.DataFrame, complete: Completeness, min_coverage: float, lowest: float = 0
) -> tuple[list[Row], list[Row]]:
    """The rows of `leaderboard` and of `differences`, from one judge's rows of `task_scores`.

    `lowest` is the least that an answer can score, which penalties put below 0.
    """
    scores = complete.tasks.join(scores, on=["model", "task"], how="left").with_columns(
        worst_case=lowest + (pl.col("worst_case") - lowest) * pl.col("present"),
        best_case=1 - (1 - pl.col("best_case")) * pl.col("present"),
    )
    board = _board(scores.drop_nulls("asked"), complete.models, lowest)
    compared = board.drop_nulls("score").head(MOST_MODELS_COMPARED)
    found = differences(scores, compared, lowest)
    rows = board.drop("score_variance", "worst_case_variance").with_columns(judge=pl.lit(judge)).to_dicts()
    ranked = [row["score"] is not None and row["coverage"] >= min_coverage - 1e-12 for row in rows]
    order = _order(rows[: compared.height], ranked, found)
    _place(rows, [*order, *range(compared.height, len(rows))], ranked, found)
    for row in rows if lowest < 0 else ():  # as in HealthBench, only the mean over tasks is held at 0
        row |= {name: row[name] and max(row[name], 0.0) for name in ("score", "worst_case", "best_case")}
    return sorted(rows, key=lambda row: row["position"]), list(_pairs(rows, order, found))


def _board(scores: pl.DataFrame, models: pl.DataFrame, lowest: float) -> pl.DataFrame:
    """A row for each model, the highest score first. What it lacks is `lowest` at worst, and 1 at best."""
    board = (
        scores.group_by("model")
        .agg(
            pl.mean("score", "worst_case", "best_case"),
            score_variance=pl.var("score"),
            worst_case_variance=pl.var("worst_case"),
            tasks=pl.count("score"),
            answers=pl.sum("answers"),
            coverage=pl.sum("rated") / (pl.col("asked") / pl.col("present")).sum(),
            spread=(pl.col("spread") ** 2).mean().sqrt(),
        )
        .join(models, on="model")
        .sort(pl.col("score").round(12), "model", descending=[True, False], nulls_last=True)
    )
    half = half_width(board["score_variance"].to_numpy(), board["tasks"].cast(pl.Float64).to_numpy())
    score, has = pl.col("score"), pl.col("own_tasks") / (pl.col("own_tasks") + pl.col("missing_tasks"))
    return board.with_columns(
        ci_low=(score - pl.Series(half).fill_nan(None)).clip(0, 1),
        ci_high=(score + pl.Series(half).fill_nan(None)).clip(0, 1),
        coverage=pl.col("coverage") * has,
        # The score stands in these two only against rounding.
        worst_case=pl.min_horizontal(lowest + (pl.col("worst_case") - lowest) * has, score),
        best_case=pl.max_horizontal(1 - (1 - pl.col("best_case")) * has, score),
    ).drop("own_tasks")


def _order(rows: list[Row], ranked: list[bool], found: Differences) -> list[int]:
    """By score, but no model stands before one that is ahead of it.

    An unranked model's score may come from easy tasks. So it also follows each ranked one that does
    as well on the tasks that they share.
    """
    scores = np.array([row["score"] for row in rows]).round(12)
    is_ranked = np.array(ranked[: len(rows)], bool)
    matched = is_ranked[:, None] & ~is_ranked & found.paired & (found.mean > -1e-12)
    standing = np.minimum(scores, np.where(matched, scores[:, None] - 1e-13, 1).min(0, initial=1))
    waiting, order = np.ones(len(rows), bool), []
    for _ in rows:
        free = waiting & ~found.ahead[waiting].any(0)
        order.append(int(np.where(free, standing, -np.inf).argmax()))
        waiting[order[-1]] = False
    return order


def _place(rows: list[Row], order: list[int], ranked: list[bool], found: Differences) -> None:
    """Adds positions, ranks and their ranges. An unranked model takes a place from those it surely beats."""
    compared = len(found.holds)
    all_compared = compared == sum(row["score"] is not None for row in rows)
    above: set[int] = set()
    level: list[int] = []
    for position, model in enumerate(order, 1):
        row = rows[model]
        row |= {"position": position, "rank": None, "rank_best": None, "rank_worst": None}
        if not ranked[model]:
            continue
        beaten_by = set(np.flatnonzero(found.holds[:, model]).tolist()) if model < compared else set()
        parted = model < compared and found.ahead[level, model].any()
        if level and (parted or round(rows[level[0]]["score"], 12) != round(row["score"], 12)):
            above.update(level)
            level = []
        level.append(model)
        above |= beaten_by
        row["rank"] = len(above) + 1
        if all_compared:
            row["rank_best"] = len(beaten_by) + 1
            row["rank_worst"] = compared - int(found.holds[model].sum())


def _pairs(rows: list[Row], order: list[int], found: Differences) -> Iterator[Row]:
    """`model_a` is the one that stands higher."""
    for a, b in combinations(order, 2):
        mean, half = float(found.mean[a, b]), float(found.half[a, b])
        yield {
            "judge": rows[a]["judge"],
            "model_a": rows[a]["model"],
            "model_b": rows[b]["model"],
            "difference": mean,
            "ci_low": None if np.isnan(half) else max(-1.0, mean - half),
            "ci_high": None if np.isnan(half) else min(1.0, mean + half),
            "tasks": int(found.tasks[a, b]),
            "tie": not found.ahead[a, b],
            "paired": bool(found.paired[a, b]),
            "holds": bool(found.holds[a, b]),
        }
