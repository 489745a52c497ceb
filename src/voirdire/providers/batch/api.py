"""What a vendor's batch API must do, and how its results are read."""

import re
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, Protocol

import httpx2
import orjson

from voirdire.calls.replies import REPLY_BYTES, Failure, Trouble
from voirdire.providers.batch.log import Batch
from voirdire.providers.http.failures import too_large

Result = tuple[int, bytes] | Failure
"""The status and body that an ordinary call would have had, or why there are none."""
EXPIRED = Failure(Trouble.PASSING, "expired", "the batch ended without a result for this request")
CANCELLED = Failure(Trouble.FATAL, "cancelled", "its batch was cancelled at the vendor. Run again to resend")
_CUSTOM_ID = re.compile(rb'"custom_id"\s*:\s*"([\w-]{1,64})"')
_LINE_END = 4096


@dataclass
class Ending:
    """How a batch ended."""

    results: dict[str, Result] = field(default_factory=dict)
    """By custom id."""
    otherwise: Result | None = field(default_factory=lambda: EXPIRED)
    """For the requests without one. None has them sent again, and does not count as a try."""
    no_room: bool = False
    """The vendor's queue could not take the batch."""


def custom_id(token: str, key: bytes) -> str:
    return f"{token}-{key.hex()}"


class BatchApi(Protocol):
    """One vendor's batch API. Its methods raise what the vendor's SDK raises."""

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


async def read_results(client: Any, path: str, result_of: Callable[[Any], Result]) -> dict[str, Result]:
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


def batch_id(value: object) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError("the reply names no batch")
    return value
