"""How far the judges of a run have got."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from voirdire.pipeline.shards import Assignment


class Progress:
    """The assignments of a run so far, and how many judgments of each are done. Both go by their keys."""

    def __init__(self) -> None:
        self.assignments: dict[str, Assignment] = {}
        self.done: dict[str, float] = {}
        self._open: dict[str, str] = {}

    def expect(self, jobs: Iterable["Assignment"]) -> None:
        for job in jobs:
            finished = job.file.exists()
            self.done[job.key] = job.size if finished else 0
            self.assignments[job.key] = job
            if not finished:
                self._open[job.key] = job.judge

    def finish(self, job: "Assignment") -> bool:
        """True if its judge has no other assignment left."""
        self._open.pop(job.key, None)
        return job.judge not in list(self._open.values())

    def by_judge(self) -> dict[str, tuple[int, int]]:
        """The judgments that are done, and all of them."""
        counts: dict[str, tuple[int, int]] = {}
        latest = {job.name: job for job in list(self.assignments.values())}  # a cascade revisits shards
        for job in latest.values():
            done, total = counts.get(job.judge, (0, 0))
            counts[job.judge] = done + round(self.done[job.key]), total + job.size
        return counts
