"""The dispatcher admits each call and records how it went.

There is one for a run, so that limits, the budget and the journal hold for all its shards,
wherever they are judged.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from voirdire.calls.breaker import Breaker
from voirdire.calls.journal import Entry, Journal, Spending
from voirdire.calls.money import Budget
from voirdire.calls.pacing import Pace
from voirdire.calls.replies import TOO_LARGE, Failure, Reply, Trouble, Usage
from voirdire.calls.served_model import ServedModel

History = dict[bytes, list[Entry]]


class Ticket(NamedTuple):
    judge: str
    round: int
    started: float
    worst_cost: float
    probe: bool
    patience: float


@dataclass(slots=True)
class CallReport:
    key: bytes
    entry: Entry
    sample_id: str
    usage: Usage | None = None
    cost: float | None = None
    trouble: Trouble | None = None
    detail: str = ""
    retry_after: float = 0
    known_bad: bool = False
    """The request has failed before, so that its failing says little about the judge."""
    separate_slots: int = 0
    """The engine's, if a reply came."""


class Desk(Protocol):
    """What a shard needs of the dispatcher."""

    async def claim(self, owner: str, keys: Sequence[bytes]) -> tuple[History, set[bytes]]:
        """The journal's entries for the keys, and those keys that another owner is asking."""

    async def release(self, owner: str) -> None: ...

    async def strangers(self, judge: str, stored: list[str], decide: bool) -> set[str]:
        """The models whose replies do not count for the judge. See `ServedModel.strangers`."""

    async def admit(self, judge: str, order: float, worst_cost: float, most: int) -> list[Ticket]:
        """Waits for a free slot, and takes up to `most` if more are free. The lowest order goes first.

        Raises Failure once the judge is stopped.
        """

    async def settle(self, ticket: Ticket, report: CallReport) -> bool:
        """True if a failed try is not to be held against its judgment."""

    async def stop(self, judge: str, failure: Failure) -> None: ...


@dataclass
class JudgeState:
    identity: str
    pace: Pace
    breaker: Breaker | None
    served: ServedModel | None = None
    spent: Spending = field(default_factory=Spending)
    stopped: Failure | None = None
    calls: set[float] = field(default_factory=set)
    """When each call that is still out began."""
    last_reply: float = -1e9
    waiting: dict[asyncio.Future[None], float] = field(default_factory=dict)

    def wake(self) -> None:
        for future in sorted(self.waiting, key=self.waiting.__getitem__):
            if not future.done():
                future.set_result(None)

    def free_slot(self) -> None:
        self.pace.held -= 1
        self.wake()

    def end_rest(self) -> None:
        self.pace.rested()
        self.wake()


class Dispatcher:
    def __init__(self, journal: Journal, budget: float | None) -> None:
        self.journal, self.budget = journal, Budget(budget)
        self.states: dict[str, JudgeState] = {}
        self._claims: dict[str, set[bytes]] = {}
        self._unsaved: list[tuple[JudgeState, CallReport, float]] = []
        self._broken: Exception | None = None

    async def claim(self, owner: str, keys: Sequence[bytes]) -> tuple[History, set[bytes]]:
        self._save()
        own = set(keys)
        taken = set().union(*(own & claimed for claimed in self._claims.values()))
        self._claims[owner] = own - taken
        return self.journal.recall(self._claims[owner]), taken

    async def release(self, owner: str) -> None:
        self._save()
        self._claims.pop(owner, None)
        if self._broken:
            raise self._broken

    async def strangers(self, judge: str, stored: list[str], decide: bool) -> set[str]:
        served = self.states[judge].served
        return served.strangers(stored, decide) if served else set()

    async def stop(self, judge: str, failure: Failure) -> None:
        state = self.states[judge]
        state.stopped = state.stopped or failure
        state.wake()

    async def admit(self, judge: str, order: float, worst_cost: float, most: int) -> list[Ticket]:
        state, loop = self.states[judge], asyncio.get_running_loop()
        while True:
            now = loop.time()
            paused = state.breaker if state.breaker and state.breaker.paused else None
            affordable = self.budget.fits(worst_cost)
            if not affordable and not self.budget.open_calls:
                cure = f"the next call could pass the budget of ${self.budget.limit:g}. Run again to go on"
                await self.stop(judge, Failure(Trouble.FATAL, "budget", cure))
            if self._broken:
                raise self._broken
            if state.stopped:
                raise Failure(Trouble.FATAL, state.stopped.cause, state.stopped.detail)
            if affordable and state.pace.held < state.pace.limit and not (paused and now < paused.next_probe):
                break
            state.waiting[future := loop.create_future()] = order
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(future, 0.1 if paused else None)
            finally:
                del state.waiting[future]
        if paused:
            paused.probing(now)
        most = 1 if paused else min(most, state.pace.limit - state.pace.held)
        tickets: list[Ticket] = []
        while len(tickets) < most and self.budget.fits(worst_cost):
            while now in state.calls:
                now += 1e-6
            state.calls.add(now)
            self.budget.reserve(worst_cost)
            tickets.append(
                Ticket(judge, state.pace.take(), now, worst_cost, bool(paused), state.pace.patience)
            )
        return tickets

    async def settle(self, ticket: Ticket, report: CallReport) -> bool:
        state, loop = self.states[ticket.judge], asyncio.get_running_loop()
        now, trouble = loop.time(), report.trouble
        state.calls.discard(ticket.started)
        # A call whose reply was not awaited, or not read, may be billed all the same.
        unread = isinstance(report.entry, Failure) and report.entry.cause in ("timeout", TOO_LARGE)
        cost = ticket.worst_cost if unread else report.cost or 0.0
        self.budget.settle(ticket.worst_cost, cost)
        if ticket.worst_cost:
            for other in self.states.values():
                other.wake()
        if not self._unsaved:
            loop.call_soon(self._save)
        self._unsaved.append((state, report, report.retry_after))
        if report.separate_slots:
            state.pace.fit(report.separate_slots)
        if report.usage:
            state.last_reply = now
            state.pace.answered(ticket.round, now - ticket.started)
        elif trouble is Trouble.THROTTLED:
            state.pace.throttled(ticket.round, len(state.calls))
        elif trouble is Trouble.TIMEOUT:
            state.pace.timed_out(ticket.round)
        if (
            isinstance(report.entry, Reply)
            and state.served
            and (why := state.served.hear(report.entry.model))
        ):
            await self.stop(ticket.judge, why)
        return self._weigh(state, ticket, report, now)

    def abandon(self, ticket: Ticket) -> None:
        """For a call whose worker was lost. It may have been billed."""
        state = self.states[ticket.judge]
        state.calls.discard(ticket.started)
        self.budget.settle(ticket.worst_cost, ticket.worst_cost)
        state.free_slot()

    def _weigh(self, state: JudgeState, ticket: Ticket, report: CallReport, now: float) -> bool:
        breaker, trouble = state.breaker, report.trouble
        if not breaker or trouble in (Trouble.SAMPLE, Trouble.FATAL):
            return False
        if trouble is None or (breaker.waking and report.usage):
            breaker.succeeded(now)
            return False
        busy = trouble is Trouble.THROTTLED and (
            min(state.calls, default=now) < ticket.started - 0.5
            or now - state.last_reply < 2 + report.retry_after
        )
        # These two are never the sample's doing.
        telling = not report.known_bad or trouble in (Trouble.UNREACHABLE, Trouble.THROTTLED)
        if not busy and (telling or breaker.waking):
            breaker.failed(report.sample_id, trouble, ticket.started, now)
        if not busy and ticket.probe and breaker.hopeless(trouble, now) and not state.stopped:
            cure = f"it failed on sample after sample ({report.detail}). Mend that, then run again"
            state.stopped = Failure(Trouble.FATAL, "gave_up", cure)
        return busy or ticket.probe or breaker.waking

    def _save(self) -> None:
        """One commit for the replies that arrived together. Their slots are free only after it."""
        unsaved, self._unsaved = self._unsaved, []
        if not unsaved:
            return
        spending: dict[str, Spending] = {}
        for state, report, cooling in unsaved:
            for account in (state.spent, spending.setdefault(state.identity, Spending())):
                account.add(report.usage, report.cost)
            if cooling:
                asyncio.get_running_loop().call_later(cooling, state.end_rest)
            else:
                state.pace.held -= 1
        try:
            self.journal.record([(report.key, report.entry) for _, report, _ in unsaved], spending)
        except Exception as error:
            self._broken = error
        for state in self.states.values():
            state.wake()
