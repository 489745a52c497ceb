"""The steps of a run as tasks.

A judgment is retried inside its shard, where the judge's errors are understood. A retry of the
whole task is for a lost worker, and finds the journal where that one left off.
"""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, ParamSpec, TypeVar

import orjson
from prefect import Task, task
from prefect.cache_policies import NO_CACHE

from voirdire.pipeline import drift
from voirdire.pipeline.publish import Summary
from voirdire.pipeline.run import Run
from voirdire.results.statistics import Tables
from voirdire.tasks.boundary import discreet, forget_errors

P = ParamSpec("P")
R = TypeVar("R")


def step(function: Callable[P, R]) -> Task[P, R]:
    name = function.__name__.replace("_", " ")
    return Task(discreet(function), cache_policy=NO_CACHE, persist_result=False, task_run_name=name)


@step
def extract(run: Run) -> int:
    """Its cache is the file that it names by content: Prefect's would outlive a deleted file."""
    forget_errors(run.project)
    return run.docket.samples.index.height


@step
def check_drift(run: Run) -> None:
    drift.check_drift(run)


@task(
    cache_policy=NO_CACHE,
    persist_result=False,
    task_run_name="{judge}, shard {shard}",
)
@discreet
def judge_shard(run: Run, judge: str, shard: int, key: str) -> None:
    run.judge(key)


@step
def aggregate(run: Run) -> None:
    run.aggregate()


@discreet
def _by_content(_: Any, parameters: dict[str, Any]) -> str:
    return f"voirdire-statistics-{parameters['run'].statistics_key()}"


@task(
    task_run_name="validate",
    cache_key_fn=_by_content,
    cache_expiration=timedelta(days=30),
    persist_result=True,
    result_serializer="json",
)
@discreet
def validate(run: Run) -> str:
    """The statistics, as one JSON text: Prefect would walk a structure value by value."""
    return orjson.dumps(run.statistics()).decode()


@step
def publish(run: Run, statistics: str) -> Summary:
    tables: Tables = orjson.loads(statistics)
    return run.publish(tables)
