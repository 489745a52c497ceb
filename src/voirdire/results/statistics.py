"""The statistics of a draft, as plain rows for each table."""

from collections.abc import Iterator
from dataclasses import asdict, astuple

import numpy as np

from voirdire.digest import code_digest, digest
from voirdire.ratings.agreement import agreement_rows
from voirdire.ratings.grid import NOT_ASKED, Grid
from voirdire.ratings.validation import human_ceiling, validation_row
from voirdire.results.aggregate import Basis
from voirdire.results.alerts import bias, find_alerts, leaning, order
from voirdire.results.alerts.alert import Alert
from voirdire.results.corrected.estimates import predictions
from voirdire.results.corrected.ranking import rank_corrected
from voirdire.results.corrected.rows import corrected_rows
from voirdire.results.corrected.tuned import allow_for_absent_tasks
from voirdire.results.reliability import reliability
from voirdire.results.signed_gaps import signed_gap_rows
from voirdire.results.usage import usage
from voirdire.results.votes import DISPUTED, GOLD, OTHERS, PANEL, Votes, read_votes
from voirdire.row import Row
from voirdire.settings.project import Project
from voirdire.stats.completeness import Completeness, completeness
from voirdire.stats.rank_agreement import rank_agreement
from voirdire.stats.ranking import leaderboard
from voirdire.store.duck import Db, first_cell, frame, script

Tables = dict[str, list[Row]]


def statistics_key(basis: Basis, project: Project) -> str:
    """A hash of all that `statistics` depends on."""
    gold = [astuple(label) for label in basis.gold.labels], basis.gold.reach, basis.gold.skipped
    settings = project.model_dump(mode="json", exclude={"samples", "output", "budget", "retries"})
    return digest(
        basis.fingerprint, basis.tables["criteria"], gold, basis.gold.drawn, settings, code_digest()
    )


def statistics(db: Db, basis: Basis, project: Project) -> Tables:
    tables: Tables = {
        name: [] for name in ("leaderboard", "differences", "agreement", "validation", "validation_disputed")
    }
    votes = read_votes(db, basis.rules, project.reference)
    scores = frame(db, "FROM task_scores")
    complete = completeness(frame(db, script("answered")))
    lowest = first_cell(db, script("lowest"))
    for judge in [PANEL, *votes.judges, "check"]:
        if (own := scores.filter(judge=judge)).height:
            rows, differences = leaderboard(judge, own, complete, project.min_coverage, lowest)
            tables["leaderboard"] += rows
            tables["differences"] += differences
    tables["rank_agreement"] = list(rank_agreement(scores, votes.judges))
    del scores
    tables["reliability"], tables["usage"] = reliability(db, complete), usage(db)
    if first_cell(db, "SELECT count(*) FROM pairs"):
        from voirdire.results.arena.tables import arena_tables  # its optimiser is slow to import

        tables |= arena_tables(db, basis.rules, project.min_coverage)
    kind = project.gold.labelled_by if project.gold else "human"
    for grid in votes.grids():
        tables["agreement"] += agreement_rows(grid, votes.judges)
        if votes.humans:
            tables["agreement"] += agreement_rows(grid, votes.humans, weighted=True)
            tables["validation"] += _against_gold(grid, votes, kind)
            tables["validation_disputed"] += _against_gold(grid.where(grid.of(DISPUTED) == 0), votes, kind)
        if project.reference:
            tables["validation"] += _against_model(grid, votes, project.reference)
    tables["self_preference"], biases = bias.biases(db, project)
    alerts = [*find_alerts(db, votes), *biases]
    if votes.humans:
        tables["signed_gaps"] = signed_gap_rows(db)
        alerts += [*leaning.alerts(tables["signed_gaps"]), *_correct(db, complete, tables)]
    return tables | {"alerts": [asdict(alert) for alert in alerts]}


def _correct(db: Db, complete: Completeness, tables: Tables) -> Iterator[Alert]:
    """Adds the corrected scores and their ranking to the tables, and returns the alerts on that."""
    answers = predictions(db, complete)
    board, pairs = (
        [row for row in tables[n] if row["judge"] == PANEL] for n in ("leaderboard", "differences")
    )
    rows, scores = corrected_rows(db, answers)
    gaps = rank_corrected(rows[1:], scores, board, pairs)
    allow_for_absent_tasks(db, answers, rows)  # the ranking allows for other tasks anyway
    tables.update(corrected=rows, corrected_differences=gaps)
    return order.alerts(answers, pairs, rows, gaps)


def _against_gold(grid: Grid, votes: Votes, kind: str) -> Iterator[Row]:
    labelled = grid.where(grid.of(GOLD) != NOT_ASKED)
    if not labelled.rated_by([GOLD]):
        return
    drawn = np.isfinite(labelled.weights).any()
    basis = "weighted to stand for all answers" if drawn else "describes these items only"
    about = {"reference_kind": kind, "basis": basis} | human_ceiling(grid, votes.humans)
    for judge in [*labelled.rated_by(votes.judges), PANEL]:
        row = validation_row(labelled, judge, GOLD, weighted=True)
        if not drawn:
            row["summary"] += " This describes these items only."
        if kind == "model":
            row["summary"] += " The labels are model-labelled."
        yield row | about


def _against_model(grid: Grid, votes: Votes, reference: str) -> Iterator[Row]:
    if not grid.rated_by([reference]):
        return
    others = grid.rated_by([name for name in votes.judges if name != reference])
    # A panel that decided nothing has a row too, so that no gate passes it over.
    for judge in [*others, OTHERS] if (grid.of(OTHERS) != NOT_ASKED).any() else others:
        row = validation_row(grid, judge, reference)
        row["summary"] += f" The reference, {reference}, is a model and can be wrong."
        about = {"reference_kind": "model", "basis": "all that both rated"}
        yield row | about | {"judge": PANEL if judge == OTHERS else judge}
