"""A worker's end of the line. It keeps nothing: each reply goes to the run's journal as it arrives."""

import asyncio
import itertools
import pickle
import socket
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from voirdire.calls.dispatcher import CallReport, History, Ticket
from voirdire.calls.replies import Failure
from voirdire.digest import code_digest
from voirdire.errors import InputError, VoirdireError
from voirdire.garbage import rare_collections
from voirdire.pipeline.docket import judge_assignment
from voirdire.providers.build import build_caller
from voirdire.remote.wire import CODE, HEARTBEAT_SECONDS, TOKEN, Call, Papers, packed

_REFUSALS = {
    401: "has the wrong token",
    403: "has neither a private address nor one in allow_hosts, and local_only is set",
    409: "runs another version of voirdire than the run does. Install the same on both",
}


class LineLost(VoirdireError):
    """Worth another try, which finds the journal where this one left off."""


@dataclass(frozen=True)
class Line:
    """Stands in for the run in a task on another machine."""

    url: str
    token: str = field(repr=False)

    def judge(self, key: str) -> None:
        try:
            with rare_collections():
                asyncio.run(self._judge(key))
        except (aiohttp.ClientError, OSError) as error:
            if refusal := _REFUSALS.get(getattr(error, "status", 0)):
                raise VoirdireError(f"{_me()} {refusal}.") from None
            raise LineLost(
                f"{_me()} has no line to the run at {self.url} ({type(error).__name__})."
            ) from None

    async def _judge(self, key: str) -> None:
        headers = {TOKEN: self.token, CODE: code_digest()}
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=None, sock_connect=15)) as session,
            session.ws_connect(
                f"{self.url}/{key}", headers=headers, heartbeat=HEARTBEAT_SECONDS, max_msg_size=0
            ) as websocket,
        ):
            if papers := await _receive(websocket):
                desk = _RemoteDesk(websocket)
                work = asyncio.create_task(_reporting(papers, desk))
                listening = asyncio.create_task(desk.listen())
                first, _ = await asyncio.wait([work, listening], return_when=asyncio.FIRST_COMPLETED)
                work.cancel()
                listening.cancel()
                await asyncio.gather(work, listening, return_exceptions=True)
                (work if work in first else listening).result()


def _me() -> str:
    return f"The Dask worker on {socket.gethostname()}"


async def _receive(websocket: aiohttp.ClientWebSocketResponse) -> Any:
    message = await websocket.receive()
    if message.type is not aiohttp.WSMsgType.BINARY:
        raise ConnectionResetError
    return pickle.loads(message.data)


async def _reporting(papers: Papers, desk: "_RemoteDesk") -> None:
    """An error may quote a sample, so its text goes the way that the samples came."""
    try:
        await _work(papers, desk)
    except (aiohttp.ClientError, OSError):
        raise
    except Exception as error:
        told = str(error) if isinstance(error, VoirdireError) else f"{_me()} failed. {traceback.format_exc()}"
        await desk.call("fail", told, isinstance(error, InputError))
        raise


async def _work(papers: Papers, desk: "_RemoteDesk") -> None:
    caller = build_caller(papers.setup, desk)
    if era := papers.identity.get("era"):
        caller.engine.identity["era"] = era
    if caller.engine.identity != papers.identity:
        raise VoirdireError(
            f"{_me()} would reach {caller.name} at another address than the run. Give that judge a base_url."
        )
    try:
        frame = await judge_assignment(caller, papers.job, papers.samples, papers.rubric, desk.count)
    finally:
        await caller.close()
    await desk.call("file", frame.write_ipc(None, compression="lz4").getvalue())


class _RemoteDesk:
    def __init__(self, websocket: aiohttp.ClientWebSocketResponse) -> None:
        self._websocket = websocket
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._unsent: list[Call] = []
        self._sending: asyncio.Task[None] | None = None
        self._done = 0.0
        self._lost = False

    def count(self, judgments: float) -> None:
        self._done += judgments

    async def listen(self) -> None:
        """Until the line drops."""
        try:
            while True:
                for number, answer in await _receive(self._websocket):
                    if not (future := self._waiting.pop(number)).done():
                        future.set_result(answer)
        finally:
            self._lost = True
            for future in self._waiting.values():
                future.cancel()

    async def call(self, method: str, *arguments: Any) -> Any:
        if self._lost:
            raise ConnectionResetError
        number = next(self._numbers)
        future = self._waiting[number] = asyncio.get_running_loop().create_future()
        if not self._unsent:
            self._sending = asyncio.create_task(self._send())
        self._unsent.append((number, method, arguments))
        if isinstance(answer := await future, Exception):
            raise answer
        return answer

    async def _send(self) -> None:
        """One message for the calls that were made together, and so one commit for their replies."""
        calls, self._unsent = self._unsent, []
        try:
            await self._websocket.send_bytes(packed((calls, self._done)))
        except Exception as error:
            for number, *_ in calls:
                with suppress(KeyError, asyncio.InvalidStateError):
                    self._waiting[number].set_result(error)

    async def claim(self, owner: str, keys: Sequence[bytes]) -> tuple[History, set[bytes]]:
        history, taken = await self.call("claim", owner, keys)
        return history, taken

    async def release(self, owner: str) -> None:
        await self.call("release", owner)

    async def strangers(self, judge: str, stored: list[str], decide: bool) -> set[str]:
        return set(await self.call("strangers", judge, stored, decide))

    async def admit(self, judge: str, order: float, worst_cost: float, most: int) -> list[Ticket]:
        return list(await self.call("admit", judge, order, worst_cost, most))

    async def settle(self, ticket: Ticket, report: CallReport) -> bool:
        return bool(await self.call("settle", ticket, report))

    async def stop(self, judge: str, failure: Failure) -> None:
        await self.call("stop", judge, failure)
