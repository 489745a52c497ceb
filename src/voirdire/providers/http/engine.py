"""The engine of a judge that is called over HTTP."""

import asyncio
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import urlsplit

import orjson

from voirdire.calls.replies import REPLY_BYTES, Failure, Reply, Trouble, Usage
from voirdire.judging.engine import Request
from voirdire.judging.prompt import Prompter
from voirdire.providers.http.failures import classify, timed_out, too_large
from voirdire.providers.http.judge import HttpJudge
from voirdire.providers.http.server_facts import llama_slots, ollama_window
from voirdire.providers.http.transport import DirectTransport, SdkTransport, Transport
from voirdire.providers.http.window import OLLAMA_LEAST, check_fits, check_uncut
from voirdire.providers.prompted import PromptedEngine, check_key

_OLLAMA_PORT, _SHUNNED_SECONDS, _PROPS_SECONDS = 11434, 3.0, 5.0


@dataclass
class Replica:
    """One of a judge's addresses."""

    url: str
    transport: Transport
    calls: int = 0
    shunned_until: float = 0
    slots: int = 0
    asked_for_slots: asyncio.Future[None] | None = None


class Wire(Protocol):
    """The format of an API's requests and replies."""

    path: str

    def body(self, request: Request) -> dict[str, Any]: ...

    def reply(self, data: Any) -> tuple[Reply, Usage]: ...

    def forgo_logprobs(self) -> bool:
        """Stops asking for them, if the API has such a thing."""


class HttpEngine(PromptedEngine):
    def __init__(self, judge: HttpJudge, prompter: Prompter, budgeted: bool) -> None:
        super().__init__(judge, prompter, budgeted)
        self.judge, self.urls, self.wire = judge, judge.addresses(), judge.wire()
        # Further addresses are replicas of the first. A password never gets this far.
        endpoint = self.urls[0].rpartition("@")[2] if self.urls else None
        self.identity = {"provider": judge.provider, "endpoint": endpoint} | self.identity
        if judge.one_token and judge.server:  # it decides whether the token is constrained
            self.identity["engine"] = judge.server
        self.key_env = judge.safe_key_variable()
        self.replicas: list[Replica] = []
        self._key: str | None = None
        self._window = judge.context_window
        self._ollama: asyncio.Future[None] | None = None
        self._proven = False

    def key(self) -> str | None:
        return os.environ.get(self.key_env or "", "").strip() or None

    async def open(self) -> None:
        judge = self.judge
        self._key = self.key()
        if self.key_env and (self._key or judge.api_key_env or self.urls[0] == judge.usual_address):
            check_key(self._key, self.key_env)
        for url in self.urls:
            if judge.sdk:
                self.replicas.append(
                    Replica(url, await SdkTransport.of(*judge.sdk, url, self._key or "none"))
                )
            else:
                self.replicas.append(Replica(url, DirectTransport(self._key)))
        if judge.server == "ollama" or (not judge.server and urlsplit(self.urls[0]).port == _OLLAMA_PORT):
            await self._meet_ollama()

    async def _meet_ollama(self) -> None:
        self._ollama = self._ollama or asyncio.ensure_future(self._learn_window())
        await asyncio.shield(self._ollama)

    async def _learn_window(self) -> None:
        """The smallest that any replica or the config names."""
        windows = [self.judge.context_window]
        with suppress(TimeoutError):
            async with asyncio.timeout(self.judge.timeout):
                for replica in self.replicas:
                    if isinstance(replica.transport, DirectTransport):
                        windows.append(await ollama_window(replica.transport, replica.url, self.judge.model))
        self._window = min(filter(None, windows), default=OLLAMA_LEAST)

    async def _learn_slots(self, replica: Replica, direct: DirectTransport) -> None:
        """A `concurrency` above them says that there is more behind the address than this server."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_PROPS_SECONDS):
                replica.slots = await llama_slots(direct, replica.url, self.judge.model)
        slots = [replica.slots for replica in self.replicas]
        known = all(slots) and sum(slots) >= (self.judge.concurrency or 0)
        self.separate_slots = sum(slots) if known else 0

    async def close(self) -> None:
        if self._ollama:
            self._ollama.cancel()
            self._ollama = None
        while self.replicas:
            replica = self.replicas.pop()
            if replica.asked_for_slots:
                replica.asked_for_slots.cancel()
            await replica.transport.close()

    async def send(self, request: Request) -> tuple[Reply, Usage]:
        if self._window:
            check_fits(request, self._window)
        replica, body = self._replica(request), self.wire.body(request)
        replica.calls += 1
        try:
            async with asyncio.timeout(self.judge.timeout):
                response = await replica.transport.post(replica.url + self.wire.path, body)
            result = self.read(*response)
        except TimeoutError:
            replica.shunned_until = time.monotonic() + self.judge.timeout
            raise timed_out(self.judge.timeout) from None
        except Failure as failure:
            if failure.trouble in (Trouble.UNREACHABLE, Trouble.PASSING):
                replica.shunned_until = time.monotonic() + _SHUNNED_SECONDS
            if "logprobs" in body and self._forgo_logprobs(failure):
                return await self.send(request)
            raise
        finally:
            replica.calls -= 1
        if self._ollama or b'"fp_ollama"' in response[2]:  # Ollama, even if nobody said so
            await self._meet_ollama()
            check_fits(request, self._window or OLLAMA_LEAST)
            check_uncut(request, result[1].input)
        if isinstance(replica.transport, DirectTransport) and response[1].get("Server") == "llama.cpp":
            if not replica.asked_for_slots:
                replica.asked_for_slots = asyncio.ensure_future(self._learn_slots(replica, replica.transport))
            await asyncio.shield(replica.asked_for_slots)
        return result[0], result[1].or_guessed(request.characters(), result[0])

    def _forgo_logprobs(self, failure: Failure) -> bool:
        """Logprobs that nobody asked for are no reason to lose a judge."""
        rejected = failure.cause in ("parameter", "rejected") and "logprobs" in (failure.said or "").lower()
        return rejected and self.judge.probability is None and self.wire.forgo_logprobs()

    def read(self, status: int, headers: Mapping[str, str], body: bytes) -> tuple[Reply, Usage]:
        if status == 200 and len(body) > REPLY_BYTES:
            raise too_large()
        if self._key and len(self._key) >= 8:
            body = body.replace(self._key.encode(), b"[key]")
        if status == 200:
            try:
                result = self.wire.reply(orjson.loads(body))
            except (ValueError, LookupError, TypeError, AttributeError):
                pass
            else:
                self._proven = True
                return result
        failure = classify(status, headers, body, self.key_env, self._proven)
        if self._key and failure.said:  # a short key could be any word, so it goes from errors only
            failure.said = failure.said.replace(self._key, "[key]")
        raise failure

    def _replica(self, request: Request) -> Replica:
        """The least busy one, with a lean towards the one that has the source in its cache."""
        if len(self.replicas) == 1:
            return self.replicas[0]
        usual = self.replicas[hash(request.parts[1] or request.parts[2]) % len(self.replicas)]
        now = time.monotonic()
        return min(
            self.replicas,
            key=lambda r: (
                r.shunned_until > now,
                0 < r.slots <= r.calls,
                (r.calls + 1) * (0.7 if r is usual else 1),
            ),
        )
