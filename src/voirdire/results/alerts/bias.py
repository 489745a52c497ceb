"""A judge that favours its own family, or long answers: the table `self_preference`, and the alerts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from voirdire.results.alerts.alert import LEAST_ITEMS, SURE, Alert
from voirdire.row import Row
from voirdire.settings.project import Project
from voirdire.stats.intervals import Floats, Ints, Z, named
from voirdire.store.duck import Db, first_cell, frame, select

_OWN_FAMILY, _LONG = 0.08, 0.15
_LEAST_FOR_A_FIGURE = 5
PEERS = {"judges": "the other judges", "labels": "the labels"}
_BESIDE = {
    "judges": """
        SELECT s, avg(score) FILTER (j = $me) AS own,
               avg(score) FILTER (family <> (SELECT family FROM judges WHERE position = $me)) AS peers
        FROM votes JOIN judges ON position = j WHERE judge <> 'check' AND NOT escalated GROUP BY s""",
    "labels": """
        SELECT s, avg(v.score) AS own, avg(c.score) AS peers FROM votes v JOIN consensus c USING (s, r)
        WHERE j = $me AND v.score IS NOT NULL AND NOT escalated GROUP BY s""",
}
"""A judge's peers are the judges of other families or, where there are none, the labellers."""


@dataclass(frozen=True)
class _Gain:
    """What being marked adds to a judge's score."""

    size: float
    error: float
    is_alarming: bool


def biases(db: Db, project: Project) -> tuple[list[Row], list[Alert]]:
    rows, alerts = [], []
    judges = select(db, "SELECT judge, family, position FROM judges WHERE judge <> 'check' AND rated > 0")
    against = "judges" if len({judge["family"] for judge in judges}) > 1 else "labels"
    alike = f"{PEERS[against]} score alike"
    for name, family, seen in _beside_peers(db, project, judges, against):
        own = (seen["family"] == family).to_numpy()
        if gain := _gain(seen, own * 1.0, _OWN_FAMILY):
            estimate = gain.size, gain.size - Z * gain.error, gain.size + Z * gain.error
            about = {"judge": name, "family": family, "answers": int(own.sum()), "alert": gain.is_alarming}
            rows.append(about | {"against": against} | named("gain", estimate))
        if gain and gain.is_alarming:
            message = (
                f"{name} scores its own family, {family}, {gain.size:.2f} higher than other answers that "
                f"{alike}."
            )
            alerts.append(Alert("self_preference", message, name))
        longer = seen.select(pl.col("length").fill_null(0).rank() > pl.len() / 2).to_series()
        if (gain := _gain(seen, longer.to_numpy() * 1.0, _LONG)) and gain.is_alarming:
            message = (
                f"{name} scores the longer half of the answers {gain.size:.2f} higher than short ones that "
                f"{alike}."
            )
            alerts.append(Alert("length_bias", message, name))
    return rows, alerts


def _beside_peers(
    db: Db, project: Project, judges: list[Row], against: str
) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """Each judge and its family, with its score on each answer and that of its peers."""
    if against == "labels" and not first_cell(db, "SELECT count(*) FROM consensus"):
        return
    query = "SELECT _row::INTEGER AS s, model, strlen(answer) AS length FROM samples"
    answers = frame(db, f"{query} ANTI JOIN pairs USING (sample_id)")
    if not answers.height:
        return
    families = {model: project.family_of_model(model) or "" for model in answers["model"].unique()}
    answers = answers.with_columns(family=pl.col("model").replace_strict(families))
    for judge in judges:
        seen = frame(db, _BESIDE[against], {"me": judge["position"]})
        yield judge["judge"], judge["family"], seen.drop_nulls().join(answers, on="s")


def _gain(seen: pl.DataFrame, marked: Floats, least: float) -> _Gain | None:
    """The smaller of two measures: holding the peers' score fixed, and as a plain excess over it.

    The first alone blames a judge for its peers' noise, and the second for its own. An alert needs both
    to be surely `least` or more.
    """
    fewest = min(marked.sum(), len(marked) - marked.sum())
    if fewest < _LEAST_FOR_A_FIGURE:
        return None
    own, peers = seen["own"].to_numpy(), seen["peers"].to_numpy()
    held = _effect(own, marked, (peers * 10).round().astype(int))
    plain = _effect(own - peers, marked, np.zeros(len(own), int))
    is_sure = all(gain > least and gain > SURE * error for gain, error in (held, plain))
    size, error = min((held, plain), key=lambda effect: (math.isinf(effect[1]), abs(effect[0])))
    return _Gain(size, max(error, 1 / float(fewest)), bool(is_sure and fewest >= LEAST_ITEMS))


def _effect(values: Floats, marked: Floats, strata: Ints) -> tuple[float, float]:
    """The slope within strata, and its robust standard error."""
    sizes = np.maximum(np.bincount(strata), 1)
    y, x = (column - (np.bincount(strata, column) / sizes)[strata] for column in (values, marked))
    if x @ x < 1:
        return 0.0, math.inf
    slope = x @ y / (x @ x)
    return float(slope), math.sqrt(((x * (y - slope * x)) ** 2).sum()) / float(x @ x)
