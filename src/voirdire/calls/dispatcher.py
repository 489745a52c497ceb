"""The dispatcher admits each call and records how it went.

There is one for a run, so that limits, the budget and the journal hold for all its shards.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from voirdire.calls.breaker import Breaker
from voirdire.calls.journal import Entry, Journal, Spending
from voirdire.calls.money import Budget
from voirdire.calls.pacing import Pace
from voirdire.calls.refusals import Refusals
from voirdire.calls.replies import TOO_LARGE, WORKER_LOST, Failure, Reply, Trouble, Usage
from voirdire.calls.served_model import ServedModel

History = dict[bytes, list[Entry]]
_UNREAD = ("timeout", TOO_LARGE, WORKER_LOST)
"""A call whose reply was not awaited, or not read, may be billed all the same."""


class Ticket(NamedTuple):
    """Leave to make one call. It holds a slot and a part of the budget until it is settled."""

    judge: str
    owner: str
    round: int
    started: float
    worst_cost: float
    probe: bool
    patience: float


@dataclass(slots=True)
class CallReport:
    """How one call went."""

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


@dataclass
class JudgeState:
    """One judge's limits, spending and calls in this run."""

    identity: str
    pace: Pace
    breaker: Breaker | None
    served: ServedModel | None = None
    spent: Spending = field(default_factory=Spending)
    refusals: Refusals = field(default_factory=Refusals)
    stopped: Failure | None = None
    calls: dict[float, Ticket] = field(default_factory=dict)
    """The calls that are still out, by when they began."""
    admitted: int = 0
    last_reply: float = -1e9
    waiting: dict[asyncio.Future[None], float] = field(default_factory=dict)

    def wake(self) -> None:
        for future in sorted(self.waiting, key=self.waiting.__getitem__):
            if not future.done():
                future.set_result(None)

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

    def claim(self, owner: str, keys: Sequence[bytes]) -> tuple[History, set[bytes]]:
        """The journal's entries for the keys, and those keys that another owner is asking."""
        self._save()
        own = set(keys)
        taken = set().union(*(own & claimed for claimed in self._claims.values()))
        self._claims[owner] = own - taken
        return self.journal.recall(self._claims[owner]), taken

    def release(self, owner: str) -> None:
        """Ends the owner's claim. Calls that it broke off give back their slots, and may have been billed."""
        self._save()
        self._claims.pop(owner, None)
        for state in self.states.values():
            for ticket in [ticket for ticket in state.calls.values() if ticket.owner == owner]:
                del state.calls[ticket.started]
                state.pace.held -= 1
                self.budget.settle(ticket.worst_cost, ticket.worst_cost)
        self._wake_all()
        if self._broken:
            raise self._broken

    def strangers(self, judge: str, stored: list[str], decide: bool) -> set[str]:
        """The models whose replies do not count for the judge. See `ServedModel.strangers`."""
        served = self.states[judge].served
        return served.strangers(stored, decide) if served else set()

    def stop(self, judge: str, failure: Failure) -> None:
        """Stops one judge. What it has not judged stays unrated."""
        state = self.states[judge]
        state.stopped = state.stopped or failure
        state.wake()

    def halt(self, error: Exception) -> None:
        """Ends the run: whoever waits for a slot, or asks for one, gets the error."""
        self._broken = self._broken or error
        self._wake_all()

    async def admit(self, judge: str, owner: str, order: float, worst_cost: float) -> Ticket:
        """Waits for a free slot. The lowest order goes first. Raises Failure once the judge is stopped."""
        state, loop = self.states[judge], asyncio.get_running_loop()
        while True:
            now = loop.time()
            paused = state.breaker if state.breaker and state.breaker.paused else None
            affordable = self.budget.fits(worst_cost)
            if not affordable and not self.budget.open_calls:
                self.stop(judge, Failure(Trouble.FATAL, "budget", self.budget.why_not(worst_cost)))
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
        while now in state.calls:
            now += 1e-6
        self.budget.reserve(worst_cost)
        ticket = Ticket(judge, owner, state.pace.take(), now, worst_cost, bool(paused), state.pace.patience)
        state.calls[now] = ticket
        state.admitted += 1
        return ticket

    def settle(self, ticket: Ticket, report: CallReport) -> bool:
        """Records how a call went. True if a failed try is not to be held against its judgment."""
        state, loop = self.states[ticket.judge], asyncio.get_running_loop()
        now, trouble = loop.time(), report.trouble
        del state.calls[ticket.started]
        cause = report.entry.cause if isinstance(report.entry, Failure) else None
        self.budget.settle(ticket.worst_cost, ticket.worst_cost if cause in _UNREAD else report.cost or 0.0)
        if ticket.worst_cost:
            self._wake_all()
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
            self.stop(ticket.judge, why)
        if not report.known_bad and (why := state.refusals.hear(report.entry, report.sample_id)):
            self.stop(ticket.judge, why)
        return cause == WORKER_LOST or self._weigh(state, ticket, report, now)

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
        self._wake_all()

    def _wake_all(self) -> None:
        """The judge with the fewest calls goes first, so that none takes all of a tight budget."""
        for state in sorted(self.states.values(), key=lambda state: state.admitted):
            state.wake()
