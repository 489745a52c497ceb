"""The order of calls, chosen so that a server computes each shared prefix once."""

import asyncio
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from voirdire.judging.engine import Request
from voirdire.judging.own_format.shared_call import SharedCall
from voirdire.judging.protocol import Outcome

_WORTH_WAITING_FOR = 200
"""Characters of shared prompt."""


@dataclass(slots=True, eq=False)
class Job:
    """One request, until it has an outcome."""

    request: Request
    questions: int = 0
    outcome: Outcome | None = None
    sent: int = 0
    tries: int = 0
    """The calls that count against `retries`."""
    failed_before: bool = False
    was_lowered: bool = False
    """Its token limit has been set back to the judge's first."""
    missed: str | None = None
    model: str | None = None
    """As named by the reply behind `outcome`."""
    shared: SharedCall | None = None
    """For a judge with its own format, whose reply holds an outcome for each question."""
    followers: "deque[Job] | None" = None

    def lead(self, follower: "Job") -> None:
        self.followers = self.followers or deque()
        self.followers.append(follower)


def _head(chain: deque[Job]) -> Job:
    """The first job, followed by its own followers and then by the rest of the chain."""
    head = chain.popleft()
    chain.extendleft(reversed(head.followers or ()))
    head.followers = chain
    return head


class CallQueue:
    """The jobs that wait for a call.

    The first call with a source, and the first with an answer, lead; the others follow.

    A follower waits until its leader has been tried, and is then sent before any new leader, while
    the prefix is still in the server's cache. Leaders of other sources fill the slots meanwhile.

    Where each slot has a cache of its own, the followers form a chain instead: one `heir` after
    another takes the slot that its leader has left.
    """

    def __init__(self, jobs: Sequence[Job], share_prefixes: bool) -> None:
        self._leaders: deque[Job] = deque()
        self._ready: deque[Job] = deque()
        self._late: deque[Job] = deque()
        self._leading: dict[Job, None] = {}
        self._afar = self._chained = False
        self._changed = asyncio.Event()
        self.unfinished = len(jobs)
        by_source: dict[tuple[bytes, str], Job] = {}
        by_answer: dict[tuple[bytes, str, str], Job] = {}
        uses = Counter((job.request.cache_scope, *job.request.parts[1:n]) for job in jobs for n in (2, 3))
        firsts: list[Job] = []
        for job in jobs:
            scope, (_, source, answer, *_) = job.request.cache_scope, job.request.parts
            with_answer = uses[scope, source, answer]
            job.request.shared = uses[scope, source] > with_answer, with_answer > 1
            waits = share_prefixes and len(answer) >= _WORTH_WAITING_FOR
            leader = by_answer.setdefault((scope, source, answer), job) if waits else job
            (firsts.append if leader is job else leader.lead)(job)
        for job in firsts:
            source = job.request.parts[1]
            waits = share_prefixes and len(source) >= _WORTH_WAITING_FOR
            leader = by_source.setdefault((job.request.cache_scope, source), job) if waits else job
            (self._leaders.append if leader is job else leader.lead)(job)

    @property
    def waiting(self) -> int:
        """How many jobs `take` can give."""
        return len(self._ready) + len(self._leaders) + len(self._late)

    def take(self, probing: bool = False) -> Job:
        waiting = self._ready or self._leaders or self._late
        job = self._probe(waiting) if probing else waiting.popleft()
        if job.followers:
            self._leading[job] = None
        return job

    async def next(self, patience: float, probing: bool = False) -> Job | None:
        """None once every job is finished. No follower waits longer than `patience` in vain."""
        while self.unfinished:
            if self.waiting:
                return self.take(probing)
            self._changed.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), patience)
                continue
            for job in list(self._leading):
                (self._split if self._chained else self.tried)(job)
        return None

    def heir(self, job: Job) -> Job | None:
        """The first of its followers, which now leads the others."""
        self._chained = True
        self._leading.pop(job, None)
        chain, job.followers = job.followers, None
        if not chain:
            return None
        heir = _head(chain)
        if heir.followers:
            self._leading[heir] = None
        return heir

    def _split(self, job: Job) -> None:
        """The far half of a long chain is worth computing its prefix in a second slot."""
        if (chain := job.followers) and len(chain) > 2:
            far = [chain.pop() for _ in range(len(chain) // 2)]
            self._leaders.append(_head(deque(reversed(far))))

    def _probe(self, waiting: deque[Job]) -> Job:
        """By turns a job from the far end, in case the samples are at fault, and the one tried most."""
        self._afar = not self._afar
        if self._afar and self._leaders:
            return self._leaders.pop()
        job = waiting[-1] if self._afar else max(waiting, key=lambda job: job.sent)
        waiting.remove(job)
        return job

    def tried(self, job: Job) -> None:
        if job.followers:
            self._ready.extend(job.followers)
            job.followers = None
            del self._leading[job]
            self._changed.set()

    def again(self, job: Job, delay: float, last: bool = False) -> None:
        """A job that may hang once more goes `last`, where it keeps no other from a slot."""

        def put_back() -> None:
            (self._late if last else self._ready).append(job)
            self._changed.set()

        asyncio.get_running_loop().call_later(delay, put_back)

    def finished(self) -> None:
        self.unfinished -= 1
        if not self.unfinished:
            self._changed.set()
