"""The judging step: from one assignment to one file of judgments."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from voirdire.digest import code_digest, digest
from voirdire.files.write import write_table
from voirdire.judging.judgments import NO_GENERATION, cells_of, judge_cells
from voirdire.judging.protocol import AskOptions
from voirdire.pipeline.inputs import Inputs
from voirdire.pipeline.run import Run
from voirdire.pipeline.shards import Assignment, Selection
from voirdire.providers.pool import CHECK, JudgePool

_LANES = 4
"""Shards that a judge has open at once, so that one's last retries do not idle the server."""
_BATCH_LANES = 10
"""A batch can take a day, so enough shards to fill the largest one."""
_NO_BEARING = {"family", "panel", "base_url", "concurrency", "timeout", "startup_wait", "price", "batch"}
"""A judge's settings that change no verdict, or that its identity holds."""


@dataclass(frozen=True)
class ShardFile:
    """The file of one judge's judgments on one shard."""

    path: Path


Judged = dict[str, list[ShardFile]]
"""Each judge's files, in the order of the shards."""


def assignments(
    run: Run, inputs: Inputs, judge: str, selections: Sequence[Selection] | None = None
) -> list[Assignment]:
    """One for each shard that has work for the judge. `selections` has an entry for every shard."""
    project, entry = run.project, run.project.judges.get(judge)
    selections = selections or [Selection(entry.sample if entry else 1, project.seed)] * len(inputs.shards)
    offline = bool(run.only) and judge not in run.only and judge in run.pool.setups
    own, jobs = _judge_key(run.pool, inputs, judge), []
    for shard, selection in zip(inputs.shards, selections, strict=True):
        size, rules = shard.checked if judge == CHECK else shard.judged
        if size:
            key = digest(own, shard.content, rules, selection.fingerprint())
            jobs.append(Assignment(judge, shard, selection, offline, size, key, project.out.work))
    return jobs


def first_assignments(run: Run, inputs: Inputs) -> dict[str, list[Assignment]]:
    """Those of the checks, and of all judges that wait for no step of a cascade."""
    later = run.project.cascade.judges[1:] if run.project.cascade else []
    return {judge: assignments(run, inputs, judge) for judge in run.pool.providers if judge not in later}


def _judge_key(pool: JudgePool, inputs: Inputs, judge: str) -> str:
    """A hash of all that a judgment depends on, beside its sample's text and its rule."""
    entry = pool.project.judges.get(judge)
    how: object = None
    if setup := pool.setups.get(judge):
        how = setup.prompt, setup.templates.sources, setup.judge.model_dump(exclude=_NO_BEARING)
    elif entry and entry.recorded:  # these decide how its ratings file is read
        how = pool.project.encoding, [(r.criterion, r.kind, r.weight > 0) for r in pool.rubric.rules]
    return digest(judge, pool.identities[judge], how, inputs.samples.types, code_digest())


def lanes(pool: JudgePool, judge: str) -> int:
    """How many shards the judge has open at once."""
    setup = pool.setups.get(judge)
    return _BATCH_LANES if setup and setup.judge.batched else _LANES


def judge_shard(run: Run, inputs: Inputs, job: Assignment) -> ShardFile:
    """Only a shard with no failed judgment becomes `job.file`, which later runs take as it is."""
    if job.file.exists():
        return ShardFile(job.file)
    frame = _judgments(run, inputs, job)
    failed = frame.filter(pl.col("status") == "unrated", pl.col("cause") != NO_GENERATION).height
    finished = not failed and (job.judge != CHECK or job.shard.repeatable)
    write_table(frame, path := job.file if finished else job.folder / f"partial-{job.key}.parquet")
    if run.progress.finish(job):  # another judge may be waiting for its GPU
        run.pool.submit(run.pool.providers[job.judge].close()).result()
    return ShardFile(path)


def _judgments(run: Run, inputs: Inputs, job: Assignment) -> pl.DataFrame:
    done = run.progress.done
    done[job.key] = 0

    def count(judgments: float) -> None:
        done[job.key] += judgments

    samples = inputs.samples.rows(job.shard.start, job.shard.length)
    cells = cells_of(samples, run.rubric.rules_for, checks=job.judge == CHECK)
    provider, options = run.pool.providers[job.judge], AskOptions(job.shard.number, job.offline)
    frame = run.pool.submit(judge_cells(provider, cells, options, job.selection, count)).result()
    hard = job.selection.escalated
    escalated = (
        pl.Series([(s.sample_id, rule.id) in hard for s, rule in cells], dtype=pl.Boolean)
        if hard
        else pl.lit(False)
    )
    return frame.with_columns(judge=pl.lit(job.judge), escalated=escalated)
