"""Putting a calibrated panel's decisions in the place of the majority's, group by group."""

from typing import Any

import numpy as np
import polars as pl

from voirdire.rubric.rule import Rule
from voirdire.stats import calibration
from voirdire.stats.calibration import MAJORITY, METHODS, SINGLE, Calibration, Calibrator, Features
from voirdire.stats.intervals import Floats, Ints
from voirdire.store.duck import Db, frame, select
from voirdire.store.snapshot import insert

_DECIDED_BY = {MAJORITY: "majority", SINGLE: "calibrated: best judge"}
_CELLS = """
    SELECT s, r, coalesce(p.level, -1) AS majority, coalesce(c.level, -1) AS label, coalesce(weight,
        1) AS weight,
           dense_rank() OVER (ORDER BY task) AS cluster
    FROM panel p JOIN keys USING (s) LEFT JOIN consensus c USING (s, r)
    WHERE r IN (SELECT unnest(?)) AND p.score IS NOT NULL ORDER BY s, r"""
_SAID = """
    SELECT s, r, level, v.score, probability
    FROM judgments v JOIN keys USING (sample_id) JOIN levels USING (rule, value)
    WHERE judge = ? AND r IN (SELECT unnest(?))"""


def calibrate(db: Db, rules: list[Rule], seed: int) -> None:
    counts = {
        row["r"]: row["n"] for row in select(db, "SELECT r, count(level) AS n FROM consensus GROUP BY r")
    }
    judges = [
        row["judge"] for row in select(db, "FROM judges WHERE panel AND judge <> 'check' ORDER BY position")
    ]
    groups: dict[str, dict[int, Rule]] = {}
    for position, rule in enumerate(rules):
        # In a pair, A and B are no classes to learn: a calibrated panel would give its ties to one side.
        if rule.judged and not rule.pairwise:
            groups.setdefault(rule.group, {})[position] = rule
    for name, members in groups.items():
        if judges and (labels := sum(counts.get(position, 0) for position in members)):
            rows = _group(db, members, judges, seed) if labels >= calibration.LEAST_LABELS else _too_few()
            insert(db, "calibration", [{"criterion": name, "labels": labels} | row for row in rows])


def _too_few() -> list[dict[str, Any]]:
    need = f"{calibration.LEAST_LABELS} labels, with {calibration.LEAST_OF_A_CLASS} each of two verdicts"
    return [{"method": MAJORITY, "chosen": True, "why": f"Calibration needs {need}."}]


def _group(db: Db, members: dict[int, Rule], judges: list[str], seed: int) -> list[dict[str, Any]]:
    scales = {rule.scale for rule in members.values()}
    binary = all(scale.binary for scale in scales)
    if not binary and len({tuple((level.value, level.passes) for level in s.levels) for s in scales}) > 1:
        return [{"method": MAJORITY, "chosen": True, "why": "The group's criteria have different levels."}]
    cells = frame(db, _CELLS, [list(members)])
    # For yes-or-no criteria, class 0 is a pass, which for `want: false` is the second level.
    turned = (
        cells["r"]
        .is_in([r for r, rule in members.items() if binary and not rule.scale.levels[0].passes])
        .to_numpy()
    )

    def recoded(levels: Ints) -> Ints:
        return np.where(turned & (levels >= 0), 1 - levels, levels)

    labels = recoded(cells["label"].to_numpy())
    if not calibration.can_calibrate(labels):
        return _too_few()
    said = [
        cells.select("s", "r").join(
            frame(db, _SAID, [j, list(members)]), on=["s", "r"], how="left", maintain_order="left"
        )
        for j in judges
    ]
    evidence = Features(
        features=np.column_stack([column for own in said for column in _features(own)]),
        votes=np.column_stack([recoded(own["level"].fill_null(-1).to_numpy()) for own in said]),
        majority=recoded(cells["majority"].to_numpy()),
        labels=labels,
        weights=cells["weight"].to_numpy(),
        clusters=cells["cluster"].to_numpy(),
        passing=np.array([True, False] if binary else [level.passes for level in scales.pop().levels]),
    )
    found = Calibrator(evidence, seed).calibrate()
    decided_by = np.array([_DECIDED_BY.get(method, "calibrated") for method in METHODS])[found.methods]
    decisions = cells.select(
        "s", "r", level=recoded(found.classes), probability=found.p_pass, decided_by=decided_by
    )
    db.register("decisions", decisions.filter(pl.col("decided_by") != "majority").fill_nan(None).to_arrow())
    db.execute(
        """UPDATE panel
           SET level = d.level, passed = l.passes, probability = d.probability, decided_by = d.decided_by,
               surely_passed = l.passes AND (surely_passed OR best - worst < 1e-9)
           FROM decisions d JOIN levels l USING (r, level) WHERE panel.s = d.s AND panel.r = d.r"""
    )
    db.unregister("decisions")
    why = _why(found, judges)
    return [
        {"method": method, "chosen": method == found.method, "balanced_accuracy": accuracy, "kappa": kappa}
        | {"why": why if method == found.method else None}
        for method, (accuracy, kappa) in found.scores.items()
    ]


def _features(said: pl.DataFrame) -> list[Floats]:
    """A judge's probability takes the place of its yes or no.

    Ranks, because small models' probabilities crowd at the ends, each model's in its own way.
    """
    graded = said["probability"].count() == said["score"].count() > 0 and said["level"].max() in (0, 1)
    names = ["probability"] if graded else ["probability", "score"]
    return [said[name].round(9).rank().to_numpy() for name in names if said[name].count()]


def _why(found: Calibration, judges: list[str]) -> str:
    name = found.method if found.judge is None else f"{found.method} ({judges[found.judge]})"
    others = ", ".join(
        f"{method} {score[0]:.2f}" for method, score in found.scores.items() if method != found.method
    )
    own = found.scores[found.method][0]
    lead = (
        ""
        if own >= max(score[0] for score in found.scores.values())
        else " None is ahead by two standard errors."
    )
    return (
        f"Cross-validation chose the {name}: balanced accuracy {own:.2f} out of fold, against {others}.{lead}"
    )
