"""`gate:`: floors that a run must keep. What is missing, unrated or undecided counts against them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from voirdire.errors import listed
from voirdire.ratings.validation import TOO_FEW, is_unsettled
from voirdire.results.conclusions.comparison import about_drop, not_comparable
from voirdire.results.leaderboard import corrected_by_model, panel_leaderboard
from voirdire.results.paired.baseline import baseline
from voirdire.results.paired.drop import drop_of
from voirdire.results.paired.pairing import Pairing, Side
from voirdire.results.paired.yardstick import Changes
from voirdire.row import Row
from voirdire.rubric.scale import TIE
from voirdire.samples.sample import UNNAMED
from voirdire.settings.gates import Gate
from voirdire.settings.project import Project
from voirdire.stats.correction import LEAST_LABELS
from voirdire.store.duck import Db, first_cell, script, select
from voirdire.store.results import Results


def gate_rows(db: Db, project: Project) -> list[Row]:
    gate = project.gate
    if not gate:
        return []
    board = {row["model"]: row for row in panel_leaderboard(db)}
    corrected = corrected_by_model(db)
    # Where there are only battles, a win rate stands for the score.
    scored = gate.models or board if board or not first_cell(db, "SELECT count(*) FROM pairs") else ()
    rows = [
        *(_score("min_score", gate.min_score, model, board.get(model)) for model in scored),
        *(() if scored else _win_rates(db, "min_score", gate.min_score, gate.models)),
        *_win_rates(db, "min_win_rate", gate.min_win_rate, gate.models),
        *(_score("min_corrected", gate.min_corrected, m, corrected.get(m)) for m in gate.models or ["all"]),
        *_validity(db, gate),
    ]
    if path := baseline(project):
        rows += _drops(path, db, gate)
    return [row for row in rows if row["bound"] is not None]


def _row(name: str, bound: float | None, subject: str, value: float | None, passed: bool, found: str) -> Row:
    row = {"gate": name, "subject": subject, "value": value, "bound": bound, "passed": passed}
    return row | {
        "message": f"{name} is {bound}, and {'the model' if subject == UNNAMED else subject} {found}."
    }


def _figure(value: float, bound: float | None, sign: str = "") -> str:
    """With as many digits as it takes to tell it from the bound."""
    gap = abs(abs(value) - abs(bound or 0))
    return f"{value:{sign}.{next((n for n in range(3, 12) if gap >= 10**-n), 3)}f}"


def _floor(name: str, bound: float | None, subject: str, seen: float | None, worst: float | None) -> Row:
    if worst is None:
        return _row(name, bound, subject, None, False, "cannot be measured")
    found = f"has {_figure(worst, bound)}"
    if seen is None or abs(seen - worst) > 1e-9:
        found += " once all that is missing, unrated or undecided counts against it"
    return _row(name, bound, subject, worst, bound is not None and worst >= bound - 1e-12, found)


def _score(name: str, bound: float | None, model: str, row: Row | None) -> Row:
    if row and row.get("pooled") and row["worst_case"] is None:
        lacks = f"has only a pooled score: a gate needs {LEAST_LABELS} labelled answers of its own"
        return _row(name, bound, model, None, False, lacks)
    return _floor(name, bound, model, row["score"] if row else None, row["worst_case"] if row else None)


def _win_rates(db: Db, name: str, bound: float | None, models: Sequence[str]) -> Iterator[Row]:
    """Of the named models. Without any: of all but the baseline, and of answer A in pairs without names."""
    rows = select(
        db,
        """SELECT criterion, model, win_rate, worst_case,
                  EXISTS (FROM criteria c WHERE c.criterion = a.criterion AND against = model) AS baseline
           FROM arena a WHERE judge = 'panel'
           UNION ALL SELECT criterion, 'answer A', win_rate, worst_case, false FROM matchups
           WHERE judge = 'panel' AND model_a IS NULL ORDER BY ALL""",
    )
    found = [row for row in rows if (row["model"] in models if models else not row["baseline"])]
    for row in found:
        yield _floor(name, bound, f"{row['model']} on {row['criterion']}", row["win_rate"], row["worst_case"])
    for model in sorted({*models} - {row["model"] for row in found}) or ([] if found else ["the win rate"]):
        yield _floor(name, bound, model, None, None)


def _validity(db: Db, gate: Gate) -> Iterator[Row]:
    """Of the panel on each group: against the labels, or else the reference judge."""
    found = select(
        db,
        """SELECT DISTINCT ON (criterion) * FROM validation
           WHERE judge = 'panel' AND criterion IN (SELECT "group" FROM criteria)
           ORDER BY criterion, reference <> 'gold'""",
    )
    for figure in ("kappa", "accuracy", "faults_caught"):
        name, bound = f"min_{figure}", getattr(gate, f"min_{figure}")
        if not found:
            yield _row(name, bound, "the panel", None, False, "cannot be measured without labels")
        with_faults = [row for row in found if row["levels"] != ["A", TIE, "B"]]
        for row in with_faults if figure == "faults_caught" and with_faults else found:
            floor = _floor(
                name, bound, f"the panel on {row['criterion']}", row[figure], row[f"{figure}_worst"]
            )
            if floor["passed"] and row["fit"] == TOO_FEW:
                floor |= {"passed": False, "message": f"{floor['message'][:-1]}, but on {TOO_FEW}."}
            elif floor["passed"] and is_unsettled(row):
                left = f"but the reference is split, unsure or missing on {row['unsettled']:,} more answers"
                floor |= {"passed": False, "message": f"{floor['message'][:-1]}, {left}."}
            yield floor


def _drops(path: Path, db: Db, gate: Gate) -> Iterator[Row]:
    """Of each model in the release. One that has gone since cannot be measured."""
    with Results(path) as release, release.cursor() as then:
        answers = Pairing(Side(then), Side(db)).answers
        changes = Changes.between(then, db)
    lowest = float(first_cell(db, script("lowest")))
    scored = answers.filter(pl.col("score_a").is_not_null().any().over("model"))
    models = {str(model): own for (model,), own in scored.partition_by("model", as_dict=True).items()}
    rows = [
        _drop(gate, model, models[model], changes, lowest)
        for model in sorted(models)
        if not gate.models or model in gate.models
    ]
    whose = f" for {listed(gate.models)}" if gate.models else ""
    nobody = f"cannot be measured since {gate.since}, which has no score{whose}"
    yield from rows or [_row("max_drop", gate.max_drop, "the fall", None, False, nobody)]


def _drop(gate: Gate, model: str, answers: pl.DataFrame, changes: Changes, lowest: float) -> Row:
    bound, unmeasured = gate.max_drop or 0.0, f"cannot be measured since {gate.since}"
    if answers["id_b"].is_null().all():
        cure = "To leave a model out, name the others under `models`"
        return _row("max_drop", bound, model, None, False, f"{unmeasured}: it has no answers. {cure}")
    drop = drop_of(answers, lowest)
    if grave := changes.grave_for(set(drop.tasks["task"])):
        cure = "Judge the baseline's answers as today's are, and freeze that"
        row = _row("max_drop", bound, model, None, False, f"{unmeasured}. {not_comparable(grave)} {cure}")
    else:
        found = f"moved by {_figure(0.0 - drop.fall, bound, '+')} since {gate.since}"
        found += ", in the worst case" if drop.is_worst_case else ""
        row = _row("max_drop", bound, model, drop.fall, drop.fall <= bound + 1e-12, found)
    message = f"{row['message']} {about_drop(drop, lowest, changes.slight)}".strip()
    return row | {"message": message, "missing_tasks": drop.gaps.only_a + drop.gaps.fewer_in_b}
