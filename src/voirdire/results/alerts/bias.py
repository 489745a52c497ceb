"""Alerts on a judge that favours its own family, or long answers."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from voirdire.results.alerts.alert import LEAST_ITEMS, SURE, Alert
from voirdire.settings.project import Project
from voirdire.stats.intervals import Floats, Ints
from voirdire.store.duck import Db, frame, select

_OWN_FAMILY, _LONG = 0.08, 0.15


def alerts(db: Db, project: Project) -> Iterator[Alert]:
    judges = select(db, "SELECT judge, family, position FROM judges WHERE judge <> 'check' AND rated > 0")
    if len({judge["family"] for judge in judges}) < 2:
        return
    answers = frame(db, "SELECT _row::INTEGER AS s, model, strlen(answer) AS length FROM samples")
    families = {model: project.family_of_model(model) or "" for model in answers["model"].unique()}
    answers = answers.with_columns(family=pl.col("model").replace_strict(families))
    for judge in judges:
        name, family = judge["judge"], judge["family"]
        seen = (
            frame(
                db,
                """SELECT s, avg(score) FILTER (j = $me) AS own, avg(score)
                       FILTER (family <> $family) AS peers
               FROM votes JOIN judges ON position = j WHERE judge <> 'check' AND NOT escalated GROUP BY s""",
                {"me": judge["position"], "family": family},
            )
            .drop_nulls()
            .join(answers, on="s")
        )
        if gain := _sure_gain(seen, (seen["family"] == family).to_numpy() * 1.0, _OWN_FAMILY):
            message = (
                f"{name} scores its own family, {family}, {gain:.2f} higher than other answers that "
                "the other judges score alike."
            )
            yield Alert("self_preference", message, name)
        longer = seen.select(pl.col("length").fill_null(0).rank() > pl.len() / 2).to_series()
        if gain := _sure_gain(seen, longer.to_numpy() * 1.0, _LONG):
            message = (
                f"{name} scores the longer half of the answers {gain:.2f} higher than short ones that "
                "the other judges score alike."
            )
            yield Alert("length_bias", message, name)


def _sure_gain(seen: pl.DataFrame, marked: Floats, least: float) -> float | None:
    """What being marked adds to a judge's score, if that is surely `least` or more.

    It must show both ways: holding the peers' score fixed, and as a plain excess over it. The first
    alone blames a judge for its peers' noise, and the second for its own.
    """
    if min(marked.sum(), len(marked) - marked.sum()) < LEAST_ITEMS:
        return None
    own, peers = seen["own"].to_numpy(), seen["peers"].to_numpy()
    held = _effect(own, marked, (peers * 10).round().astype(int))
    plain = _effect(own - peers, marked, np.zeros(len(own), int))
    return held[0] if all(gain > least and gain > SURE * error for gain, error in (held, plain)) else None


def _effect(values: Floats, marked: Floats, strata: Ints) -> tuple[float, float]:
    """The slope within strata, and its robust standard error."""
    sizes = np.maximum(np.bincount(strata), 1)
    y, x = (column - (np.bincount(strata, column) / sizes)[strata] for column in (values, marked))
    if x @ x < 1:
        return 0.0, math.inf
    slope = x @ y / (x @ x)
    return float(slope), math.sqrt(((x * (y - slope * x)) ** 2).sum()) / float(x @ x)
