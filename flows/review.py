"""The flows that work on published results: `validate`, `audit`, `probe` and `release`."""

from datetime import UTC, datetime
from typing import Annotated, Any

from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed
from pydantic import Field

from voirdire.diagnostics.audit import auditing
from voirdire.diagnostics.probe import probing
from voirdire.diagnostics.published import Study
from voirdire.flows.keys import secret_keys
from voirdire.flows.parameters import Config, Only
from voirdire.flows.score import final_state, validate_steps
from voirdire.limits import INTERRUPTIBLE
from voirdire.pipeline.run import BaseRun
from voirdire.settings.project import CONFIG_NAME, Project, load_project
from voirdire.tasks.boundary import discreet_flow
from voirdire.tasks.review import ask, compare, freeze, scratch_folder


@discreet_flow
def validate(config: Config = CONFIG_NAME) -> State[Any]:
    """Publish the latest judgments again under today's labels. No judge is called."""
    with BaseRun(load_project(config), "validate", wait=True) as run:
        return final_state(validate_steps(run))


@discreet_flow
def audit(
    config: Config = CONFIG_NAME,
    judge: Annotated[
        str,
        Field(
            title="Auditing judge",
            description="Leave empty for the reference, an observer or the last judge.",
        ),
    ] = "",
    n: Annotated[int, Field(title="Answers", description="How many answers to audit.", ge=1)] = 200,
) -> State[Any]:
    """Have a stronger judge rate a sample, and compare the others with it."""
    project = load_project(config)
    with secret_keys(project), auditing(project, judge or None, n, wait=True) as study:
        return _study_steps(project, study)


@discreet_flow
def probe(
    config: Config = CONFIG_NAME,
    n: Annotated[int, Field(title="Answers", description="How many answers to alter.", ge=1)] = 20,
    judges: Only = (),
    repeats: Annotated[
        int, Field(title="Repeats", description="How often to ask the same, to measure noise.", ge=1)
    ] = 3,
) -> State[Any]:
    """Plant faults and harmless changes in answers, and see which of them move each judge."""
    project = load_project(config)
    with secret_keys(project), probing(project, n, judges, repeats, wait=True) as study:
        return _study_steps(project, study)


def _study_steps(project: Project, study: Study) -> State[Any]:
    """The judges side by side, and then their comparison."""
    with scratch_folder(project) as folder:
        asked = {judge: ask.submit(study, judge, folder) for judge in study.judges}
        problem = compare(study, {judge: future.result(INTERRUPTIBLE) for judge, future in asked.items()})
    return Failed(name="Shortfall", message=problem) if problem else Completed()


@discreet_flow
def release(
    config: Config = CONFIG_NAME,
    name: Annotated[str, Field(title="Name", description="Leave empty for the date and time.")] = "",
    notes: Annotated[
        str, Field(title="Notes", description="Known weaknesses. The release shows them under that heading.")
    ] = "",
) -> State[Any]:
    """Freeze the latest results as a release."""
    name = name or f"{datetime.now(UTC):%Y%m%d-%H%M%S}"
    folder = freeze(load_project(config), name, notes or None)
    return Completed(message=f"Released as {folder}.")
