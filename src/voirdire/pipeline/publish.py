"""The last steps: deciding how a run went, publishing it, and writing its report."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

from voirdire.errors import Exit
from voirdire.pages.report import write_report
from voirdire.pipeline.draft import DraftFile, StatisticsFile
from voirdire.pipeline.run import BaseRun, Run
from voirdire.results.conclusions import draw_conclusions
from voirdire.results.gates import gate_rows
from voirdire.results.inputs import note_inputs
from voirdire.results.leaderboard import panel_leaderboard
from voirdire.store.duck import Db, first_cell, script, select, writing
from voirdire.store.ownership import remove_work_files
from voirdire.store.results import GIVEN_SAMPLES, Results
from voirdire.store.snapshot import insert


@dataclass
class Summary:
    """A row of the table `runs`. It holds no sample text, though a failed gate may name tasks."""

    run_id: str
    flow: str
    started: str
    seconds: float = 0
    samples: int = 0
    rated: int = 0
    unrated: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    exit_code: int = Exit.DONE.value
    problems: list[str] = field(default_factory=list)
    scores: list[dict[str, Any]] = field(default_factory=list)

    @property
    def published(self) -> bool:
        return self.exit_code != Exit.FAILED


def publish(run: BaseRun, scores: DraftFile, statistics: StatisticsFile) -> Summary:
    """Makes the draft the project's results. With nothing rated, the earlier ones stay."""
    project, draft = run.project, scores.draft
    summary = Summary(run.id, run.flow, run.started.replace(tzinfo=None).isoformat())
    if isinstance(run, Run):
        _add_spending(summary, run)
    for name, rows in statistics.read().items():
        insert(draft.db, name, rows)
    insert(draft.db, "alerts", scores.alerts)
    with writing():
        _conclude(draft.db, summary, run)
    summary.seconds = (datetime.now(UTC) - run.started).total_seconds()
    if summary.published:
        insert(draft.db, "runs", [*run.journal.runs(), asdict(summary)])
        draft.publish(project.keep_snapshots)
    run.journal.add_run(run.id, asdict(summary))
    if summary.published and scores.work_files:
        note_inputs(project, run.rubric.files[1:] if isinstance(run, Run) else ())
        remove_work_files(project.out, but=[*scores.work_files, statistics.path, draft.scratch])
    return summary


def _add_spending(summary: Summary, run: Run) -> None:
    spent = [state.spent for state in run.pool.dispatcher.states.values()]
    for name in ("calls", "input_tokens", "output_tokens"):
        setattr(summary, name, sum(getattr(account, name) for account in spent))
    costs = [account.cost for account in spent if account.cost is not None]
    summary.cost = sum(costs) if costs else None


def _conclude(db: Db, summary: Summary, run: BaseRun) -> None:
    """Only the judges that were asked answer for their coverage."""
    judges = select(db, "FROM judges ORDER BY position")
    summary.samples = first_cell(db, f"SELECT count(*) FROM {GIVEN_SAMPLES}")
    summary.rated, summary.unrated = (
        sum(judge[name] or 0 for judge in judges) for name in ("rated", "unrated")
    )
    summary.scores = [{"model": row["model"], "score": row["score"]} for row in panel_leaderboard(db)]
    insert(db, "gates", gate_rows(db, run.project))
    db.execute(script("validated"))
    conclusions = draw_conclusions(db, run.only or None)
    insert(db, "conclusions", [one.row() for one in conclusions])
    summary.problems += [one.text for one in conclusions if one.fails_run]
    summary.exit_code = Exit.SHORTFALL.value if summary.problems else Exit.DONE.value
    if not summary.rated:
        summary.exit_code = Exit.FAILED.value
        summary.problems.append(
            "No judgment is rated, so nothing was published. Earlier results stay in place."
        )


def report(run: BaseRun, summary: Summary) -> None:
    """Writes report.html, if the run has published."""
    if summary.published:
        with Results(run.project.out.results) as results:
            write_report(results, run.project.out.report)
