"""The flows `score` and `rescore`, and the order of their tasks.

extract ─┬─ check (a task for each shard) ─┬─ aggregate ─ validate ─ publish ─ report
         └─ judge (judge x shard) ─────────┘
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from prefect.client.schemas.objects import State
from prefect.futures import PrefectFuture
from prefect.states import Completed, Failed

from voirdire.flows.keys import secret_keys
from voirdire.flows.parameters import Config, Only, Rejudge
from voirdire.limits import INTERRUPTIBLE
from voirdire.pipeline.draft import DraftFile
from voirdire.pipeline.inputs import Inputs
from voirdire.pipeline.judge import Judged, ShardFile, first_assignments, lanes
from voirdire.pipeline.publish import Summary
from voirdire.pipeline.routing import cascade_judges, routed_assignments
from voirdire.pipeline.run import BaseRun, Run
from voirdire.pipeline.shards import Assignment
from voirdire.results.conclusions.comparison import without_tasks
from voirdire.settings.project import CONFIG_NAME, load_project
from voirdire.tasks import artifacts, steps
from voirdire.tasks.boundary import discreet_flow, warnings_to_prefect


def score_steps(run: Run, tell: Callable[[str], object] = lambda _: None) -> Summary:
    """The DAG. The command, the API and the deployments all run this function."""
    inputs = steps.extract(run)
    tell(inputs.samples.read_as)
    with _on_workers(run), artifacts.live_progress(run.progress):
        drifted = steps.check_drift(run, inputs) if run.flow == "rescore" else None
        judged = _judge(run, inputs, first_assignments(run, inputs), after=drifted)
        routes, cascade = None, cascade_judges(run, inputs)
        for number in range(len(cascade)):
            so_far = {judge: judged[judge] for judge in cascade if judge in judged}
            routes = steps.route(run, inputs, number, so_far, routes)
            judged |= _judge(run, inputs, routed_assignments(run, inputs, routes), after=routes)
    return _publish(run, steps.aggregate(run, inputs, judged, routes, drifted))


def validate_steps(run: BaseRun) -> Summary:
    """The same from `aggregate` on, with the judgments that were published last."""
    return _publish(run, steps.aggregate_published(run))


def _publish(run: BaseRun, scores: DraftFile) -> Summary:
    with scores:
        statistics = steps.validate(run, scores)
        summary = steps.publish(run, scores, statistics)
    steps.report(run, summary)
    return summary


def _judge(run: Run, inputs: Inputs, work: dict[str, list[Assignment]], after: object) -> Judged:
    """All judges side by side. Each has a few shards open, and a further one waits for an earlier one."""
    jobs = sorted((job for own in work.values() for job in own), key=lambda job: job.shard.number)
    run.progress.expect(jobs)
    futures: dict[str, list[PrefectFuture[ShardFile]]] = {judge: [] for judge in work}
    for job in jobs:
        own, at_once = futures[job.judge], lanes(run.pool, job.judge)
        before: list[Any] = [after, own[-at_once]] if len(own) >= at_once else [after]
        own.append(steps.judge_shard.submit(run, inputs, job, wait_for=before))  # type: ignore[call-overload]
    return {judge: [future.result(INTERRUPTIBLE) for future in own] for judge, own in futures.items()}


def _on_workers(run: Run) -> AbstractContextManager[object]:
    if not run.project.runner:
        return nullcontext()
    from voirdire.remote.cluster import on_cluster

    return on_cluster(run.pool)


@discreet_flow
def score(config: Config = CONFIG_NAME, only: Only = (), rejudge: Rejudge = False) -> State[Any]:
    """Judge what is not yet judged, and publish the results."""
    with _deployed_run(config, only, rejudge, "score") as run:
        return final_state(score_steps(run))


@discreet_flow
def rescore(config: Config = CONFIG_NAME, only: Only = (), rejudge: Rejudge = False) -> State[Any]:
    """Check the judges for drift, then judge new samples, changed rules and what is unrated."""
    with _deployed_run(config, only, rejudge, "rescore") as run:
        return final_state(score_steps(run))


@contextmanager
def _deployed_run(config: str, only: Sequence[str], rejudge: bool, flow: str) -> Iterator[Run]:
    """A run that Prefect starts. It waits its turn for the output folder."""
    project = load_project(config)
    with (
        secret_keys(project),
        warnings_to_prefect(project),
        Run(project, only, flow, wait=True, rejudge=rejudge) as run,
    ):
        yield run


def final_state(summary: Summary) -> State[Any]:
    if summary.problems:
        message = without_tasks(" ".join(summary.problems))
        return Failed(name="Shortfall" if summary.published else "Failed", message=message)
    return Completed(
        message=f"{summary.rated:,} judgments rated, {summary.unrated:,} unrated, {summary.calls:,} calls."
    )
