"""What the steps of one run share: its settings, its hold on the output folder, and its judges."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Self

from voirdire.calls.journal import Journal
from voirdire.garbage import rare_collections
from voirdire.pipeline.progress import Progress
from voirdire.rubric.load import load_rubric
from voirdire.settings.project import Project
from voirdire.store.ownership import refuse_foreign_files
from voirdire.store.snapshot import new_run_id

if TYPE_CHECKING:
    from voirdire.providers.pool import JudgePool
    from voirdire.samples.extract import SampleTable


class BaseRun:
    """A run without judges. It holds the output folder until it is closed, and keeps no step's result."""

    only: Sequence[str] = ()

    def __init__(self, project: Project, flow: str, wait: bool = False, locked: bool = False) -> None:
        """`locked` says that the caller holds the output folder already."""
        self.project, self.flow = project, flow
        refuse_foreign_files(project.out)
        self._resources = ExitStack()
        if not locked:
            self._resources.enter_context(project.out.locked(wait))
        self.id, self.started = new_run_id(), datetime.now(UTC)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @cached_property
    def journal(self) -> Journal:
        return self._resources.enter_context(closing(Journal(self.project.out.journal)))


class Run(BaseRun):
    """A run with a pool of judges. Of these, it asks `only` some if any are named."""

    def __init__(
        self,
        project: Project,
        only: Sequence[str] = (),
        flow: str = "score",
        wait: bool = False,
        rejudge: bool = False,
    ) -> None:
        """With `rejudge`, it pays again for what an upgrade's new prompts have outdated."""
        self.rejudge = rejudge
        for name in only:
            project.judge(name)
        self.only, self.rubric, self.progress = only, load_rubric(project), Progress()
        super().__init__(project, flow, wait)
        self._resources.enter_context(rare_collections())

    @cached_property
    def samples(self) -> "SampleTable":
        """They are read once, since a query need not give the same rows again."""
        from voirdire.samples.extract import extract

        return extract(self.project, self.rubric)

    @cached_property
    def pool(self) -> "JudgePool":
        """It is slow to import, so it waits for its first use, when Prefect's server is on its way."""
        from voirdire.providers.pool import JudgePool

        return self._resources.enter_context(JudgePool(self.project, self.rubric))

    @cached_property
    def journal(self) -> Journal:
        return self.pool.journal
