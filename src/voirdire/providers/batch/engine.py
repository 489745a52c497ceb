"""The engine of a judge with `batch: true`: each `send` waits for its line of a batch."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field, replace
from typing import Any, cast

from voirdire.calls.replies import Failure, Reply, Trouble, Usage
from voirdire.digest import digest
from voirdire.judging.engine import Request
from voirdire.judging.prompt import Prompter
from voirdire.providers.batch.api import Ending, custom_id
from voirdire.providers.batch.judge import BatchJudge
from voirdire.providers.batch.log import Batch, BatchLog, new_token
from voirdire.providers.batch.sender import BatchSender
from voirdire.providers.http.engine import HttpEngine
from voirdire.providers.http.transport import SdkTransport
from voirdire.providers.http.window import check_fits

QUIET_SECONDS = 2.0
"""A batch leaves once no request has joined it for this long."""
_NO_ROOM = "the vendor's batch queue has no room for even one request. Let other batches end, then run again"

Answer = tuple[Reply, Usage] | Exception | None
"""None stands for: send it again."""


@dataclass
class OpenBatch:
    """A batch, and the requests that wait for it. Each has a future, as that is cheap to cancel."""

    batch: Batch
    waiting: dict[bytes, asyncio.Future[Answer]] = field(default_factory=dict)
    ending: Ending | Exception | None = None


class BatchEngine(HttpEngine):
    paced, at_once = False, 100_000

    def __init__(self, judge: BatchJudge, prompter: Prompter, budgeted: bool, batch_log: BatchLog) -> None:
        super().__init__(judge, prompter, budgeted)
        self.batch_log, self._batch_api = batch_log, judge.batch_api
        self._gathered: deque[tuple[Request, asyncio.Future[Answer]]] = deque()
        self._open: dict[str, OpenBatch] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._dispatching = False
        self._room = self.at_once
        """How many requests the vendor's queue is thought to take."""
        self._halted: Exception | None = None

    async def open(self) -> None:
        await super().open()
        vendor = cast(SdkTransport, self.replicas[0].transport)
        api = self._batch_api(vendor.client)
        self._sender = BatchSender(api, self.batch_log, vendor.sdk, self.urls[0], self.read)
        await self._sender.check(self.judge.timeout)

    async def close(self) -> None:
        """The batches run on at the vendor."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        waiting = [future for sent in self._open.values() for future in sent.waiting.values()]
        for future in (*waiting, *(future for _, future in self._gathered)):
            _resolve(future, Failure(Trouble.FATAL, "stopped", "the judge was let go. Run again to go on"))
        self._open.clear()
        self._gathered.clear()
        self._dispatching, self._halted = False, None
        self.batch_log.tidy()
        await super().close()

    async def send(self, request: Request) -> tuple[Reply, Usage]:
        if self.judge.context_window:
            check_fits(request, self.judge.context_window)
        while not (answer := await self._enter(request)):
            pass
        if isinstance(answer, Exception):
            raise replace(answer) if isinstance(answer, Failure) else answer
        reply, usage = answer
        return reply, usage.or_guessed(request.characters(), reply)

    def _enter(self, request: Request) -> asyncio.Future[Answer]:
        future: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        if batch := self.batch_log.batch_of(request.key):
            if not (sent := self._open.get(batch.token)):
                sent = self._open[batch.token] = OpenBatch(batch)
                self._spawn(self._follow(sent, lambda: self._sender.resume(batch), self._load()))
            sent.waiting[request.key] = future
            self._deliver(sent)
        else:
            self._gathered.append((request, future))
            if not self._dispatching:
                self._dispatching = True
                self._spawn(self._dispatch())
        return future

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _load(self) -> int:
        return sum(sent.batch.size for sent in self._open.values() if sent.ending is None)

    async def _dispatch(self) -> None:
        try:
            while count := len(self._gathered):
                await asyncio.sleep(QUIET_SECONDS)
                while not self._halted and count == len(self._gathered) > 0 and self._has_room():
                    self._submit()
                    count = len(self._gathered)
                    await asyncio.sleep(0)
                if self._halted:
                    break
        except Exception as error:
            self._halted = error
        while self._gathered:
            _resolve(self._gathered.popleft()[1], self._halted)
        self._dispatching = False

    def _has_room(self) -> bool:
        wanted = min(len(self._gathered), self._room, self._sender.api.most_requests)
        return self._load() + wanted <= self._room

    def _submit(self) -> None:
        api, token = self._sender.api, new_token()
        lines: list[bytes] = []
        waiting, size = {}, 0
        for request, future in self._gathered:
            line = api.line(custom_id(token, request.key), self.wire.body(request))
            size += len(line) + 1
            if lines and (size > api.most_bytes or len(lines) >= min(api.most_requests, self._room)):
                break
            lines.append(line)
            waiting[request.key] = future
        batch = self.batch_log.intend(token, digest(self.identity), list(waiting))
        for _ in lines:
            self._gathered.popleft()
        sent = self._open[token] = OpenBatch(batch, waiting)
        self._spawn(self._follow(sent, lambda: self._sender.submit(batch, lines), self._load()))

    async def _follow(self, sent: OpenBatch, outcome: Callable[[], Awaitable[Ending]], load: int) -> None:
        try:
            sent.ending = ending = await outcome()
            if ending.otherwise is None:
                self.batch_log.forget(sent.batch)
            if ending.no_room:
                self._room = max(1, min(self._room, load // 2))
                if load == 1:
                    self._halted = Failure(Trouble.FATAL, "rate_limit", _NO_ROOM)
            self._deliver(sent)
        except Exception as error:
            sent.ending = self._halted = error
            self._deliver(sent)

    def _deliver(self, sent: OpenBatch) -> None:
        if (ending := sent.ending) is None:
            return
        if isinstance(ending, Exception):
            answers: dict[bytes, Answer] = dict.fromkeys(sent.waiting, ending)
        else:
            answers = {key: self._answer(ending, custom_id(sent.batch.token, key)) for key in sent.waiting}
            fatal = {
                k: a for k, a in answers.items() if isinstance(a, Failure) and a.trouble is Trouble.FATAL
            }
            if fatal:
                # The journal leaves a fatal failure in its batch, but these are the batch's last word.
                self.batch_log.release(fatal)
                self._halted = next(iter(fatal.values()))
        for key, answer in answers.items():
            _resolve(sent.waiting.pop(key), answer)

    def _answer(self, ending: Ending, name: str) -> Answer:
        result = ending.results.pop(name, ending.otherwise)
        try:
            return self.read(result[0], {}, result[1]) if isinstance(result, tuple) else result
        except Failure as failure:
            return failure


class Unbatched(HttpEngine):
    """Ordinary calls for a batch judge's small jobs. The judge's state sets no pace, so this does."""

    def __init__(self, judge: BatchJudge, prompter: Prompter, budgeted: bool) -> None:
        super().__init__(judge, prompter, budgeted)
        self._slots = asyncio.Semaphore(judge.concurrency or 4)

    async def send(self, request: Request) -> tuple[Reply, Usage]:
        async with self._slots:
            return await super().send(request)


def _resolve(future: asyncio.Future[Answer], answer: Answer) -> None:
    if not future.done():
        future.set_result(answer)
