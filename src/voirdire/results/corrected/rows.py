"""The table `corrected`: the score that the labellers would have given, or why there is none."""

import polars as pl

from voirdire.results.corrected.estimates import (
    CELL,
    IS_JUDGED,
    ModelScore,
    by_model,
    corrected_score,
    drawn_labels,
    lowest_of,
    pooled_scores,
    unpooled,
    worst_case,
)
from voirdire.row import Row
from voirdire.stats.correction import LEAST_LABELS, Corrected
from voirdire.stats.pooling import LEAST_TO_POOL
from voirdire.store.duck import Db
from voirdire.wording import counted

_MOST_UNREACHED = 0.05


def corrected_rows(db: Db, answers: pl.DataFrame) -> tuple[list[Row], dict[str, ModelScore]]:
    """The row for all answers comes first."""
    if not answers["labelled"].count():
        return [], {}
    models = by_model(answers)
    in_all, known_in_all = drawn_labels(answers), _known(answers)
    pooled = pooled_scores(db, answers) if len(models) > 1 and in_all >= LEAST_TO_POOL else {}
    rows = [_plain_row("all", answers) | (_lack(answers, LEAST_LABELS - in_all) or _figures(answers))]
    scores = {}
    for model, own in models:
        row, borrowed = _plain_row(model, own), pooled.get(model)
        more = 0 if borrowed else LEAST_LABELS - row["labels"]
        if more > 0 and len(models) > 1 and in_all < LEAST_TO_POOL:
            more = LEAST_TO_POOL - in_all  # one draw from all models gives each of them a score
        if lack := _lack(own, more):
            row |= lack
        elif borrowed and row["labels"] < LEAST_TO_POOL:
            row |= _pooled_figures(own, borrowed, known_in_all)
            scores[model] = borrowed
        else:
            row |= _figures(own)
            scores[model] = unpooled(corrected_score(own), borrowed)
        rows.append(row)
    return rows, scores


def _plain_row(model: str, answers: pl.DataFrame) -> Row:
    raw = answers.group_by(CELL).agg(pl.mean("raw")).select(pl.mean("raw").clip(0)).item()
    unknown = dict.fromkeys(("score", "ci_low", "ci_high", "trust", "reason"))
    return {"model": model, "labels": drawn_labels(answers), "raw": raw} | unknown


def _lack(answers: pl.DataFrame, more: int) -> Row:
    """Why these answers get no corrected score, if they get none. `more` labels are needed."""
    judged, labels = answers.filter(IS_JUDGED), drawn_labels(answers)
    if not judged.height:
        return {"reason": "no judge was asked about any of the answers"}
    if more > 0 and not labels and judged["labelled"].count():
        why = "the imported labels have no weights, and may have been picked for being hard"
        return {"reason": f"{why}. If they are a random sample, set `sampling: uniform`"}
    if more > 0:
        return {"reason": f"it needs {counted(more, 'more labelled answer')}", "labels_needed": more}
    if (unreached := 1 - float(judged["reached"].sum()) / judged.height) > _MOST_UNREACHED:
        # As densely as the other answers are labelled.
        more = min(max(round(labels * unreached / max(1 - unreached, 0.5)), 5), 100)
        reason = f"{unreached:.0%} of the answers were in no draw that has labels"
        return {"reason": reason, "labels_needed": more}
    return {}


def _left_open(answers: pl.DataFrame) -> int:
    return int(answers.filter(IS_JUDGED)["left_open"].sum())


def _known(answers: pl.DataFrame) -> float:
    """The share of the drawn answers that the labellers did not leave open."""
    open_ = _left_open(answers)
    return 1 - open_ / (drawn_labels(answers) + open_) if open_ else 1.0


def _if_open_fail(answers: pl.DataFrame, score: float, known: float) -> float:
    """As on the leaderboard, only the mean is held at 0."""
    return max(float(score * known + lowest_of(answers) * (1 - known)), 0.0)


def _allowing_for_open(answers: pl.DataFrame, found: Corrected | ModelScore, known: float) -> Row:
    """What the labellers left open could be anything."""
    return {
        "score": float(found.score),
        "ci_low": _if_open_fail(answers, found.low, known),
        "ci_high": float(1 - (1 - found.high) * known),
        "left_open": _left_open(answers),
    }


def _figures(answers: pl.DataFrame) -> Row:
    found, known = corrected_score(answers), _known(answers)
    worst = _if_open_fail(answers, min(found.score, worst_case(answers)), known)
    own = {"worst_case": worst, "trust": found.trust, "pooled": False}
    return _allowing_for_open(answers, found, known) | own


def _pooled_figures(answers: pl.DataFrame, found: ModelScore, known_in_all: float) -> Row:
    """Gates go by `worst_case`, and no model passes one on the labels of others."""
    row = _allowing_for_open(answers, found, min(_known(answers), known_in_all)) | {"pooled": True}
    if drawn_labels(answers) >= LEAST_LABELS:
        row["worst_case"] = min(row["score"], _figures(answers)["worst_case"])
    return row
