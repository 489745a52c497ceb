"""`gate:`: floors that a run must keep. What is missing, unrated or undecided counts against them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from voirdire.errors import InputError, nearest
from voirdire.ratings.validation import TOO_FEW, is_unsettled
from voirdire.results.leaderboard import corrected_by_model, panel_leaderboard
from voirdire.row import Row
from voirdire.rubric.scale import TIE
from voirdire.settings.gates import Gate
from voirdire.settings.project import Project
from voirdire.stats.completeness import LEAST_SHARED, repetitions
from voirdire.stats.correction import LEAST_LABELS
from voirdire.store.duck import Db, first_cell, frame, script, select
from voirdire.store.results import Results
from voirdire.wording import counted

_TASKS = "SELECT model, task, score, worst_case, answers FROM task_scores WHERE judge = 'panel'"
_SKIPPED = """
    SELECT model, task, rule, count(DISTINCT sample_id) / any_value(answers) AS share
    FROM judgments JOIN (SELECT rule FROM criteria WHERE weight > 0 OR must_pass) USING (rule)
    JOIN (SELECT sample_id, model, task, count(*) OVER (PARTITION BY model, task) AS answers FROM samples)
    USING (sample_id) WHERE reason LIKE 'not_applicable: the sample has no %' GROUP BY ALL"""


def baseline(project: Project) -> Path | None:
    """The results of the release that `max_drop` compares with."""
    if not (project.gate and project.gate.since):
        return None
    known = {path.parent.name: path for path in project.out.releases.glob("*/results.duckdb")}
    if project.gate.since not in known:
        raise InputError(
            f"gate.since: there is no release {project.gate.since!r}. {nearest(project.gate.since, known)}"
        )
    return known[project.gate.since]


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
        rows += _drops(path, db, board, gate)
    return [row for row in rows if row["bound"] is not None]


def _row(name: str, bound: float | None, subject: str, value: float | None, passed: bool, found: str) -> Row:
    row = {"gate": name, "subject": subject, "value": value, "bound": bound, "passed": passed}
    return row | {"message": f"{name} is {bound}, and {subject} {found}."}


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


def _drops(path: Path, db: Db, board: dict[str, Row], gate: Gate) -> Iterator[Row]:
    """Of each model in the release. One that has gone since cannot be measured."""
    with Results(path) as release:
        before = release.sql(f"{_TASKS} AND score IS NOT NULL ORDER BY model").partition_by(
            "model", as_dict=True
        )
        skipped = release.sql(_SKIPPED)
        rules = release.sql("SELECT rule FROM criteria")
    # A task has no sure score once a criterion that was judged on it is skipped.
    lost = (
        frame(db, _SKIPPED)
        .join(rules, on="rule", how="semi")
        .join(skipped, on=["model", "task", "rule"], how="left", suffix="_then")
        .filter(pl.col("share") > pl.col("share_then").fill_null(0))
    )
    lowest = float(first_cell(db, script("lowest")))
    tasks = frame(db, _TASKS).update(
        lost.select("model", "task", worst_case=lowest).unique(), on=["model", "task"]
    )
    now = tasks.partition_by("model", as_dict=True)
    models = [str(model) for (model,) in before if not gate.models or model in gate.models]
    for model in models or ["a model of that release"]:
        if (model,) not in before or (model,) not in now:
            gone = f"cannot be measured since {gate.since}: it has no answers"
            cure = "To leave a model out, name the others under `models`"
            yield _row("max_drop", gate.max_drop, model, None, False, f"{gone}. {cure}")
            continue
        fall, remark = _fall(before[model,], now[model,], board[model]["worst_case"], lowest)
        found = f"moved by {_figure(0.0 - fall, gate.max_drop, '+')} since {gate.since}{remark}"
        yield _row("max_drop", gate.max_drop, model, fall, fall <= (gate.max_drop or 0) + 1e-12, found)


def _fall(before: pl.DataFrame, now: pl.DataFrame, worst_case: float, lowest: float) -> tuple[float, str]:
    """From the release's score to today's worst case, task by task, and a remark on how."""
    shared = now.join(before, on="task", how="semi")
    if shared.height < LEAST_SHARED * min(before.height, now.height):
        then = max(float(before["score"].to_numpy().mean()), 0)
        return then - worst_case, ", compared unpaired, as its tasks are others"
    runs = pl.concat([before.with_columns(model=pl.lit("before")), shared.with_columns(model=pl.lit("now"))])
    shared = runs.with_columns(present=repetitions()).filter(model="now")
    both = before.join(shared, on="task", how="left", suffix="_now")
    worst = lowest + ((pl.col("worst_case_now") - lowest) * pl.col("present")).fill_null(0)
    # A task that is as partly rated as it was then has not moved.
    same = ((worst - pl.col("worst_case")).abs() + (pl.col("score_now") - pl.col("score")).abs()) < 1e-9
    fall = pl.when(same).then(0).otherwise(pl.col("score") - worst)
    open_ = both.filter(~same.fill_null(False), (pl.col("score_now").fill_null(1) - worst) > 1e-9).height
    remark = f", counting as {lowest:.3g} what is missing, skipped or unrated in {counted(open_, 'task')}"
    return float(both.select(fall.mean()).item()), remark if open_ else ""
