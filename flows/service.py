"""`voirdire serve`: the deployments of a project, and the runner that starts their runs."""

import asyncio
import signal
from collections.abc import Callable
from typing import Any

from prefect import Flow, get_client
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from voirdire.digest import digest
from voirdire.flows.review import audit, probe, release, validate
from voirdire.flows.score import rescore, score
from voirdire.flows.tune import tune
from voirdire.settings.project import Project

FLOWS: tuple[Flow[..., Any], ...] = (score, rescore, validate, audit, probe, tune, release)
_SECONDS_BETWEEN_POLLS = 2
_SKIP_IF_BUSY = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)


def serve(project: Project, ready: Callable[[list[str]], None]) -> None:
    """Until it is told to stop. `ready` is given the deployments' names."""
    asyncio.run(_serve(project, ready))


async def _serve(project: Project, ready: Callable[[list[str]], None]) -> None:
    runner, suffix = Runner("voirdire", query_seconds=_SECONDS_BETWEEN_POLLS), await _suffix(project)
    for flow in FLOWS:
        await runner.aadd_deployment(await _deployment(flow, flow.name + suffix, project))
    ready([f"{flow.name}/{flow.name}{suffix}" for flow in FLOWS])
    signal.signal(signal.SIGINT, runner.handle_sigterm)  # or its runs would be Running for ever
    await runner.start()


async def _deployment(flow: Flow[..., Any], name: str, project: Project) -> RunnerDeployment:
    """All runs take turns at the output folder. Those of a schedule must not pile up there."""
    schedule = project.schedule if flow is rescore else None
    return await flow.ato_deployment(
        name,
        parameters={"config": str(project.path)},
        schedules=[Cron(schedule.cron, timezone=schedule.timezone)] if schedule else [],
        concurrency_limit=_SKIP_IF_BUSY if flow is rescore else None,
        tags=["voirdire"],
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


async def _suffix(project: Project) -> str:
    """Empty, unless the plain names are in use by another project or by a work pool."""
    own = f"-{digest(project.path)[:6]}"
    async with get_client() as client:
        await client.raise_for_api_version_mismatch()
        flow_id = await client.create_flow(score)
        found = {d.name: d for d in await client.read_deployments() if d.flow_id == flow_id}
    plain = found.get(score.name)
    theirs = plain and not plain.paused and plain.parameters.get("config") != str(project.path)
    return own if theirs or (plain and plain.work_pool_name) or score.name + own in found else ""
