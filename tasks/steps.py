"""The tasks of `score`, `rescore` and `validate`. Each takes the results of those before it.

A single call is retried inside its shard, where the judge's errors are understood. If Prefect retries the
whole shard, the journal has all replies so far.
"""

from pathlib import Path

from voirdire.pipeline import draft, drift, judge, routing
from voirdire.pipeline import publish as publishing
from voirdire.pipeline.draft import DraftFile, StatisticsFile
from voirdire.pipeline.inputs import Inputs, read_inputs
from voirdire.pipeline.judge import Judged, ShardFile
from voirdire.pipeline.publish import Summary
from voirdire.pipeline.rejudge import confirm_new_prompts
from voirdire.pipeline.routing import RoutingFile
from voirdire.pipeline.run import BaseRun, Run
from voirdire.pipeline.shards import Assignment
from voirdire.results.alerts.alert import Alert
from voirdire.tasks import artifacts
from voirdire.tasks.boundary import forget_errors
from voirdire.tasks.policy import step


@step("extract")
def extract(run: Run) -> Inputs:
    forget_errors(run.project)
    inputs = read_inputs(run)
    confirm_new_prompts(run)
    return inputs


@step("check drift")
def check_drift(run: Run, inputs: Inputs) -> list[Alert]:
    return drift.check_drift(run, inputs.samples)


@step("{job.name}", cached_as=lambda given: given["job"].file)
def judge_shard(run: Run, inputs: Inputs, job: Assignment) -> ShardFile:
    return judge.judge_shard(run, inputs, job)


@step("cascade, step {number}")
def route(run: Run, inputs: Inputs, number: int, judged: Judged, before: RoutingFile | None) -> RoutingFile:
    return routing.route(run, inputs, number, judged, before)


@step("aggregate")
def aggregate(
    run: Run, inputs: Inputs, judged: Judged, routes: RoutingFile | None, drifted: list[Alert] | None
) -> DraftFile:
    return draft.aggregate_shards(run, inputs, judged, routes, drifted or [])


@step("aggregate")
def aggregate_published(run: BaseRun) -> DraftFile:
    return draft.aggregate_published(run)


@step("validate", cached_as=lambda given: given["scores"].statistics_path)
def validate(run: BaseRun, scores: DraftFile) -> StatisticsFile:
    return draft.validate(run, scores)


@step("publish", retry=False)  # it uses up the draft
def publish(run: BaseRun, scores: DraftFile, statistics: StatisticsFile) -> Summary:
    return publishing.publish(run, scores, statistics)


@step("report")
def report(run: BaseRun, summary: Summary) -> Path:
    publishing.report(run, summary)
    artifacts.show_results(run.project, summary)
    return run.project.out.report
