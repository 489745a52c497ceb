"""`audit`: another judge rates a sample blind, and the conflicts go to a human."""

import re
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager

import polars as pl

from voirdire.diagnostics.published import Study, concluded, problems_of, some_samples, studying
from voirdire.errors import InputError
from voirdire.files.notes import write_own_table
from voirdire.judging.judgments import cells_of
from voirdire.judging.protocol import AskOptions
from voirdire.providers.pool import JudgePool
from voirdire.results.text_tables import TextTable
from voirdire.samples.sample import Sample
from voirdire.settings.project import Project
from voirdire.stats.intervals import wilson
from voirdire.store.duck import frame, script
from voirdire.store.results import Results
from voirdire.wording import percent

_LISTED = 30


def audit(project: Project, judge: str | None = None, n: int = 200) -> list[TextTable]:
    with auditing(project, judge, n) as study:
        return study.conduct()


@contextmanager
def auditing(project: Project, judge: str | None, n: int, wait: bool = False) -> Iterator[Study]:
    """Without a name, the auditor is the reference, an observer, or else the last judge."""
    observers = [name for name, entry in project.judges.items() if not entry.panel]
    judge = judge or next(filter(None, [project.reference, *observers, *reversed(project.judges)]), None)
    if not judge:
        raise InputError("An audit needs a judge, and the config has none.")
    project.judge(judge)
    with studying(project, wait) as (results, pool):
        yield _Audit(results, pool, judge, n)


class _Audit(Study):
    def __init__(self, results: Results, pool: JudgePool, judge: str, n: int) -> None:
        self.results, self.pool, self.judges = results, pool, [judge]
        voters = [row["judge"] for row in results.rows("FROM judges WHERE panel AND judge <> 'check'")]
        self.against, self.options, self.without = "the panel", AskOptions(), None
        if voters == [judge]:
            self.against = "its own earlier verdicts, so this is no independent audit"
            self.options = AskOptions(salt=results.value("SELECT run_id FROM meta"))
        elif judge in voters:
            self.against, self.without = "the rest of the panel", judge
        self.samples = some_samples(results, "count(score) > 0", n, pool.project.seed)

    def ask(self, judge: str) -> list[Future[pl.DataFrame]]:
        cells = cells_of(self.samples, self.pool.rubric.rules_for, checks=False)
        return [self.pool.ask(judge, cells, self.options)]

    def compare(self, said: Mapping[str, pl.DataFrame]) -> list[TextTable]:
        (judge,), verdicts = self.judges, _verdicts(self.results, self.without)
        problems = problems_of(self.pool, said)
        text_tables = _conflicts(self.pool.project, judge, self.against, self.samples, said[judge], verdicts)
        return concluded(text_tables, problems)


def _conflicts(
    project: Project,
    judge: str,
    against: str,
    samples: list[Sample],
    said: pl.DataFrame,
    verdicts: pl.DataFrame,
) -> list[TextTable]:
    """Writes them all to a file, and gives the tables that sum them up."""
    texts = pl.DataFrame([*map(dict, samples)], dict.fromkeys(("sample_id", "question", "answer"), pl.String))
    both = said.select("sample_id", "rule", "reasoning", "quote", auditor="value").join(
        verdicts, on=["sample_id", "rule"], maintain_order="left"
    )
    conflicts = both.filter(pl.col("auditor") != pl.col("panel")).join(
        texts, on="sample_id", maintain_order="left"
    )
    path = project.out.studies / f"audit-{re.sub(r'[^A-Za-z0-9.-]', '_', judge)}.csv".replace("/", "_")
    listed = conflicts.select("sample_id", "criterion", "panel", "auditor")
    path = write_own_table(listed.hstack(conflicts.select("reasoning", "quote", "question", "answer")), path)
    rows = [_row(str(group), part) for (group,), part in both.group_by("group", maintain_order=True)]
    compared = f"{(both['auditor'] != both['panel']).count():,} of {both.height:,} judgments compared"
    title = f"{conflicts.height:,} conflicts, with {compared}. All are in {path}, with the reasoning"
    return [
        TextTable(
            "audit",
            f"{judge} on {len(samples):,} answers, against {against}",
            ["criterion", "compared", "left open", "conflicts", "share (95% interval)"],
            rows,
        ),
        TextTable(
            "audit-conflicts", title, listed.columns, [list(row) for row in listed.head(_LISTED).rows()]
        ),
    ]


def _verdicts(results: Results, without: str | None) -> pl.DataFrame:
    with results.cursor() as db:
        source = "verdicts"
        if without:
            db.execute(script("keys") + script("panel"))
            source = "(FROM panel_without($1) JOIN keys USING (s) JOIN levels USING (r, level))"
        query = f"""SELECT sample_id, rule, c.criterion, "group", value AS panel FROM {source}
            JOIN criteria c USING (rule)"""
        return frame(db, query, [without] if without else [])


def _row(group: str, part: pl.DataFrame) -> list[object]:
    differs = part["auditor"] != part["panel"]
    compared, conflicts = differs.count(), int(differs.sum())
    if not compared:
        return [group, 0, part.height, 0, "-"]
    low, high = wilson(conflicts / compared, compared)
    return [
        group,
        compared,
        part.height - compared,
        conflicts,
        f"{percent(conflicts / compared)} ({low:.0%} to {high:.0%})",
    ]
