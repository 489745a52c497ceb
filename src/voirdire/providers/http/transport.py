"""Getting bytes to a server and back. Redirects are never followed, and no reply fills the memory."""

import asyncio
import importlib
from collections.abc import AsyncIterable, Mapping
from contextlib import aclosing
from typing import Any, Protocol
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import orjson

from voirdire.calls.replies import REPLY_BYTES, Failure, Trouble
from voirdire.providers.http.credentials import Credentials
from voirdire.settings.locality import is_inside

Response = tuple[int, Mapping[str, str], bytes]


class Transport(Protocol):
    async def post(self, url: str, body: dict[str, Any]) -> Response: ...

    async def close(self) -> None: ...


def unreachable(url: str, error: BaseException) -> Failure:
    detail = f"no reply from {urlsplit(url).netloc} ({type(error).__name__}). Is the server up?"
    return Failure(Trouble.UNREACHABLE, "connection", detail)


async def _bounded(chunks: AsyncIterable[bytes]) -> bytes:
    """The whole body, or else just enough of it to be longer than REPLY_BYTES."""
    read, size = [], 0
    async for chunk in chunks:
        read.append(chunk)
        if (size := size + len(chunk)) > REPLY_BYTES:
            break
    return b"".join(read)


def proxy_for(url: str) -> str | None:
    """The one that the environment names, unless the address is a loopback or private one."""
    parts, proxies = urlsplit(url), getproxies()
    if is_inside(parts.hostname or "", ()) or proxy_bypass(parts.netloc):
        return None
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


class DirectTransport:
    """Plain HTTP. No SDK, so no vendor's key or address, and no proxy but the one that it is given."""

    def __init__(self, credentials: Credentials, proxy: str | None = None) -> None:
        import aiohttp

        self._errors = (aiohttp.ClientError, OSError)
        # Not the session's own headers, which aiohttp would show to a proxy too.
        self._options: dict[str, Any] = {
            "headers": {"Content-Type": "application/json", **credentials.headers},
            "params": credentials.query or None,
            "proxy": proxy,
            "allow_redirects": False,
        }
        self._session = aiohttp.ClientSession(
            # Under the 5 s after which llama.cpp and vLLM close an idle connection.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=15),
            cookie_jar=aiohttp.DummyCookieJar(),
            trust_env=False,
        )

    async def post(self, url: str, body: dict[str, Any]) -> Response:
        return await self.call("POST", url, orjson.dumps(body))

    async def call(self, method: str, url: str, data: bytes | None = None) -> Response:
        try:
            async with self._session.request(method, url, data=data, **self._options) as reply:
                return reply.status, reply.headers, await _bounded(reply.content.iter_any())
        except self._errors as error:
            raise unreachable(url, error) from None

    async def close(self) -> None:
        await self._session.close()


class SdkTransport:
    """A vendor's SDK, with its own retries off."""

    def __init__(self, sdk: Any, client: str, url: str, key: str) -> None:
        import httpx2

        self.sdk, self._raw = sdk, httpx2.Response

        class Bounded(sdk.DefaultAioHttpClient):  # type: ignore[misc]
            """The SDK would read any body whole. A batch's results are left to be read line by line."""

            async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
                reply: httpx2.Response = await super().send(request, **options | {"stream": True})
                if reply.is_success and request.url.path.endswith(("/content", "/results")):
                    return reply
                async with aclosing(reply.aiter_bytes()) as chunks:
                    body = await _bounded(chunks)
                reply.headers.pop("content-encoding", None)
                return httpx2.Response(
                    reply.status_code, headers=reply.headers, content=body, request=request
                )

        http = Bounded(
            follow_redirects=False,
            trust_env=not is_inside(urlsplit(url).hostname or "", ()),
            limits=httpx2.Limits(max_connections=2048, max_keepalive_connections=1024),
        )
        kind = getattr(sdk, client)
        timeout = httpx2.Timeout(None, connect=15)
        self.client = kind(api_key=key, base_url=url, max_retries=0, http_client=http, timeout=timeout)

    @classmethod
    async def of(cls, module: str, client: str, url: str, key: str) -> "SdkTransport":
        return cls(await asyncio.to_thread(importlib.import_module, module), client, url, key)

    async def post(self, url: str, body: dict[str, Any]) -> Response:
        try:
            reply = await self.client.post(url, content=orjson.dumps(body), cast_to=self._raw)
        except self.sdk.APIStatusError as error:
            reply = error.response
        except self.sdk.APIConnectionError as error:
            raise unreachable(url, error) from None
        return reply.status_code, reply.headers, reply.content

    async def close(self) -> None:
        await self.client.close()
