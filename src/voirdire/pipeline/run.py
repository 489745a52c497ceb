"""One run, from reading the input to publishing."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl

from voirdire.digest import digest, file_digest
from voirdire.errors import listed
from voirdire.garbage import rare_collections
from voirdire.gold.catalog import catalog_in
from voirdire.gold.collect import collect_gold
from voirdire.pipeline.cascade import COLUMNS, Call, Router
from voirdire.pipeline.docket import Docket
from voirdire.pipeline.provenance import judge_rows, source_rows
from voirdire.pipeline.publish import Summary, conclude
from voirdire.pipeline.shards import Assignment, Selection, plan_shards
from voirdire.providers.pool import JudgePool
from voirdire.remote.cluster import on_cluster
from voirdire.results.aggregate import Basis, aggregate
from voirdire.results.gate import baseline
from voirdire.results.inputs import note_inputs
from voirdire.results.statistics import Tables, statistics, statistics_key
from voirdire.rubric.load import load_rubric
from voirdire.rubric.stored import criteria_rows
from voirdire.samples.extract import extract
from voirdire.settings.project import Project
from voirdire.store.duck import parquet
from voirdire.store.ownership import refuse_foreign_files, remove_work_files
from voirdire.store.snapshot import drafting, new_run_id

log = logging.getLogger(__name__)


class Run:
    """Holds the output folder from its creation until it is closed."""

    def __init__(
        self,
        project: Project,
        only: Sequence[str] = (),
        flow: str = "score",
        wait: bool = False,
    ) -> None:
        self.project, self.only = project, list(only)
        for name in only:
            project.judge(name)
        self.rubric = load_rubric(project)
        refuse_foreign_files(project.out)
        self._resources = ExitStack()
        self._resources.enter_context(project.out.locked(wait))
        self._resources.enter_context(rare_collections())
        self.summary = Summary(new_run_id(), flow)
        self.alerts: list[dict[str, Any]] = []
        self._final: dict[str, list[Assignment]] = {}
        self._router: Router | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._resources.__exit__(*error)  # the draft explains a full disk

    def close(self) -> None:
        self._resources.close()

    @cached_property
    def docket(self) -> Docket:
        """Reads and checks all input. Whatever is wrong with it shows here, before any call."""
        baseline(self.project)
        samples = extract(self.project, self.rubric)
        tasks = set(samples.index["task"].unique())
        if unused := [task for task in self.rubric.tasks if task not in tasks]:
            log.warning(f"No sample belongs to these tasks of the rubric: {listed(unused)}.")
        self.shards = plan_shards(samples.index, self.rubric)
        self.gold = collect_gold(self.project, catalog_in(samples, self.rubric.rules))
        pool = self._resources.enter_context(JudgePool(self.project, self.rubric))
        self._resources.enter_context(on_cluster(pool))
        return Docket(pool, samples)

    def assignments(self, judge: str, selections: list[Selection] | None = None) -> list[Assignment]:
        """One for each shard."""
        docket = self.docket
        entry = self.project.judges.get(judge)
        selections = selections or [Selection(entry.sample if entry else 1, self.project.seed)] * len(
            self.shards
        )
        offline = bool(self.only) and judge not in self.only
        return [
            docket.assignment(judge, *pair, offline) for pair in zip(self.shards, selections, strict=True)
        ]

    @cached_property
    def _first_stage(self) -> list[Assignment]:
        later = self.project.cascade.judges[1:] if self.project.cascade else []
        self._final = {j: self.assignments(j) for j in self.docket.pool.providers if j not in later}
        return self.docket.enter(job for jobs in self._final.values() for job in jobs)

    def stages(self) -> Iterator[list[Assignment]]:
        """The work that is left. Each list must be done before the next is asked for."""
        yield self._first_stage
        if (cascade := self.project.cascade) and any(shard.judged[0] for shard in self.shards):
            first = self._judgments(cascade.judges[0])
            self._router = Router(cascade, first, self.rubric, self.gold, self.project.seed)
            planner = self._router.calls()
            with suppress(StopIteration):
                calls = next(planner)
                while True:
                    yield [job for call in calls for job in self._enter(call, first)]
                    calls = planner.send([self._judgments(call.judge) for call in calls])

    def _files(self, judge: str) -> list[Path]:
        return [self.docket.files[job.key] for job in self._final[judge] if job.size]

    def _judgments(self, judge: str) -> pl.DataFrame:
        return pl.read_parquet(self._files(judge), columns=list(COLUMNS), glob=False)

    def _enter(self, call: Call, cells: pl.DataFrame) -> list[Assignment]:
        """A judge's later assignments hold its earlier ones, whose replies are in the journal."""
        marked = cells.select("sample_id", "rule", wanted=call.wanted, escalated=call.escalated)
        selections, start = [], 0
        for shard in self.shards:
            own = marked.slice(start, shard.judged[0])
            wanted, escalated = (frozenset(own.filter(c)[:, :2].rows()) for c in ("wanted", "escalated"))
            selections.append(Selection(only=wanted, escalated=escalated))
            start += own.height
        before = {job.key for job in self._final.get(call.judge, ())}
        self._final[call.judge] = self.assignments(call.judge, selections)
        return self.docket.enter(job for job in self._final[call.judge] if job.key not in before)

    def start_early(self) -> None:
        """Lets the judges work while Prefect is still starting. Its tasks then join them."""
        for job in self._first_stage:
            self.docket.start(job.key)

    def judge(self, key: str) -> None:
        self.docket.start(key).result()

    def aggregate(self) -> None:
        files = [file for judge in self._final for file in self._files(judge)]
        tables = {
            "criteria": criteria_rows(self.rubric.rules),
            "judges": judge_rows(self.docket.pool),
            "sources": source_rows(self.docket.pool),
        }
        self.basis = Basis(
            samples="(SELECT * EXCLUDE (_digest, _size, _prefix) FROM "
            f"{parquet([self.docket.samples.path])})",
            judgments=parquet(files),
            rules=self.rubric.rules,
            tables=tables,
            gold=self.gold,
            fingerprint=digest(self.docket.samples.path.name, [file_digest(file) for file in files]),
        )
        if self._router:
            prices = {j["judge"]: j["cost"] / j["calls"] for j in tables["judges"] if j.get("cost")}
            tables["cascade"], self.basis.routes = self._router.rows(prices), self._router.routes()
        self.draft = self._resources.enter_context(drafting(self.project.out, self.summary.run_id))
        aggregate(self.draft, self.basis, self.project)

    def statistics_key(self) -> str:
        return statistics_key(self.basis, self.project)

    def statistics(self) -> Tables:
        return statistics(self.draft.db, self.basis, self.project)

    def publish(self, tables: Tables) -> Summary:
        pool, summary = self.docket.pool, self.summary
        spent = [state.spent for state in pool.dispatcher.states.values()]
        for name in ("calls", "input_tokens", "output_tokens"):
            setattr(summary, name, sum(getattr(account, name) for account in spent))
        costs = [account.cost for account in spent if account.cost is not None]
        summary.cost = sum(costs) if costs else None
        tables = tables | {"alerts": tables["alerts"] + self.alerts}
        conclude(self.draft, tables, summary, self.project, pool.journal, self.only or None)
        if summary.published:
            note_inputs(self.project)
            used = [*self.docket.files.values(), self.docket.samples.path, self.draft.scratch]
            remove_work_files(self.project.out, but=used)
        return summary
