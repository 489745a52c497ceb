"""Alerts on models whose order the labels reverse."""

import math
from collections.abc import Iterator

import polars as pl

from voirdire.results.alerts.alert import Alert
from voirdire.results.corrected.estimates import by_model, corrected_score, drawn_labels
from voirdire.row import Row
from voirdire.stats.correction import Corrected
from voirdire.stats.intervals import TAIL, Z, normal

REVERSED = "order_reversed"
_LEAST_LABELS = 10


def alerts(answers: pl.DataFrame, pairs: list[Row], corrected: list[Row], gaps: list[Row]) -> Iterator[Alert]:
    """For the first model, and for any other that the judges put clearly ahead.

    `pairs` are the panel's differences, and `gaps` the corrected ones, which decide where both models have
    a corrected score. Labels that correct no score can still cast this doubt.
    """
    sound = {row["model"]: row["score"] for row in corrected[1:] if row["score"] is not None}
    found = {model: score for model, own in by_model(answers) if (score := _by_labels(own))}
    scores = {model: each.score for model, each in found.items()} | sound
    ahead = {(gap["model_a"], gap["model_b"]) for gap in gaps if not gap["tie"]}
    raw = {row["model"]: row["raw"] for row in corrected[1:]}
    first = pairs[0]["model_a"] if pairs else None
    below: dict[str, list[str]] = {}
    for pair in pairs:
        a, b = pair["model_a"], pair["model_b"]
        if a in scores and b in scores and (a == first or not pair["tie"]) and raw[a] > raw[b] - 1e-9:
            below.setdefault(a, []).append(b)

    def is_above(b: str, a: str) -> bool:
        if a in sound and b in sound:
            return (b, a) in ahead
        tests = len(below[a]) if a == first else sum(map(len, below.values()))
        measured = a in found and b in found and scores[b] > scores[a]
        return measured and _surely_above(found[b], found[a], TAIL / tests)

    for a, others in below.items():
        if not (above := [b for b in others if is_above(b, a)]):
            continue
        b = max(above, key=lambda model: scores[model])
        differ = "reverse the order" if raw[a] > raw[b] + 1e-9 else "break the judges' tie"
        message = (
            f"The labels {differ}: they put {b} ({scores[b]:.2f}) above {a} "
            f"({scores[a]:.2f}), where the judges give {a} {raw[a]:.2f} and {b} {raw[b]:.2f}."
        )
        doubt = "" if a in sound and b in sound else " That takes the labelled answers to be typical of all."
        yield Alert(REVERSED, message + doubt, model=a)


def _by_labels(answers: pl.DataFrame) -> Corrected | None:
    if drawn_labels(answers) < _LEAST_LABELS:
        answers = answers.with_columns(weight=pl.len() / pl.count("labelled").clip(1))
    return corrected_score(answers) if drawn_labels(answers) >= _LEAST_LABELS else None


def _surely_above(one: Corrected, other: Corrected, tail: float) -> bool:
    error = math.hypot(one.score - one.low, other.high - other.score) / Z
    return one.score - other.score > normal(tail) * error + 1e-9
