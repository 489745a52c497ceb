"""`gate:`: floors that a run must keep. What is missing, unrated or undecided counts against them."""

from collections.abc import Callable, Iterator

from voirdire.errors import InputError, nearest
from voirdire.ratings.validation import TOO_FEW, is_unsettled
from voirdire.results.gates.drops import drops, models_in
from voirdire.results.gates.rows import floor, gate_row, with_doubt
from voirdire.results.gates.win_rates import ANSWER_A, win_rates
from voirdire.results.leaderboard import corrected_by_model, panel_leaderboard
from voirdire.results.paired.baseline import baseline
from voirdire.row import Row
from voirdire.rubric.scale import TIE
from voirdire.settings.gates import Gate
from voirdire.settings.project import Project
from voirdire.stats.correction import LEAST_LABELS
from voirdire.store.duck import Db, first_cell, select
from voirdire.wording import interval


def check_gate(project: Project, models: Callable[[], set[str]]) -> None:
    """Refuses a gate that no run could measure. A model that has gone since the baseline fails it later."""
    path = baseline(project)
    known = models_in(path) if path else set()
    if project.gate and project.gate.models:
        known |= models()
        for name in sorted({*project.gate.models} - known - {"all", ANSWER_A}):
            raise InputError(f"gate.models: there is no model {name!r}. {nearest(name, sorted(known))}")


def gate_rows(db: Db, project: Project) -> list[Row]:
    gate = project.gate
    if not gate:
        return []
    board = {row["model"]: row for row in panel_leaderboard(db)}
    has_scores = board or not first_cell(db, "SELECT count(*) FROM pairs")
    rows = list(_scores(db, gate, board)) if has_scores else []
    # Where there are only battles, a win rate stands for the score.
    stand_ins = () if has_scores else ("min_score", "min_corrected")
    for name in (*stand_ins, "min_win_rate", "min_corrected_win_rate"):
        if (bound := getattr(gate, name)) is not None:
            rows += win_rates(db, name, bound, gate.models, by_labels="corrected" in name)
    rows += _validity(db, gate)
    if path := baseline(project):
        rows += drops(path, db, gate)
    return [row for row in rows if row["bound"] is not None]


def _scores(db: Db, gate: Gate, board: dict[str, Row]) -> Iterator[Row]:
    corrected = corrected_by_model(db)
    for model in gate.models or board:
        own, doubts = corrected.get("all" if len(board) == 1 else model), []
        if own and own["score"] is not None and own["score"] < (gate.min_score or 0):
            doubts.append(f"But the labels correct that to {interval(own, 'score')}: see `min_corrected`.")
        yield with_doubt(_score("min_score", gate.min_score, model, board.get(model)), doubts)
    for model in gate.models or ["all"]:
        yield _score("min_corrected", gate.min_corrected, model, corrected.get(model))


def _score(name: str, bound: float | None, model: str, row: Row | None) -> Row:
    if row and row.get("pooled") and row["worst_case"] is None:
        lacks = f"has only a pooled score: a gate needs {LEAST_LABELS} labelled answers of its own"
        return gate_row(name, bound, model, None, False, lacks)
    return floor(name, bound, model, row["score"] if row else None, row["worst_case"] if row else None)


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
            yield gate_row(name, bound, "the panel", None, False, "cannot be measured without labels")
        with_faults = [row for row in found if row["levels"] != ["A", TIE, "B"]]
        for row in with_faults if figure == "faults_caught" and with_faults else found:
            gated = floor(
                name, bound, f"the panel on {row['criterion']}", row[figure], row[f"{figure}_worst"]
            )
            if gated["passed"] and row["fit"] == TOO_FEW:
                gated |= {"passed": False, "message": f"{gated['message'][:-1]}, but on {TOO_FEW}."}
            elif gated["passed"] and is_unsettled(row):
                left = f"but the reference is split, unsure or missing on {row['unsettled']:,} more answers"
                gated |= {"passed": False, "message": f"{gated['message'][:-1]}, {left}."}
            yield gated
