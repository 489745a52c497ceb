"""What the humans would have given: prediction-powered inference with power tuning.

The panel's scores on all answers are corrected by their error on the labelled ones. The labels are
weighted by their inclusion probabilities, and the interval is for these very answers. As on the
leaderboard, each task counts the same, however many answers it has.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from voirdire.stats.intervals import Floats, student

LEAST_LABELS = 20
_MOST_UNREACHED = 0.05
_CELL = "model", "task"


@dataclass(frozen=True)
class Corrected:
    """A mean corrected by labels, with its interval."""

    score: float
    low: float
    high: float
    trust: float
    """Lambda: 0 ignores the panel, 1 takes its scores at face value."""


def corrected_mean(
    labels: Floats,
    predicted: Floats,
    weights: Floats,
    mean_predicted: float,
    parts: Floats | float = 1.0,
    heaviest: float = 0.0,
) -> Corrected:
    """`predicted` is for the labelled answers, and `mean_predicted` is over all of them.

    `parts` is what each labelled answer counts for in the mean, and `heaviest` the largest share of
    the mean that one unlabelled answer has.
    """
    share = weights * parts / (weights * parts).sum()
    y, f = labels - share @ labels, predicted - share @ predicted
    leverage = share**2 * np.clip(1 - 1 / weights, 0, 1)
    spread = leverage @ f**2
    trust = float(np.clip(leverage @ (y * f) / spread, 0, 1)) if spread > 1e-15 else 0.0
    score = float(share @ labels + trust * (mean_predicted - share @ predicted))
    n = max(3.0, 1 / float(share @ share))
    # One imaginary error of a whole point: a few labels can miss the panel's rare mistakes.
    unseen = max(float(share @ leverage), heaviest**2)
    half = float(student(n - 2)) * math.sqrt(leverage @ (y - trust * f) ** 2 * n / (n - 2) + unseen)
    low, middle, high = np.clip([score - half, score, score + half], 0, 1).tolist()
    return Corrected(middle, low, high, trust)


def corrected_rows(answers: pl.DataFrame) -> list[dict[str, Any]]:
    """`answers` is the view `predictions`, with each task's `present` and each model's `missing_tasks`."""
    if not answers["labelled"].count():
        return []
    return [{"model": model} | _row(part, model) for model, part in [("all", answers), *by_model(answers)]]


def by_model(answers: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    return [
        (str(model), own) for (model,), own in answers.sort("model").group_by("model", maintain_order=True)
    ]


def drawn_labels(answers: pl.DataFrame) -> int:
    return answers.filter(~pl.col("lost"), ~pl.col("exact")).drop_nulls(["labelled", "weight"]).height


def corrected_score(answers: pl.DataFrame) -> Corrected:
    """Over the answers that there are, as the leaderboard's score is."""
    return _estimate(answers.filter(~pl.col("lost")).with_columns(part=1 / pl.len().over(_CELL)))


def _worst_case(answers: pl.DataFrame) -> float:
    """With every answer that failed or is missing at 0."""
    there = answers.with_columns(part=pl.col("present") / pl.len().over(_CELL)).filter(~pl.col("lost"))
    tasks = answers.n_unique(_CELL) + int(answers.unique("model")["missing_tasks"].sum())
    return _estimate(there).score * float(there["part"].sum()) / tasks


def _estimate(answers: pl.DataFrame) -> Corrected:
    """The mean in which each answer counts by its `part`."""
    answers = answers.with_columns(pl.col("part") / pl.sum("part"))
    # Answers that Python alone scores need no correction, and enter at the end.
    exact = float(answers.filter("exact").select(pl.col("part").dot("raw")).item() or 0)
    answers = answers.filter(~pl.col("exact"))
    judged = float(answers["part"].sum())
    is_drawn = pl.col("labelled").is_not_null() & pl.col("weight").is_not_null()
    heaviest = float(answers.filter(~is_drawn)["part"].to_numpy().max(initial=0)) / judged

    def by(column: str) -> Corrected:
        # An answer that the panel could not score is predicted to be average, and corrected like any.
        filled = answers.with_columns(pl.col(column).fill_null(pl.mean(column)).fill_null(0.5))
        drawn, mean = filled.filter(is_drawn), filled.select(pl.col("part").dot(column)).item() / judged
        labels, said, weights, parts = (drawn[n].to_numpy() for n in ("labelled", column, "weight", "part"))
        return corrected_mean(labels, said, weights, mean, parts, heaviest)

    # A panel that matches every label has nothing to gain from its calibration.
    matches = answers.filter(is_drawn).select((pl.col("raw").eq_missing(pl.col("labelled"))).all()).item()
    found = by("raw" if matches else "predicted")
    score, low, high = (value * judged + exact for value in (found.score, found.low, found.high))
    return Corrected(score, low, high, found.trust)


def _row(answers: pl.DataFrame, model: str) -> dict[str, Any]:
    raw = answers.group_by(_CELL).agg(pl.mean("raw"))["raw"].mean()
    labels = drawn_labels(answers)
    row = {"labels": labels, "raw": raw, "score": None, "ci_low": None, "ci_high": None, "trust": None}
    judged = answers.filter(~pl.col("lost"), ~pl.col("exact"))
    unreached = 1 - judged["reached"].sum() / max(judged.height, 1)
    draw = "voirdire gold draw" + ("" if model in ("all", "unknown") else f" --models {model}")
    if not labels and judged["labelled"].count():
        why = "the imported labels have no weights, and may have been picked for being hard"
        return row | {"reason": f"{why}. If they are a random sample, set `sampling: uniform`"}
    if labels < LEAST_LABELS:
        more = LEAST_LABELS - labels
        return row | {
            "reason": f"needs {more} more labelled answers. Once all drawn ones are done: {draw} -n {more}"
        }
    if unreached > _MOST_UNREACHED:
        return row | {"reason": f"{unreached:.0%} of the answers were in no draw. Draw again: {draw}"}
    found = corrected_score(answers)
    # What the labellers left open could be anything.
    open_ = int(judged["left_open"].sum())
    known = labels / (labels + open_)
    return row | {
        "score": found.score,
        "ci_low": found.low * known,
        "ci_high": 1 - (1 - found.high) * known,
        "worst_case": min(found.score, _worst_case(answers)) * known,
        "trust": found.trust,
        "left_open": open_,
        "reason": None,
    }
