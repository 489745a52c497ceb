"""The flows that work on published results: `validate`, `audit`, `probe` and `release`."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any

from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed
from pydantic import Field

from voirdire.diagnostics.published import outcome_of
from voirdire.flows.keys import secret_keys
from voirdire.flows.parameters import Config, Only
from voirdire.flows.score import final_state
from voirdire.results.text_tables import TextTable
from voirdire.settings.project import CONFIG_NAME, load_project
from voirdire.tasks.artifacts import show, show_results
from voirdire.tasks.boundary import discreet_flow


@discreet_flow
def validate(config: Config = CONFIG_NAME) -> State[Any]:
    """Publish the latest judgments again under today's labels. No judge is called."""
    from voirdire.pipeline.restate import restate

    project = load_project(config)
    summary = restate(project, wait=True)
    show_results(project, summary)
    return final_state(summary)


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
    from voirdire.diagnostics.audit import audit as study

    project = load_project(config)
    with secret_keys(project):
        return _shown(lambda: study(project, judge or None, n, wait=True))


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
    from voirdire.diagnostics.probe import probe as study

    project = load_project(config)
    with secret_keys(project):
        return _shown(lambda: study(project, n, judges, repeats, wait=True))


def _shown(study: Callable[[], list[TextTable]]) -> State[Any]:
    text_tables, problem = outcome_of(study)
    for text_table in text_tables:
        show(text_table)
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
    from voirdire.releases.freeze import freeze

    name = name or f"{datetime.now(UTC):%Y%m%d-%H%M%S}"
    folder = freeze(load_project(config), name, notes or None)
    show(TextTable("release", "Release", ["name", "folder"], [[name, folder]]))
    return Completed(message=f"Released as {folder}.")
