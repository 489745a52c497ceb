"""Proxies for the engines and the sandbox, which hand each piece of work to a Dask worker."""

import asyncio
import secrets
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from voirdire.calls.pacing import Pace
from voirdire.calls.replies import WORKER_LOST, Failure, Reply, Trouble, Usage
from voirdire.errors import VoirdireError
from voirdire.judging.engine import Engine, Request
from voirdire.judging.protocol import Question, Skipped
from voirdire.providers.checks import Checks
from voirdire.providers.pool import JudgePool
from voirdire.remote.actor import Failed, Result
from voirdire.remote.connection import RUN_AGAIN, Connection, Worker, WorkerLost

_BATCH, _MOST_BATCHES = 64, 128
"""The most requests that go to a worker together, and how many batches are made ready for a model."""
_AHEAD = 2
"""Tasks that a worker gets for each that it can run, so that it need not wait for the next."""
_MOST_LOSSES = 3
_LOST = Failed((Trouble.PASSING, WORKER_LOST, "the Dask worker was lost during the call"))
Batch = list[tuple[Request, asyncio.Future[Result]]]


class Balancer:
    """Gives each job to the least busy worker that has room for it."""

    def __init__(self, connection: Connection, room: Callable[[Worker], float], gpu: bool = False) -> None:
        """With `gpu`, only workers that declare one get jobs, unless none has ever done so."""
        self._connection, self._room, self._gpu = connection, room, gpu
        self._busy: Counter[Worker] = Counter()
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def worker(self) -> AsyncIterator[Worker]:
        worker = await self._take()
        try:
            yield worker
        finally:
            self._busy[worker] -= 1
            self._connection.changed.set()

    async def compute(self, *job: Any) -> Any:
        """For a job that costs no money, and so is simply repeated if its worker is lost."""
        losses = 0
        while True:
            try:
                async with self.worker() as worker:
                    return await self._connection.compute(worker, *job, gpu=self._gpu and worker.has_gpu)
            except WorkerLost:
                self.tolerate(losses := losses + 1)

    def tolerate(self, losses: int) -> None:
        """Ends the run if a job has been lost that often. It may be what kills the workers."""
        if losses >= _MOST_LOSSES:
            problem = "One Dask worker after another died at the same job, or cannot be reached from here."
            raise self._connection.fail(VoirdireError(f"{problem} {RUN_AGAIN}"))

    async def _take(self) -> Worker:
        connection = self._connection
        async with self._turn:
            while True:
                needs_gpu = self._gpu and connection.has_gpus
                fit = (worker for worker in connection.ready_workers() if worker.has_gpu or not needs_gpu)
                if free := [worker for worker in fit if self._busy[worker] < self._room(worker)]:
                    worker = min(free, key=lambda worker: self._busy[worker] / worker.threads)
                    self._busy[worker] += 1
                    return worker
                connection.changed.clear()
                await connection.changed.wait()


class EngineProxy(ABC):
    """An engine that makes its requests here, so that their keys are those of a single process."""

    def __init__(self, name: str, engine: Engine, balancer: Balancer) -> None:
        self._name, self._engine, self._balancer = name, engine, balancer
        self.identity, self.max_tokens = engine.identity, engine.max_tokens
        self.paced, self.at_once, self.separate_slots = engine.paced, engine.at_once, 0
        self._gathering: Batch = []
        self._under_way: set[asyncio.Task[None]] = set()

    def request(self, question: Question) -> Request | Skipped:
        return self._engine.request(question)

    def prompt(self, request: Request) -> str:
        return self._engine.prompt(request)

    async def open(self) -> None:
        """On one worker. The others open theirs when its first request comes."""
        if failed := await self._balancer.compute("open", self._name, self.identity):
            raise Failure(*failed)

    async def send(self, request: Request) -> tuple[Reply, Usage]:
        """Requests that are sent in the same turn of the event loop make a batch."""
        if len(self._gathering) in (0, _BATCH):
            self._gathering = []
            self._under_way.add(task := asyncio.create_task(self._dispatch(self._gathering)))
            task.add_done_callback(self._under_way.discard)
        self._gathering.append((request, future := asyncio.get_running_loop().create_future()))
        result: Result = await future
        if isinstance(result, Failed):
            raise Failure(*result)
        return result

    async def close(self) -> None:
        """The workers keep their engines until the run leaves the cluster."""
        return

    async def _dispatch(self, batch: Batch) -> None:
        if batch is self._gathering:
            self._gathering = []
        try:
            async for place, result in self._results([request for request, _ in batch]):
                if not (future := batch[place][1]).done():
                    future.set_result(result)
        except Exception as error:
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)

    @abstractmethod
    def _results(self, requests: list[Request]) -> AsyncIterator[tuple[int, Result]]:
        """Each request's place and result, as they come from a worker."""


class ServerProxy(EngineProxy):
    """For a judge behind a server. A reply waits for no other, so that it is journaled at once."""

    def __init__(self, name: str, engine: Engine, connection: Connection) -> None:
        super().__init__(name, engine, Balancer(connection, lambda _: float("inf")))
        self._connection = connection
        self._losses: Counter[bytes] = Counter()

    async def _results(self, requests: list[Request]) -> AsyncIterator[tuple[int, Result]]:
        batch, out = secrets.token_hex(8), dict(enumerate(requests))
        job: tuple[Any, ...] = "begin", batch, self._name, self.identity, requests
        try:
            async with self._balancer.worker() as worker:
                while out:
                    arrived, slots = await self._connection.call(worker, *job)
                    job, self.separate_slots = ("collect", batch), slots or self.separate_slots
                    for place, result in arrived.items():
                        del out[place]
                        yield place, result
        except WorkerLost:  # these calls may have been billed, so their next tries must pass the budget anew
            for place, request in out.items():
                self._losses[request.key] += 1
                self._balancer.tolerate(self._losses[request.key])
                yield place, _LOST


class ModelProxy(EngineProxy):
    """For a model that the workers load. Each batch is one Dask task."""

    def __init__(self, name: str, engine: Engine, connection: Connection) -> None:
        super().__init__(name, engine, Balancer(connection, lambda _: _AHEAD, gpu=True))
        self.at_once = _BATCH * _MOST_BATCHES

    async def _results(self, requests: list[Request]) -> AsyncIterator[tuple[int, Result]]:
        for pair in enumerate(await self._balancer.compute("send", self._name, self.identity, requests)):
            yield pair


async def redirect(
    pool: JudgePool, judges: Collection[str], connection: Connection
) -> Callable[[], Coroutine[Any, Any, None]]:
    """Puts proxies in place for those judges and for the sandbox. Gives the function that undoes it."""
    states, before = pool.dispatcher.states, []
    for name in judges:
        if caller := pool.caller(name):
            await caller.close()
            before.append((caller, caller.engine, states[name].pace))
            caller.engine = (ServerProxy if caller.engine.paced else ModelProxy)(
                name, caller.engine, connection
            )
            if not caller.engine.paced:
                states[name].pace = Pace.fixed(pool.setups[name].judge.concurrency or caller.engine.at_once)
    checks = [provider for provider in pool.providers.values() if isinstance(provider, Checks)]
    for provider in checks:
        sandboxes = Balancer(connection, lambda worker: _AHEAD * worker.threads)
        provider.run_elsewhere = partial(sandboxes.compute, "run_code")

    async def undo() -> None:
        for caller, engine, pace in before:
            await caller.close()
            caller.engine, states[caller.name].pace = engine, pace
        for provider in checks:
            provider.run_elsewhere = None

    return undo
