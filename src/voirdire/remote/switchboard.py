"""The run's end of the line: it hands out assignments, and puts workers through to the dispatcher."""

import asyncio
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

import polars as pl
from aiohttp import WSMsgType, web

from voirdire.calls.dispatcher import Ticket
from voirdire.calls.replies import Failure
from voirdire.digest import code_digest
from voirdire.errors import InputError, VoirdireError
from voirdire.judging.caller import Caller
from voirdire.pipeline.docket import Docket
from voirdire.pipeline.shards import Assignment
from voirdire.remote.wire import CODE, HEARTBEAT_SECONDS, TOKEN, Call, Papers, packed, read_calls
from voirdire.remote.worker import Line
from voirdire.rubric.rubric import Rubric
from voirdire.settings.locality import is_inside

Failed = Callable[[VoirdireError], None]


def can_travel(docket: Docket, job: Assignment) -> bool:
    """Whether it takes nothing but calls to a server. All else needs this machine's files."""
    setup = docket.pool.setups.get(job.judge)
    if (
        not setup
        or job.offline
        or docket.pool.stopped(job.judge)
        or docket.pool.served_models[job.judge].drift
    ):
        return False
    return setup.judge.travels and not setup.judge.in_process


def interface_towards(host: str) -> str:
    """This machine's address as the host would see it. Nothing is sent."""
    family, kind, _, _, address = min(socket.getaddrinfo(host, 1, type=socket.SOCK_DGRAM))  # IPv4 first
    with socket.socket(family, kind) as probe:
        probe.connect(address)
        return str(probe.getsockname()[0])


@contextmanager
def switchboard(docket: Docket, interface: str, failed: Failed = lambda _: None) -> Iterator[Line]:
    """Listens on the judges' event loop, where the dispatcher is. `failed` is told of a worker's errors."""
    token, project = secrets.token_urlsafe(32), docket.pool.project

    async def connect(request: web.Request) -> web.StreamResponse:
        if not secrets.compare_digest(
            request.headers.get(TOKEN, "").encode(errors="replace"), token.encode()
        ):
            raise web.HTTPUnauthorized
        if project.local_only and not is_inside(request.remote or "", project.allow_hosts):
            raise web.HTTPForbidden
        if request.headers.get(CODE) != code_digest():
            raise web.HTTPConflict
        websocket = web.WebSocketResponse(heartbeat=HEARTBEAT_SECONDS, max_msg_size=0, compress=False)
        await websocket.prepare(request)
        if job := docket.unfiled(request.match_info["key"]):
            await _Connection(docket, job, websocket, failed).attend()
        else:  # Dask repeats the finished tasks of a worker that it has lost
            await websocket.send_bytes(packed(None))
        return websocket

    async def listen() -> web.AppRunner:
        app = web.Application()
        app.router.add_get("/{key}", connect)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
        await runner.setup()
        await web.TCPSite(runner, interface, 0).start()
        return runner

    runner = docket.pool.submit(listen()).result()
    host = f"[{interface}]" if ":" in interface else interface
    try:
        yield Line(f"http://{host}:{runner.addresses[0][1]}", token)
    finally:
        docket.pool.submit(runner.cleanup()).result()


class _Connection:
    """One worker at one assignment. What it holds when the line drops is taken back."""

    def __init__(
        self, docket: Docket, job: Assignment, websocket: web.WebSocketResponse, failed: Failed
    ) -> None:
        self.docket, self.job, self.websocket, self._failed = docket, job, websocket, failed
        self.dispatcher = docket.pool.dispatcher
        self._owners: set[str] = set()
        self._tickets: set[Ticket] = set()
        self._admitting: set[asyncio.Task[None]] = set()
        self._done = 0.0
        self._filed = self._ended = False

    async def attend(self) -> None:
        try:
            with suppress(ConnectionError):
                await self.websocket.send_bytes(await asyncio.to_thread(self._papers))
            async for message in self.websocket:
                if message.type is WSMsgType.BINARY:
                    await self._take(*read_calls(message.data))
        finally:
            await self._take_back()

    def _papers(self) -> bytes:
        pool, job = self.docket.pool, self.job
        rubric = Rubric([rule for rule in pool.rubric.rules if not rule.check], pool.rubric.templates)
        setup, identity = pool.setups[job.judge], cast(Caller, pool.providers[job.judge]).engine.identity
        return packed(Papers(setup, identity, rubric, job, self.docket.read(job)))

    async def _take(self, calls: list[Call], done: float) -> None:
        self.docket.done[self.job.judge] += done - self._done
        self._done = done
        at_once = []
        for call in calls:
            if call[1] == "admit":  # the only one that waits, perhaps for this worker's next message
                task = asyncio.create_task(self._answer([call]))
                self._admitting.add(task)
                task.add_done_callback(self._admitting.discard)
            else:
                at_once.append(call)
        if at_once:
            await self._answer(at_once)

    async def _answer(self, calls: list[Call]) -> None:
        answers = []
        for number, method, arguments in calls:
            try:
                answer = await self._do(method, *arguments)
            except Failure as failure:
                answer = failure
            except Exception as error:  # a full disk, say: the worker's task fails with it, and so the run
                answer = RuntimeError(f"{type(error).__name__}: {error}")
                self._failed(error if isinstance(error, VoirdireError) else VoirdireError(str(answer)))
            answers.append((number, answer))
        with suppress(ConnectionError):
            await self.websocket.send_bytes(packed(answers))

    async def _do(self, method: str, *arguments: Any) -> Any:
        match method:
            case "claim":
                self._owners.add(arguments[0])
                return await self.dispatcher.claim(*arguments)
            case "release":
                self._owners.discard(arguments[0])
                return await self.dispatcher.release(*arguments)
            case "admit":
                tickets = await self.dispatcher.admit(*arguments)
                self._tickets.update(tickets)
                if self._ended:
                    self._abandon_calls()
                return tickets
            case "settle":
                self._tickets.remove(arguments[0])
                return await self.dispatcher.settle(*arguments)
            case "strangers":
                return await self.dispatcher.strangers(*arguments)
            case "stop":
                return await self.dispatcher.stop(*arguments)
            case "fail":
                message, bad_input = arguments
                return self._failed((InputError if bad_input else VoirdireError)(message))
            case "file":
                if self.docket.unfiled(self.job.key):
                    await asyncio.to_thread(self.docket.file, self.job, pl.read_ipc(arguments[0]))
                    self._filed = True
                return None
        raise ValueError(f"no method {method!r}")

    def _abandon_calls(self) -> None:
        while self._tickets:
            self.dispatcher.abandon(self._tickets.pop())
        for state in self.dispatcher.states.values():  # they may be waiting for the budget
            state.wake()

    async def _take_back(self) -> None:
        self._ended = True
        for task in self._admitting:
            task.cancel()
        self._abandon_calls()
        if not self._filed:
            self.docket.done[self.job.judge] -= self._done
        for owner in self._owners:
            await self.dispatcher.release(owner)
