"""Assignments on their way to becoming files of judgments."""

import asyncio
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from pathlib import Path

import polars as pl

from voirdire.digest import code_digest, digest
from voirdire.files.write import write_table
from voirdire.judging.judgments import NO_GENERATION, cells_of, judge_cells
from voirdire.judging.protocol import AskOptions, Provider
from voirdire.pipeline.shards import Assignment, Selection, Shard
from voirdire.providers.pool import CHECK, JudgePool
from voirdire.rubric.rubric import Rubric
from voirdire.samples.extract import SampleTable
from voirdire.samples.read import Sample

LANES = 4
"""Shards that a judge has open at once, so that one's last retries do not idle the server."""
_BATCH_LANES = 10
"""A batch can take a day, so enough shards to fill the largest one."""
_NO_BEARING = {"family", "panel", "base_url", "concurrency", "timeout", "startup_wait", "price", "batch"}
"""A judge's settings that change no verdict, or that its identity holds."""


async def judge_assignment(
    provider: Provider,
    job: Assignment,
    samples: list[Sample],
    rubric: Rubric,
    progress: Callable[[float], None],
) -> pl.DataFrame:
    cells = cells_of(samples, rubric.rules_for, checks=job.judge == CHECK)
    frame = await judge_cells(
        provider, cells, AskOptions(job.shard.number, job.offline), job.selection, progress
    )
    hard = job.selection.escalated
    escalated = (
        pl.Series([(s["sample_id"], rule.id) in hard for s, rule in cells], dtype=pl.Boolean)
        if hard
        else pl.lit(False)
    )
    return frame.with_columns(judge=pl.lit(job.judge), escalated=escalated)


class Docket:
    """A finished assignment is kept under its key, so a later run need not even read the journal."""

    def __init__(self, pool: JudgePool, samples: SampleTable) -> None:
        self.pool, self.samples = pool, samples
        self.total: Counter[str] = Counter()
        self.done: defaultdict[str, float] = defaultdict(float)
        self.files: dict[str, Path] = {}
        self._open: dict[str, Assignment] = {}
        self._started: dict[str, Future[None]] = {}
        self._lanes: dict[str, asyncio.Semaphore] = {}
        self._lock = threading.Lock()
        self._judges = {judge: self._judge_key(judge) for judge in pool.providers}

    def assignment(self, judge: str, shard: Shard, selection: Selection, offline: bool) -> Assignment:
        size, rules = shard.checked if judge == CHECK else shard.judged
        key = digest(self._judges[judge], shard.content, rules, selection.fingerprint())
        return Assignment(judge, shard, selection, offline and judge in self.pool.setups, size, key)

    def _judge_key(self, judge: str) -> str:
        """A hash of all that a judgment depends on, beside its sample's text and its rule."""
        pool, entry = self.pool, self.pool.project.judges.get(judge)
        how: object = None
        if setup := pool.setups.get(judge):
            how = setup.prompt, setup.templates.sources, setup.judge.model_dump(exclude=_NO_BEARING)
        elif entry and entry.recorded:  # these decide how its ratings file is read
            how = pool.project.encoding, [(r.criterion, r.kind, r.weight > 0) for r in pool.rubric.rules]
        return digest(judge, pool.identities[judge], how, self.samples.types, code_digest())

    def enter(self, jobs: Iterable[Assignment]) -> list[Assignment]:
        """Those of the assignments that an earlier run has not finished."""
        left = []
        for job in jobs:
            if not job.size:
                continue
            self.total[job.judge] += job.size
            if self._path(job, complete=True).exists():
                self.files[job.key] = self._path(job, complete=True)
                self.done[job.judge] += job.size
            else:
                self._open[job.key] = job
                left.append(job)
        return left

    def start(self, key: str) -> Future[None]:
        """Starts the assignment, or joins it if it is under way."""
        with self._lock:
            if key not in self._started:
                self._started[key] = self.pool.submit(self._work(self._open[key]))
            return self._started[key]

    def unfiled(self, key: str) -> Assignment | None:
        return self._open.get(key)

    def lanes(self, judge: str) -> int:
        setup = self.pool.setups.get(judge)
        return _BATCH_LANES if setup and setup.judge.batched else LANES

    def read(self, job: Assignment) -> list[Sample]:
        return self.samples.rows(job.shard.start, job.shard.length)

    async def _work(self, job: Assignment) -> None:
        def progress(judgments: float) -> None:
            self.done[job.judge] += judgments

        provider = self.pool.providers[job.judge]
        async with self._lanes.setdefault(job.judge, asyncio.Semaphore(self.lanes(job.judge))):
            frame = await judge_assignment(provider, job, self.read(job), self.pool.rubric, progress)
            await asyncio.to_thread(self.file, job, frame)
        if not any(other.judge == job.judge for other in list(self._open.values())):
            await provider.close()

    def file(self, job: Assignment, frame: pl.DataFrame) -> None:
        open_ = frame.filter(pl.col("status") == "unrated", pl.col("cause") != NO_GENERATION).height
        path = self._path(job, complete=not open_ and (job.judge != CHECK or job.shard.repeatable))
        write_table(frame, path)
        self.files[job.key] = path
        self._open.pop(job.key, None)

    def _path(self, job: Assignment, complete: bool) -> Path:
        return self.pool.project.out.work / f"{'shard' if complete else 'partial'}-{job.key}.parquet"
