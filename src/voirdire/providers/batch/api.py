"""The batch APIs of OpenAI and Anthropic. They raise what the vendors' SDKs raise."""

import re
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, Protocol
from urllib.parse import quote

import httpx2
import orjson

from voirdire.calls.replies import REPLY_BYTES, Failure, Trouble
from voirdire.providers.batch.log import Batch
from voirdire.providers.http.failures import too_large

Result = tuple[int, bytes] | Failure
"""The status and body that an ordinary call would have had, or why there are none."""
EXPIRED = Failure(Trouble.PASSING, "expired", "the batch ended without a result for this request")
CANCELLED = Failure(Trouble.FATAL, "cancelled", "its batch was cancelled at the vendor. Run again to resend")
_CLOCKS_DIFFER = 3600
_CUSTOM_ID = re.compile(rb'"custom_id"\s*:\s*"([\w-]{1,64})"')
_LINE_END = 4096
_ERROR_STATUS = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


@dataclass
class Ending:
    results: dict[str, Result] = field(default_factory=dict)
    """By custom id."""
    otherwise: Result | None = field(default_factory=lambda: EXPIRED)
    """For the requests without one. None has them sent again, and does not count as a try."""
    no_room: bool = False
    """The vendor's queue could not take the batch."""


def custom_id(token: str, key: bytes) -> str:
    return f"{token}-{key.hex()}"


class BatchApi(Protocol):
    most_requests: int
    most_bytes: int
    labels: bool
    """Whether a batch carries our token, so that a candidate is sure to be ours."""

    def line(self, name: str, body: dict[str, Any]) -> bytes: ...

    async def check(self) -> None:
        """Fails if the key or the address is of no use for batches."""

    async def stage(self, token: str, lines: list[bytes]) -> Any:
        """What `create` needs. It starts nothing, so it is safe to repeat."""

    async def create(self, token: str, staged: Any) -> str: ...

    async def candidates(self, batch: Batch, known: Collection[str]) -> list[str]:
        """The ids of the vendor's batches that could be this one."""

    async def ending(self, remote_id: str) -> Ending | None:
        """None while the batch runs."""


async def _results(client: Any, path: str, result_of: Callable[[Any], Result]) -> dict[str, Result]:
    """A file of results, by custom id."""
    results: dict[str, Result] = {}
    reply = await client.get(path, cast_to=httpx2.Response, stream=True)
    async with aclosing(reply.aiter_bytes()) as chunks:
        async for line in _lines(chunks):
            if len(line) > REPLY_BYTES:
                named = _CUSTOM_ID.search(line[:_LINE_END] + line[-_LINE_END:])
                results[named[1].decode() if named else f"line {len(results)}"] = too_large()
            elif line.strip():
                row = orjson.loads(line)
                results[row["custom_id"]] = result_of(row)
    return results


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytearray]:
    """A line that is longer than REPLY_BYTES loses its middle, and is still longer."""
    line = bytearray()
    async for chunk in chunks:
        first, *others = chunk.split(b"\n")
        line += first
        del line[REPLY_BYTES:-_LINE_END]
        for start in others:
            yield line
            line = bytearray(start)
    yield line


class OpenAIBatches:
    most_requests, most_bytes, labels = 50_000, 199_000_000, True
    _ENDPOINT = "/v1/chat/completions"

    def __init__(self, client: Any) -> None:
        self.client = client

    def line(self, name: str, body: dict[str, Any]) -> bytes:
        return orjson.dumps({"custom_id": name, "method": "POST", "url": self._ENDPOINT, "body": body})

    async def check(self) -> None:
        await self.client.batches.list(limit=1)

    async def stage(self, token: str, lines: list[bytes]) -> Any:
        upload = f"voirdire-{token}.jsonl", b"\n".join([*lines, b""])
        return (await self.client.files.create(file=upload, purpose="batch")).id

    async def create(self, token: str, staged: Any) -> str:
        made = await self.client.batches.create(
            input_file_id=staged,
            endpoint=self._ENDPOINT,
            completion_window="24h",
            metadata={"voirdire": token},
        )
        return _id(made.id)

    async def candidates(self, batch: Batch, known: Collection[str]) -> list[str]:
        async for listed in self.client.batches.list(limit=100):
            if (listed.metadata or {}).get("voirdire") == batch.token:
                return [listed.id]
        return []

    async def ending(self, remote_id: str) -> Ending | None:
        batch = await self.client.batches.retrieve(remote_id)
        if batch.status == "failed":
            errors = [error.to_dict() for error in (batch.errors and batch.errors.data) or ()]
            if any(error.get("code") == "token_limit_exceeded" for error in errors):
                return Ending(otherwise=None, no_room=True)
            return Ending(otherwise=(400, orjson.dumps({"errors": errors})))
        if batch.status not in ("completed", "expired", "cancelled"):
            return None
        not_run = CANCELLED if batch.status == "cancelled" else EXPIRED
        ending = Ending(otherwise=not_run)

        def result_of(row: Any) -> Result:
            response = row.get("response")
            return (response["status_code"], orjson.dumps(response["body"])) if response else not_run

        for file_id in filter(None, (batch.error_file_id, batch.output_file_id)):
            ending.results |= await _results(self.client, f"/files/{quote(file_id, '')}/content", result_of)
        return ending


class AnthropicBatches:
    most_requests, most_bytes, labels = 100_000, 255_000_000, False
    _PATH = "/v1/messages/batches"

    def __init__(self, client: Any) -> None:
        self.client = client

    def line(self, name: str, body: dict[str, Any]) -> bytes:
        return orjson.dumps({"custom_id": name, "params": body})

    async def check(self) -> None:
        await self.client.messages.batches.list(limit=1)

    async def stage(self, token: str, lines: list[bytes]) -> Any:
        return b'{"requests":[%b]}' % b",".join(lines)

    async def create(self, token: str, staged: Any) -> str:
        reply = await self.client.post(self._PATH, content=staged, cast_to=httpx2.Response)
        return _id(reply.json()["id"])

    async def candidates(self, batch: Batch, known: Collection[str]) -> list[str]:
        """A batch takes no label here, so only its results can show whose it is."""
        found = []
        async for listed in self.client.messages.batches.list(limit=100):
            if listed.created_at.timestamp() < batch.created - _CLOCKS_DIFFER:
                break
            if listed.id not in known and sum(listed.request_counts.to_dict().values()) == batch.size:
                found.append(listed.id)
        return found

    async def ending(self, remote_id: str) -> Ending | None:
        batch = await self.client.messages.batches.retrieve(remote_id)
        if batch.processing_status != "ended":
            return None
        if batch.archived_at:
            return Ending()
        # Not `results_url`: the key goes to the judge's own address and no other.
        results = await _results(self.client, f"{self._PATH}/{remote_id}/results", self._result)
        if len(results) < sum(batch.request_counts.to_dict().values()):
            raise ValueError("the results are cut short")
        return Ending(results)

    @staticmethod
    def _result(row: Any) -> Result:
        result = row["result"]
        if result["type"] == "succeeded":
            return 200, orjson.dumps(result["message"])
        if result["type"] == "errored":
            return _ERROR_STATUS.get(result["error"]["error"]["type"], 500), orjson.dumps(result["error"])
        return CANCELLED if result["type"] == "canceled" else EXPIRED


def _id(value: object) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError("the reply names no batch")
    return value
