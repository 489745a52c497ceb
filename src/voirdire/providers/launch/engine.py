"""The engine of a judge with `launch`: a server that runs for as long as it is needed."""

import asyncio
import logging
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from voirdire.calls.replies import Failure, Reply, Trouble, Usage
from voirdire.digest import digest
from voirdire.files.notes import start_note
from voirdire.guard import Guarded, free_port
from voirdire.judging.engine import Request
from voirdire.judging.prompt import Prompter
from voirdire.providers.build import JudgeSetup
from voirdire.providers.builtin.vllm import VllmJudge
from voirdire.providers.http.credentials import Credentials
from voirdire.providers.http.engine import HttpEngine
from voirdire.providers.http.transport import DirectTransport
from voirdire.providers.launch.command import HOST, server_command
from voirdire.settings.project import Project

log = logging.getLogger(__name__)

STARTUP_SECONDS = 1800.0
IDLE_SECONDS = 120.0
"""A server without calls gives up its GPU, since its judge may be waiting for the next in line."""
_GLANCE, _PROBE_SECONDS = 0.1, 10.0


@asynccontextmanager
async def gpu_turn(gpus: Iterable[str], on_waiting: Callable[[str], None]) -> AsyncIterator[None]:
    """Among all runs of this user. The system frees a lock when its holder dies."""
    with ExitStack() as held:
        for gpu in sorted(set(gpus)):
            lock = FileLock(Path(tempfile.gettempdir(), f"voirdire-{os.getuid()}-gpu-{gpu}.lock"))
            if not _acquired(lock):
                on_waiting(gpu)
                while not _acquired(lock):
                    await asyncio.sleep(_GLANCE)
            held.callback(lock.release)
        yield


def _acquired(lock: FileLock) -> bool:
    with suppress(Timeout):
        lock.acquire(blocking=False)
    return lock.is_locked


def _fatal(cure: str) -> Failure:
    return Failure(Trouble.FATAL, "launch", cure)


class LaunchedEngine(HttpEngine):
    """One task owns the turn, the process and the connections, so that cancelling it frees them all."""

    def __init__(self, judge: VllmJudge, prompter: Prompter, setup: JudgeSetup, project: Project) -> None:
        self.command = command = server_command(
            setup.name, judge, project.path.absolute().parent, setup.local_only
        )
        super().__init__(judge.model_copy(update={"engine": command.engine}), prompter, setup.budgeted)
        stem = setup.name if re.fullmatch(r"[\w.-]{1,100}", setup.name) else digest(setup.name)
        self._log = project.out.folder / "logs" / f"{stem}.log"
        self._other_keys = frozenset(v for other in project.judges.values() for v in other.secret_variables())
        self.identity["launch"] = command.identity
        self._life: asyncio.Task[None] | None = None
        self._up = False
        self._made_key = secrets.token_urlsafe(32)
        self._sending, self._last_used = 0, 0.0

    def key(self) -> str | None:
        """Without a key, every user of this machine could call the server."""
        return super().key() if self.key_env else self._made_key

    async def open(self) -> None:
        while not self._up:
            if self._life and self._life.done() and not self._life.cancelled():
                if isinstance(error := self._life.exception(), Failure):
                    raise replace(error)
                self._life.result()
            if not self._life or self._life.done():
                self._life = asyncio.create_task(self._live())
            await asyncio.sleep(_GLANCE)

    async def close(self) -> None:
        life, self._life = self._life, None
        if life:
            life.cancel()
            await asyncio.gather(life, return_exceptions=True)

    async def send(self, request: Request) -> tuple[Reply, Usage]:
        self._sending += 1
        try:
            await self.open()
            return await super().send(request)
        finally:
            self._sending -= 1
            self._last_used = time.monotonic()

    async def _live(self) -> None:
        def waiting(gpu: str) -> None:
            log.warning(f"{self.judge.model} is waiting for its turn on GPU {gpu}.")

        async with gpu_turn(self.command.gpus, waiting), self._running() as server:
            try:
                await self._await_health(server)
                await super().open()
                self._up, self._last_used = True, time.monotonic()
                while self._sending or time.monotonic() - self._last_used < IDLE_SECONDS:
                    if not server.running():
                        raise _fatal(f"its server ended in the middle of the run. See {server.log}")
                    await asyncio.sleep(_GLANCE)
            finally:
                self._up = False
                await super().close()

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[Guarded]:
        port = self.command.port or free_port()
        if not self.command.port:
            self.urls = [f"http://{HOST}:{port}/v1"]
        elif await _listening(port):
            raise _fatal(f"another server already listens on port {port}. Stop it, or leave out `launch`")
        program, *arguments = self.command.arguments(port)
        if not (found := shutil.which(program)):
            raise _fatal(f"the program {program} was not found. Install it, or put it on the PATH")
        environment = self.command.environment(self.judge.api_key_env, self._other_keys)
        if key := self.key():
            environment |= {"VLLM_API_KEY": key, "LLAMA_API_KEY": key}
        server = Guarded([found, *arguments], start_note(self._log), environment, append=True)
        try:
            yield server
        finally:
            server.stop(wait=0)
            try:
                while server.running():
                    await asyncio.sleep(_GLANCE)
            finally:
                server.stop()  # cancelled again: the GPU is free only once the server has ended

    async def _await_health(self, server: Guarded) -> None:
        limit = self.judge.startup_wait or STARTUP_SECONDS
        probe = DirectTransport(Credentials())
        try:
            async with asyncio.timeout(limit):
                while not await _healthy(probe, self.urls[0]):
                    if not server.running():
                        raise _fatal(f"its server ended before it was ready. See {server.log}")
                    await asyncio.sleep(2 * _GLANCE)
        except TimeoutError:
            cure = f"See {server.log}, or raise `startup_wait`"
            raise _fatal(f"its server was not ready within {limit:g} s. {cure}") from None
        finally:
            await probe.close()


async def _healthy(probe: DirectTransport, url: str) -> bool:
    """Not every engine has /health. One that asks for a key is up."""
    with suppress(Failure, TimeoutError):
        async with asyncio.timeout(_PROBE_SECONDS):
            status = (await probe.call("GET", f"{url.removesuffix('/v1')}/health"))[0]
            if status in (404, 405):
                status = (await probe.call("GET", f"{url}/models"))[0]
            return status < 500
    return False


async def _listening(port: int) -> bool:
    try:
        _, writer = await asyncio.open_connection("localhost", port)
    except OSError:
        return False
    writer.close()
    return True
