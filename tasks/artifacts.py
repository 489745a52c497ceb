"""What a run shows in the Prefect UI."""

import re
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any

from prefect.artifacts import create_markdown_artifact, create_progress_artifact, update_progress_artifact

from voirdire.pipeline.progress import Progress
from voirdire.pipeline.publish import Summary
from voirdire.results import markdown
from voirdire.results.alerts.leaning import without_cells
from voirdire.results.conclusions import conclusions_of
from voirdire.results.conclusions.comparison import without_tasks
from voirdire.results.text_tables import TextTable, alerts_table, text_tables
from voirdire.settings.project import Project
from voirdire.store.results import Results

_SECONDS_BETWEEN_UPDATES = 3.0


def _key(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")


def show(text_table: TextTable) -> None:
    create_markdown_artifact(
        markdown.table(text_table), key=_key(text_table.key), description=markdown.text(text_table.title)
    )


def show_results(project: Project, summary: Summary) -> None:
    if summary.published:
        with Results(project.out.results) as results:
            gaps, alerts = results.rows("FROM signed_gaps WHERE sure"), alerts_table(results)
            alerts.rows = [[kind, without_cells(message, gaps)] for kind, message in alerts.rows]
            for text_table in (*text_tables(results), alerts):
                if text_table.rows or text_table.key in ("validation", "alerts"):
                    show(text_table)
            sections = [
                markdown.section(title, (without_tasks(without_cells(one.text, gaps)) for one in said))
                for title, said in conclusions_of(results).items()
                if said
            ]
        create_markdown_artifact("\n\n".join(sections), key="conclusions", description="Conclusions")


@contextmanager
def live_progress(progress: Progress) -> Iterator[None]:
    """Keeps a bar for each judge up to date."""
    bars: dict[str, tuple[Any, float]] = {}
    ended = threading.Event()

    def update() -> None:
        for judge, (done, total) in progress.by_judge().items():
            share = min(100.0, round(100 * done / total, 1))
            if judge not in bars:
                bars[judge] = (
                    create_progress_artifact(share, _key(f"progress-{judge}"), markdown.text(judge)),
                    share,
                )
            elif share != bars[judge][1]:
                bars[judge] = update_progress_artifact(bars[judge][0], share), share

    def keep_updating() -> None:
        while not ended.wait(_SECONDS_BETWEEN_UPDATES):
            update()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(copy_context().run, keep_updating)  # if it fails, the judges go on without bars
        try:
            yield
        finally:
            ended.set()
    update()
