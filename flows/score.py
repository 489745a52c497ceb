"""The `score` and `rescore` flows: extract, judge and check, aggregate, validate, publish."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from prefect.client.schemas.objects import State
from prefect.futures import PrefectFuture
from prefect.states import Completed, Failed

from voirdire.flows.keys import secret_keys
from voirdire.flows.parameters import Config, Only
from voirdire.pipeline.publish import Summary
from voirdire.pipeline.run import Run
from voirdire.pipeline.shards import Assignment
from voirdire.settings.project import CONFIG_NAME, load_project
from voirdire.tasks.artifacts import live_progress, show_results
from voirdire.tasks.boundary import discreet_flow, handed_over_run, warnings_to_prefect
from voirdire.tasks.steps import aggregate, check_drift, extract, judge_shard, publish, validate


@discreet_flow
def score(config: Config = CONFIG_NAME, only: Only = ()) -> State[Any]:
    """Judge what is not yet judged, and publish the results."""
    with open_run(config, only, "score") as run:
        extract(run)
        return judge_and_publish(run)


@discreet_flow
def rescore(config: Config = CONFIG_NAME, only: Only = ()) -> State[Any]:
    """Check the judges for drift, then judge new samples, changed rules and what is unrated."""
    with open_run(config, only, "rescore") as run:
        extract(run)
        check_drift(run)
        return judge_and_publish(run)


def judge_and_publish(run: Run) -> State[Any]:
    with live_progress(run) as wait_for:
        for stage in run.stages():
            wait_for(_fan_out(run, stage))
    aggregate(run)
    summary = publish(run, validate(run))
    show_results(run.project, summary)
    return final_state(summary)


def _fan_out(run: Run, stage: list[Assignment]) -> list[PrefectFuture[None]]:
    """All judges side by side, each with a few shards at a time."""
    futures: dict[str, list[PrefectFuture[None]]] = {}
    for job in sorted(stage, key=lambda job: job.shard.number):
        earlier, lanes = futures.setdefault(job.judge, []), run.docket.lanes(job.judge)
        before = earlier[-lanes:][:1] if len(earlier) >= lanes else []
        arguments = run, job.judge, job.shard.number + 1, job.key
        earlier.append(judge_shard.submit(*arguments, wait_for=before))  # type: ignore[call-overload]
    return [future for own in futures.values() for future in own]


def final_state(summary: Summary) -> State[Any]:
    if summary.problems:
        return Failed(name="Shortfall" if summary.published else "Failed", message=" ".join(summary.problems))
    return Completed(
        message=f"{summary.rated:,} judgments rated, {summary.unrated:,} unrated, {summary.calls:,} calls."
    )


@contextmanager
def open_run(config: str, only: Sequence[str], name: str) -> Iterator[Run]:
    """A run from Prefect waits its turn for the output folder."""
    if run := handed_over_run():
        with run:
            yield run
        return
    project = load_project(config)
    with secret_keys(project), warnings_to_prefect(project), Run(project, only, name, wait=True) as run:
        yield run
