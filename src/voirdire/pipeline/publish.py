"""Deciding how a run went, and publishing it."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

from voirdire.calls.journal import Journal
from voirdire.errors import Exit
from voirdire.pages.report import write_report
from voirdire.results.conclusions import draw_conclusions
from voirdire.results.gate import gate_rows
from voirdire.results.leaderboard import panel_leaderboard
from voirdire.results.statistics import Tables
from voirdire.settings.project import Project
from voirdire.store.duck import script, select
from voirdire.store.results import Results
from voirdire.store.snapshot import Draft, insert


@dataclass
class Summary:
    """A row of the table `runs`. It holds no sample text, so it may go to the Prefect server."""

    run_id: str
    flow: str
    started: str = field(default_factory=lambda: datetime.now(UTC).replace(tzinfo=None).isoformat())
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


def conclude(
    draft: Draft,
    tables: Tables,
    summary: Summary,
    project: Project,
    journal: Journal,
    asked: Collection[str] | None,
) -> None:
    """Only the `asked` judges answer for their coverage. With nothing rated, nothing is published."""
    db = draft.db
    for name, rows in tables.items():
        insert(db, name, rows)
    judges = select(db, "FROM judges ORDER BY position")
    summary.samples = db.execute("SELECT count(*) FROM samples").fetchall()[0][0]
    summary.rated, summary.unrated = (
        sum(judge[name] or 0 for judge in judges) for name in ("rated", "unrated")
    )
    summary.scores = [{"model": row["model"], "score": row["score"]} for row in panel_leaderboard(db)]
    insert(db, "gates", gate_rows(db, project))
    db.execute(script("validated"))
    conclusions = draw_conclusions(db, asked)
    insert(db, "conclusions", [one.row() for one in conclusions])
    summary.problems += [one.text for one in conclusions if one.fails_run]
    summary.exit_code = Exit.SHORTFALL.value if summary.problems else Exit.DONE.value
    if not summary.rated:
        summary.exit_code = Exit.FAILED.value
        summary.problems.append(
            "No judgment is rated, so nothing was published. Earlier results stay in place."
        )
    started = datetime.fromisoformat(summary.started).replace(tzinfo=UTC)
    record = asdict(summary) | {"seconds": (datetime.now(UTC) - started).total_seconds()}
    if summary.published:
        insert(db, "runs", [*journal.runs(), record])
        draft.publish(project.keep_snapshots)
        with Results(project.out.results) as results:
            write_report(results, project.out.report)
    journal.add_run(summary.run_id, record)
    summary.seconds = record["seconds"]  # last, since it marks the run as concluded
