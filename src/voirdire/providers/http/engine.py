"""The engine of `vllm`, `openai` and `anthropic`."""

import asyncio
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import orjson

from voirdire.calls.replies import REPLY_BYTES, Failure, Reply, Trouble, Usage
from voirdire.judging.engine import Request
from voirdire.judging.prompt import Prompter
from voirdire.judging.protocol import Question
from voirdire.providers.http.chat_wire import ChatWire
from voirdire.providers.http.failures import classify, too_large
from voirdire.providers.messages_wire import MessagesWire
from voirdire.providers.http.server_facts import llama_slots, ollama_window
from voirdire.providers.http.transport import Direct, Transport, Vendor
from voirdire.providers.http.window import OLLAMA_LEAST, check_fits, check_uncut
from voirdire.settings.judge import TOKEN_LIMITS, VENDOR_KEYS, Judge
from voirdire.settings.locality import is_loopback

_VENDOR_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_FIRST_LIMIT, _OLLAMA_PORT, _SHUNNED_SECONDS, _PROPS_SECONDS = 1024, 11434, 3.0, 5.0


@dataclass
class Replica:
    url: str
    transport: Transport
    calls: int = 0
    shunned_until: float = 0
    slots: int = 0
    asked_for_slots: asyncio.Future[None] | None = None


def _usual_address(vendor: str) -> str:
    return (os.environ.get(f"{vendor.upper()}_BASE_URL") or _VENDOR_URLS[vendor]).rstrip("/")


def _key_variable(judge: Judge) -> str | None:
    """Unless the config names it, a vendor's key goes only to the vendor, or stays on this machine."""
    if judge.api_key_env or not judge.hosted:
        return judge.api_key_env
    usual, own = urlsplit(_usual_address(judge.provider)), urlsplit(_VENDOR_URLS[judge.provider]).netloc
    for url in map(urlsplit, judge.base_url):
        host = url.hostname or ""
        vendors = url.scheme == "https" and f".{host}".endswith(f".{own}")
        if not (vendors or url[:2] == usual[:2] or is_loopback(host)):
            return None
    return VENDOR_KEYS[judge.provider]


def _addresses(judge: Judge) -> list[str]:
    urls = list(judge.base_url)
    if judge.hosted and not urls:
        urls = [_usual_address(judge.provider)]
    if judge.provider == "anthropic":
        return [url.removesuffix("/v1") for url in urls]
    return [url if urlsplit(url).path else f"{url}/v1" for url in urls]


def _first_limit(judge: Judge, budgeted: bool) -> int | None:
    needed = budgeted or judge.provider == "anthropic"
    for name in TOKEN_LIMITS:
        if name in judge.params and (judge.params[name] or not needed):
            return judge.params[name] and int(judge.params[name])
    if judge.one_token and not judge.hosted:
        return 1
    if judge.provider == "openai" and not budgeted:
        return None
    thinking = judge.params.get("thinking")
    return _FIRST_LIMIT + (thinking.get("budget_tokens", 0) if isinstance(thinking, dict) else 0)


class HttpEngine:
    paced, at_once, separate_slots = True, 0, 0

    def __init__(self, judge: Judge, prompter: Prompter, budgeted: bool) -> None:
        self.judge, self.prompter = judge, prompter
        self.urls = _addresses(judge)
        given = judge.params if judge.hosted else {"temperature": 0} | judge.params
        params = {k: v for k, v in given.items() if v is not None and k not in TOKEN_LIMITS}
        self.wire = (MessagesWire if judge.provider == "anthropic" else ChatWire)(judge, params)
        self.max_tokens = _first_limit(judge, budgeted)
        self.identity: dict[str, Any] = {
            "provider": judge.provider,
            # Further addresses are replicas of the first. A password never gets this far.
            "endpoint": self.urls[0].rpartition("@")[2] if self.urls else None,
            "model": judge.model,
            "params": params,
        }
        if judge.one_token and judge.engine:  # it decides whether the token is constrained
            self.identity["engine"] = judge.engine
        self.key_env = _key_variable(judge)
        self.replicas: list[Replica] = []
        self._key: str | None = None
        self._window = judge.context_window
        self._ollama: asyncio.Future[None] | None = None
        self._proven = False

    def request(self, question: Question) -> Request:
        shape = "token" if self.judge.one_token else "|".join(question.rule.options)
        return Request(question, self.prompter.parts(question), shape)

    def prompt(self, request: Request) -> str:
        return f"{request.parts[0]}\n\n{''.join(request.parts[1:])}"

    def key(self) -> str | None:
        return os.environ.get(self.key_env or "", "").strip() or None

    async def open(self) -> None:
        judge = self.judge
        self._key = self.key()
        if not self._key and self.key_env and (judge.api_key_env or self.urls[0] in _VENDOR_URLS.values()):
            raise Failure(Trouble.FATAL, "key", f"there is no API key. Set {self.key_env}")
        if self._key and not (self._key.isascii() and self._key.isprintable()):
            raise Failure(Trouble.FATAL, "key", f"the API key in {self.key_env} holds odd characters")
        for url in self.urls:
            if judge.hosted:
                self.replicas.append(Replica(url, await Vendor.of(judge.provider, url, self._key or "none")))
            else:
                self.replicas.append(Replica(url, Direct(self._key)))
        if judge.engine == "ollama" or (not judge.engine and urlsplit(self.urls[0]).port == _OLLAMA_PORT):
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
                    if isinstance(replica.transport, Direct):
                        windows.append(await ollama_window(replica.transport, replica.url, self.judge.model))
        self._window = min(filter(None, windows), default=OLLAMA_LEAST)

    async def _learn_slots(self, replica: Replica, direct: Direct) -> None:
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
            detail = f"no reply within {self.judge.timeout:g} s. If the judge is that slow, raise `timeout`"
            raise Failure(Trouble.TIMEOUT, "timeout", detail) from None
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
        if isinstance(replica.transport, Direct) and response[1].get("Server") == "llama.cpp":
            if not replica.asked_for_slots:
                replica.asked_for_slots = asyncio.ensure_future(self._learn_slots(replica, replica.transport))
            await asyncio.shield(replica.asked_for_slots)
        return result[0], result[1].or_guessed(request.characters(), result[0])

    def _forgo_logprobs(self, failure: Failure) -> bool:
        """Logprobs that nobody asked for are no reason to lose a judge."""
        rejected = failure.cause in ("parameter", "rejected") and "logprobs" in (failure.said or "").lower()
        if rejected and self.judge.probability is None and isinstance(self.wire, ChatWire):
            self.wire.forgo_logprobs()
            return True
        return False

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
