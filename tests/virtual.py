"""The real caller, dispatcher and journal against a modelled server, on a clock that skips all waiting."""

import asyncio
import random
import selectors
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

from voirdire.calls.breaker import Breaker
from voirdire.calls.dispatcher import Dispatcher, JudgeState
from voirdire.calls.journal import Journal
from voirdire.calls.money import Prices
from voirdire.calls.pacing import Pace
from voirdire.calls.replies import Failure, Reply, Trouble, Usage
from voirdire.judging.caller import Caller
from voirdire.judging.engine import Request
from voirdire.judging.protocol import AskOptions, Question, Rated
from voirdire.providers.http.failures import classify
from voirdire.rubric.scale import binary_scale
from voirdire.samples.sample import Sample

GOOD = Reply('{"reasoning": "", "quote": "", "verdict": true}')


class _Skipping(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "everything waits, and nothing will happen"
        self.now += timeout
        return []


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._skipping = _Skipping()
        super().__init__(self._skipping)

    def time(self):
        return self._skipping.now


class _Rule:
    scale, kind, quote_from, options = binary_scale(), "binary", "answer", ("true", "false")
    show = ()

    def needs_quote(self, _):
        return False


def now():
    return asyncio.get_running_loop().time()


def http_error(status, **headers):
    return classify(status, {k.replace("_", "-"): str(v) for k, v in headers.items()}, b"{}", None)


@dataclass
class Server:
    """An engine. `fault(sample, time)` gives a Failure, a Reply, "hang" or None."""

    fault: object = lambda sample, time: None
    latency: float = 0.5
    spread: float = 0.0
    slots: int = 10**6
    refuses: bool = False
    """Whether calls past its slots get a 429 instead of queueing."""
    timeout: float = 120
    calls: list = field(default_factory=list)
    finished: list = field(default_factory=list)
    worked: float = 0
    peak: int = 0
    active: int = 0
    separate_slots: int = 0
    identity, max_tokens, paced, at_once = {}, 100, True, 0

    def request(self, question):
        return Request(question, ("", "", question.sample["sample_id"], ""), "")

    async def open(self):
        self._slots, self._random = asyncio.Semaphore(self.slots), random.Random(0)

    async def close(self):
        pass

    async def send(self, request):
        sample = int(request.question.sample["sample_id"])
        self.calls.append((sample, now()))
        try:
            async with asyncio.timeout(self.timeout):
                return await self._serve(self.fault(sample, now())), Usage(10, 10)
        except TimeoutError:
            raise Failure(Trouble.TIMEOUT, "timeout", "no reply") from None

    async def _serve(self, fault):
        if self.refuses and self.active >= self.slots:
            fault = http_error(429, retry_after=1)
        if fault == "hang":
            await asyncio.sleep(1e9)
        if isinstance(fault, Failure):
            await asyncio.sleep(0.002)
            raise fault
        self.active += 1
        self.peak = max(self.peak, self.active)
        try:
            async with self._slots:
                seconds = self.latency * self._random.uniform(1 - self.spread, 1 + self.spread)
                await asyncio.sleep(seconds)
                self.worked += seconds
                self.finished.append(now())
        finally:
            self.active -= 1
        return fault or GOOD


def judge(server, samples, concurrency=None, retries=4, startup_wait=0):
    """How it went: the outcomes, the samples left unrated, the seconds, and why the judge stopped."""

    async def work():
        dispatcher = Dispatcher(Journal(Path(":memory:")), None)
        state = JudgeState("j", Pace(concurrency, server.timeout), Breaker(startup_wait=startup_wait))
        dispatcher.states["j"] = state
        prompter = SimpleNamespace(own_format=None, one_token=False, correction=lambda *_: "Again.")
        caller = Caller("j", server, prompter, Prices(), dispatcher, retries, False)
        rule = _Rule()
        questions = [Question(Sample(str(n)), rule) for n in range(samples)]
        outcomes = await caller.answer(questions, AskOptions(), lambda _: None)
        dispatcher.journal.close()
        unrated = [n for n, outcome in enumerate(outcomes) if not isinstance(outcome, Rated)]
        stopped = state.stopped and state.stopped.cause
        return SimpleNamespace(outcomes=outcomes, unrated=unrated, seconds=now(), stopped=stopped)

    random.seed(0)
    with asyncio.Runner(loop_factory=_Loop) as runner:
        return runner.run(work())
