"""The steps of the `validate` flow for commands that must not wait for a Prefect server."""

from contextlib import ExitStack

from voirdire.errors import VoirdireError
from voirdire.pipeline.draft import aggregate_published, validate
from voirdire.pipeline.publish import Summary, publish, report
from voirdire.pipeline.run import BaseRun
from voirdire.settings.project import Project


def restate_if_free(project: Project) -> Summary | None:
    """None while a run holds the output folder."""
    with ExitStack() as held:
        try:
            held.enter_context(project.out.locked())
        except VoirdireError:
            return None
        return restate(project, locked=True)


def restate(project: Project, locked: bool = False) -> Summary:
    """Publishes the latest judgments again. `locked` says that the caller holds the output folder."""
    with BaseRun(project, "validate", locked=locked) as run, aggregate_published(run) as scores:
        summary = publish(run, scores, validate(run, scores))
        report(run, summary)
    return summary
