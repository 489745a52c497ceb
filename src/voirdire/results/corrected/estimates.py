"""Corrected scores from the view `predictions`: by some answers' own labels, or pooled over the models.

As on the leaderboard, each task counts the same, however many answers it has.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from voirdire.stats.completeness import Completeness
from voirdire.stats.correction import Corrected, corrected_mean
from voirdire.stats.intervals import Floats, Z
from voirdire.stats.pooling import pooled_means
from voirdire.store.duck import Db, first_cell, frame, script

CELL = "model", "task"
IS_JUDGED = ~pl.col("lost") & ~pl.col("exact")
_IS_DRAWN = pl.col("labelled").is_not_null() & pl.col("weight").is_not_null()


@dataclass(frozen=True)
class ModelScore:
    """A model's corrected score, with what it takes to compare it with another's."""

    score: float
    low: float
    high: float
    variance: float
    """Of the error that is the model's own."""
    shared: Floats
    """Its part in each of the errors that all pooled scores share."""
    chance: float
    """The variance that the judges' errors on other answers would add."""


def predictions(db: Db, complete: Completeness) -> pl.DataFrame:
    """The view of that name, with each task's `present`, each model's `missing_tasks`, and `lowest`."""
    answers = frame(db, "FROM predictions").join(complete.tasks, on=CELL, maintain_order="left")
    answers = answers.with_columns(lowest=float(first_cell(db, script("lowest"))))
    return answers.join(complete.models, on="model", maintain_order="left")


def by_model(answers: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    return [
        (str(model), own) for (model,), own in answers.sort("model").group_by("model", maintain_order=True)
    ]


def drawn_labels(answers: pl.DataFrame) -> int:
    return answers.filter(IS_JUDGED, _IS_DRAWN).height


def corrected_score(answers: pl.DataFrame) -> Corrected:
    """By these answers' own labels. It is over the answers that there are, as the leaderboard's score is."""
    found = _estimate(_with_parts(answers))
    return Corrected(max(found.score, 0.0), max(found.low, 0.0), max(found.high, 0.0), found.trust)


def _with_parts(answers: pl.DataFrame) -> pl.DataFrame:
    return answers.filter(~pl.col("lost")).with_columns(part=1 / pl.len().over(CELL))


def worst_case(answers: pl.DataFrame) -> float:
    """With every answer that failed or is missing at the least it could score. Penalties put that below 0."""
    answers = answers.with_columns(part=pl.col("present") / pl.len().over(CELL))
    there, lost = answers.filter(~pl.col("lost")), answers.filter("lost")
    tasks = answers.n_unique(CELL) + int(answers.unique("model")["missing_tasks"].sum())
    missing = (tasks - float(answers["part"].sum())) * lowest_of(answers)
    failed = float((lost["part"] * lost["worst"]).sum())
    return (_estimate(there).score * float(there["part"].sum()) + failed + missing) / tasks


def lowest_of(answers: pl.DataFrame) -> float:
    return float(answers["lowest"][0])


def _estimate(answers: pl.DataFrame) -> Corrected:
    """The mean in which each answer counts by its `part`."""
    answers = answers.with_columns(pl.col("part") / pl.sum("part"))
    # Answers that Python alone scores need no correction, and enter at the end.
    exact = float(answers.filter("exact").select(pl.col("part").dot("raw")).item() or 0)
    answers = answers.filter(~pl.col("exact"))
    judged = float(answers["part"].sum())
    heaviest = float(answers.filter(~_IS_DRAWN)["part"].to_numpy().max(initial=0)) / judged

    def by(column: str) -> Corrected:
        # An answer that the panel could not score is predicted to be average, and corrected like any.
        filled = answers.with_columns(pl.col(column).fill_null(pl.mean(column)).fill_null(0.5))
        drawn, mean = filled.filter(_IS_DRAWN), filled.select(pl.col("part").dot(column)).item() / judged
        labels, said, weights, parts = (drawn[n].to_numpy() for n in ("labelled", column, "weight", "part"))
        return corrected_mean(labels, said, weights, mean, parts, heaviest, lowest_of(answers))

    # A panel that matches every label has nothing to gain from its calibration.
    matches = answers.filter(_IS_DRAWN).select((pl.col("raw").eq_missing(pl.col("labelled"))).all()).item()
    found = by("raw" if matches else "predicted")
    score, low, high = (value * judged + exact for value in (found.score, found.low, found.high))
    return Corrected(score, low, high, found.trust)


def pooled_scores(db: Db, answers: pl.DataFrame) -> dict[str, ModelScore]:
    """For each model of which the panel scored a judged answer."""
    answers = _with_parts(answers).with_columns(pl.col("part") / pl.sum("part").over("model"))
    exact = dict(answers.filter("exact").group_by("model").agg(pl.col("part").dot("raw")).rows())
    answers = answers.filter(~pl.col("exact")).filter(pl.count("raw").over("model") > 0)
    if not drawn_labels(answers):
        return {}
    query = "SELECT sample_id, 'by ' || judge AS judge, score FROM answer_scores WHERE judge NOT IN ?"
    judges = frame(db, query, [["panel", "check"]]).pivot("judge", index="sample_id", sort_columns=True)
    panel = pl.col("raw").fill_null(pl.mean("raw").over("model"))
    said = answers.join(judges, on="sample_id", how="left", maintain_order="left").select(
        panel, pl.col("predicted", *judges.columns[1:]).fill_null(panel)
    )
    groups, parts = answers["model"].rank("dense").to_numpy().astype(int) - 1, answers["part"].to_numpy()
    labels = answers.select(pl.when(_IS_DRAWN).then("labelled")).to_series().to_numpy()
    found = pooled_means(groups, said.to_numpy(), labels, answers["weight"].to_numpy(), parts)
    judged, squares = np.bincount(groups, parts), np.bincount(groups, parts**2)
    return {
        model: ModelScore(
            score=found.score[n] * judged[n] + exact.get(model, 0),
            low=found.low[n] * judged[n] + exact.get(model, 0),
            high=found.high[n] * judged[n] + exact.get(model, 0),
            variance=found.own[n] * judged[n] ** 2,
            shared=found.shared[n] * judged[n],
            chance=found.noise[n] * squares[n],
        )
        for n, model in enumerate(answers["model"].unique().sort())
    }


def unpooled(found: Corrected, pooled: ModelScore | None) -> ModelScore:
    variance = (max(found.score - found.low, found.high - found.score) / Z) ** 2
    return ModelScore(
        found.score, found.low, found.high, variance, np.zeros(1), pooled.chance if pooled else 0
    )
