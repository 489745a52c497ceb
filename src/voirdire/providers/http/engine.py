"""The engine of a judge that is called over HTTP."""

import asyncio
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import urlsplit

import orjson

from voirdire.calls.replies import CHARACTERS_A_TOKEN, REPLY_BYTES, Failure, Reply, Trouble, Usage
from voirdire.digest import key_of
from voirdire.judging.engine import Request
from voirdire.judging.prompt import Prompter
from voirdire.judging.protocol import Question, Skipped
from voirdire.providers.http.credentials import Credentials
from voirdire.providers.http.failures import classify, reply_in_error, timed_out, too_large
from voirdire.providers.http.fallbacks import Body, Fallback, Fallbacks
from voirdire.providers.http.judge import HttpJudge
from voirdire.providers.http.server_facts import llama_slots, ollama_window
from voirdire.providers.http.transport import DirectTransport, Response, SdkTransport, Transport, proxy_for
from voirdire.providers.http.window import OLLAMA_LEAST, check_fits, check_uncut, void_if_outgrown
from voirdire.providers.prompted import PromptedEngine, check_key

_ERROR_BYTES = 1 << 20
"""How much of an error is read. Parsing takes twelve times that in memory."""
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
    fallbacks: list[Fallback]

    def reply_format(self, request: Request) -> dict[str, Any] | None:
        """What the reply is held to."""

    def body(self, request: Request) -> dict[str, Any]: ...

    def reply(self, data: Any) -> tuple[Reply, Usage]: ...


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
        self._credentials = Credentials()
        self.fallbacks = Fallbacks(judge.model, self.wire.fallbacks)
        self._marks_cache = judge.marks_cache
        self._window = judge.context_window
        self._ollama: asyncio.Future[None] | None = None
        self._proven = False

    def key(self) -> str | None:
        return os.environ.get(self.key_env or "", "").strip() or None

    def request(self, question: Question) -> Request | Skipped:
        request = super().request(question)
        if self._marks_cache and isinstance(request, Request):  # the vendors put the schema before the prompt
            request.cache_scope = key_of([self.wire.reply_format(request)])
        return request

    async def open(self) -> None:
        judge, key = self.judge, self.key()
        if self.key_env and (key or judge.api_key_env or self.urls[0] == judge.usual_address):
            check_key(key, self.key_env)
        self._credentials = judge.credentials(key)
        for url in self.urls:
            if judge.sdk:
                self.replicas.append(Replica(url, await SdkTransport.of(*judge.sdk, url, key or "none")))
            else:
                proxy = proxy_for(url) if judge.uses_proxy else None
                self.replicas.append(Replica(url, DirectTransport(self._credentials, proxy)))
        if judge.server == "ollama" or (not judge.server and urlsplit(self.urls[0]).port == _OLLAMA_PORT):
            await self._meet_ollama()

    async def _meet_ollama(self) -> None:
        self._ollama = self._ollama or asyncio.ensure_future(self._learn_window())
        await asyncio.shield(self._ollama)

    async def _learn_window(self) -> None:
        """The smallest that any replica or the config names."""
        self.wire = self.judge.found_on_ollama().wire()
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
        replica = self._replica(request)
        body, taken = self.fallbacks.applied(self.wire.body(request)), []
        while True:
            try:
                response, (reply, usage) = await self._post(replica, body, request)
                break
            except Failure as failure:
                if not (step := self.fallbacks.after(body, failure)):
                    raise
                body = step.change(body)
                taken.append(step)
        self.fallbacks.worked(body, taken)
        if self._ollama or b'"fp_ollama"' in response[2]:  # Ollama, even if nobody said so
            await self._meet_ollama()
            check_fits(request, self._window or OLLAMA_LEAST)
            check_uncut(request, usage.input)
            void_if_outgrown(reply, usage, self._window or OLLAMA_LEAST)
        if isinstance(replica.transport, DirectTransport) and response[1].get("Server") == "llama.cpp":
            if not replica.asked_for_slots:
                replica.asked_for_slots = asyncio.ensure_future(self._learn_slots(replica, replica.transport))
            await asyncio.shield(replica.asked_for_slots)
        if response[0] != 200 and reply.finish == "length":  # it comes with no count
            usage = Usage(request.characters() // CHARACTERS_A_TOKEN, request.max_tokens or 0)
        return reply, usage.or_guessed(request.characters(), reply)

    async def _post(
        self, replica: Replica, body: Body, request: Request
    ) -> tuple[Response, tuple[Reply, Usage]]:
        replica.calls += 1
        try:
            async with asyncio.timeout(self.judge.timeout):
                response = await replica.transport.post(replica.url + self.wire.path, body)
            return response, self.read(*response, asked=(*request.parts, self.judge.model))
        except TimeoutError:
            replica.shunned_until = time.monotonic() + self.judge.timeout
            raise timed_out(self.judge.timeout) from None
        except Failure as failure:
            if failure.trouble in (Trouble.UNREACHABLE, Trouble.PASSING):
                replica.shunned_until = time.monotonic() + _SHUNNED_SECONDS
            raise
        finally:
            replica.calls -= 1

    def read(
        self, status: int, headers: Mapping[str, str], body: bytes, asked: Sequence[str] = ()
    ) -> tuple[Reply, Usage]:
        if status == 200 and len(body) > REPLY_BYTES:
            raise too_large()
        result, body = None, body if status == 200 else body[:_ERROR_BYTES]
        if status == 200:
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                result = self.wire.reply(orjson.loads(body))
        elif status == 400 and (reply := reply_in_error(body)):
            result = reply, Usage()
        if result:
            self._proven = True
            self._credentials.hide_in_reply(result[0], asked)
            return result
        hide = self._credentials.hide_in_error
        body = hide(body.decode(errors="replace"), short=False).encode()
        failure = classify(status, headers, body, self.key_env, self._proven)
        failure.said = failure.said and hide(failure.said, short=True)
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
