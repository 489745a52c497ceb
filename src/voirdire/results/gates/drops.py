"""The gate `max_drop`: on each model's score, and on its win rate against a baseline model."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from voirdire.errors import InputError, listed
from voirdire.results.conclusions.comparison import about_drop, not_comparable
from voirdire.results.gates.rows import figure, gate_row, with_doubt
from voirdire.results.paired.drop import drop_of
from voirdire.results.paired.pairing import Pairing, Side
from voirdire.results.paired.yardstick import Changes
from voirdire.row import Row
from voirdire.rubric.criterion import EVERYONE
from voirdire.settings.gates import Gate
from voirdire.store.duck import Db, first_cell, script, select
from voirdire.store.results import Results

_PAIRWISE = f"""
    SELECT criterion, bool_and(coalesce(against, '{EVERYONE}') <> '{EVERYONE}') AS has_baseline
    FROM battles JOIN pairs USING (sample_id)
    SEMI JOIN (FROM criteria WHERE weight > 0 OR must_pass) USING (criterion) GROUP BY 1 ORDER BY 1"""
_CURE = "Set `min_win_rate`, or name a model under `against`."


def _pairwise(db: Db, has_baseline: bool) -> list[str]:
    """Without a baseline model, one model's gain is another's fall, which is then no regression."""
    return [row["criterion"] for row in select(db, _PAIRWISE) if row["has_baseline"] == has_baseline]


def models_in(path: Path) -> set[str]:
    """Those of a baseline. One with only battles that `max_drop` does not cover is refused."""
    with Results(path) as release, release.cursor() as db:
        scored = {row["model"] for row in select(db, "SELECT model FROM leaderboard")}
        if not (scored or _pairwise(db, True)) and (criteria := _pairwise(db, False)):
            problem = f"the baseline has only battles, on {listed(criteria)}, and none against a fixed model"
            raise InputError(f"gate.max_drop: {problem}. {_CURE}")
        return scored | {row["model"] for row in select(db, "SELECT model FROM arena")}


def drops(path: Path, db: Db, gate: Gate) -> list[Row]:
    """Of each model in the release. One that has gone since cannot be measured."""
    with Results(path) as release, release.cursor() as then:
        pairing, covered = Pairing(Side(then), Side(db)), _pairwise(then, True)
        lowest = float(first_cell(db, script("lowest")))
        rows = list(_drops(gate, pairing.answers, "", Changes.between(then, db), lowest))
        for criterion in covered:
            rows += _drops(
                gate, pairing.wins(criterion), f" on {criterion}", Changes.between(then, db, criterion), 0
            )
    if not rows:
        whose = listed(gate.models) or "any model"
        nobody = f"cannot be measured since {gate.since}, which has no score for {whose}"
        return [gate_row("max_drop", gate.max_drop, "the fall", None, False, nobody)]
    doubts = []
    if new := sorted({*_pairwise(db, True)} - {*covered}):
        doubts.append(f"It does not cover {listed(new)}, on which the baseline has no such battles.")
    if left_out := _pairwise(db, False):
        doubts.append(f"It does not cover the battles on {listed(left_out)}. {_CURE}")
    return [with_doubt(row, doubts) for row in rows]


def _drops(gate: Gate, answers: pl.DataFrame, on: str, changes: Changes, lowest: float) -> Iterator[Row]:
    scored = answers.filter(pl.col("score_a").is_not_null().any().over("model")).sort(
        "model", maintain_order=True
    )
    for (model,), own in scored.partition_by("model", as_dict=True).items():
        if not gate.models or model in gate.models:
            yield _drop(gate, f"{model}{on}", own, changes, lowest)


def _drop(gate: Gate, subject: str, answers: pl.DataFrame, changes: Changes, lowest: float) -> Row:
    bound, unmeasured = gate.max_drop or 0.0, f"cannot be measured since {gate.since}"
    if answers["id_b"].is_null().all():
        cure = "To leave a model out, name the others under `models`"
        return gate_row("max_drop", bound, subject, None, False, f"{unmeasured}: it has no answers. {cure}")
    drop = drop_of(answers, lowest)
    if grave := changes.grave_for(set(drop.tasks["task"])):
        cure = "Judge the baseline's answers as today's are, and freeze that"
        row = gate_row(
            "max_drop", bound, subject, None, False, f"{unmeasured}. {not_comparable(grave)} {cure}"
        )
    else:
        found = f"moved by {figure(0.0 - drop.fall, bound, '+')} since {gate.since}"
        found += ", in the worst case" if drop.is_worst_case else ""
        row = gate_row("max_drop", bound, subject, drop.fall, drop.fall <= bound + 1e-12, found)
    message = f"{row['message']} {about_drop(drop, lowest, changes.slight)}".strip()
    return row | {"message": message, "missing_tasks": drop.gaps.only_a + drop.gaps.fewer_in_b}
