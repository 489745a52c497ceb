"""Seeing one batch through to its end, whatever the network does, without submitting it twice."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx2

from voirdire.calls.replies import Failure, Trouble
from voirdire.providers.batch.api import BatchApi, Ending
from voirdire.providers.batch.log import Batch, BatchLog
from voirdire.providers.http.transport import unreachable
from voirdire.wording import sentence

log = logging.getLogger(__name__)

T = TypeVar("T")
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0
OUTAGE_SECONDS = 3600.0
"""How long a run waits for a vendor that holds its batch and does not answer."""
LISTING_LAG = 15.0
"""How long a batch may take to show in the vendor's list."""
_TRIES, _TRANSFER_SECONDS = 4, 1800.0
_PASSING = (Trouble.PASSING, Trouble.THROTTLED, Trouble.UNREACHABLE)


@dataclass
class Refusal(Failure):
    """The vendor's own answer, as opposed to none."""

    status: int = 0


def _pauses() -> Iterator[float]:
    pause = FIRST_PAUSE
    while True:
        yield pause
        pause = min(LONGEST_PAUSE, pause * 1.5)


def _status(failure: Failure) -> int:
    return failure.status if isinstance(failure, Refusal) else 0


@dataclass
class BatchSender:
    api: BatchApi
    batch_log: BatchLog
    sdk: Any
    url: str
    read: Callable[[int, Mapping[str, str], bytes], object]
    """Raises the Failure that an HTTP error stands for."""

    async def check(self, timeout: float) -> None:
        try:
            await self._briefly(lambda: self._once(self.api.check(), timeout))
        except Failure as failure:
            cure = failure.detail + (". Has it a batch API?" if _status(failure) in (404, 405) else "")
            raise Failure(Trouble.FATAL, failure.cause, cure) from None

    async def submit(self, batch: Batch, lines: list[bytes]) -> Ending:
        """Empties `lines`, which need not fill the memory for a day."""
        doubtful = False
        try:
            staged = await self._briefly(lambda: self._once(self.api.stage(batch.token, lines)))
            lines.clear()
            doubtful = True
            remote_id = await self._briefly(
                lambda: self._once(self.api.create(batch.token, staged)), (Trouble.THROTTLED,)
            )
        except Failure as failure:
            doubtful = doubtful and failure.trouble in (Trouble.PASSING, Trouble.UNREACHABLE)
            if doubtful and (ending := await self._recover(batch)):
                return ending
            self.batch_log.forget(batch)
            if failure.trouble is Trouble.THROTTLED or (_status(failure) == 413 and batch.size > 1):
                return Ending(otherwise=None, no_room=True)
            return Ending(
                otherwise=Failure(failure.trouble, failure.cause, failure.detail, said=failure.said)
            )
        staged = None
        self.batch_log.confirm(batch, remote_id)
        log.warning(
            f"Submitted the batch {remote_id} with {batch.size:,} requests. It can take 24 hours. "
            "If you stop this run, the next one takes it up."
        )
        return await self._await_end(remote_id)

    async def resume(self, batch: Batch) -> Ending:
        """For a batch of an earlier run."""
        if batch.remote_id:
            log.warning(f"Taking up the batch {batch.remote_id} of an earlier run.")
            return await self._await_end(batch.remote_id)
        return await self._recover(batch) or Ending(otherwise=None)

    async def _await_end(self, remote_id: str) -> Ending:
        pauses = _pauses()
        while not (ending := await self._ending(remote_id)):
            await asyncio.sleep(next(pauses))
        return ending

    async def _ending(self, remote_id: str) -> Ending | None:
        try:
            return await self._patiently(lambda: self.api.ending(remote_id))
        except Refusal:
            return Ending(otherwise=Failure(Trouble.PASSING, "expired", "the vendor no longer has the batch"))

    async def _recover(self, batch: Batch) -> Ending | None:
        """Finds a batch whose id never reached us. None if the vendor never got it."""
        others: set[str] = set()
        pauses, sure_from = _pauses(), time.monotonic() + LISTING_LAG
        while True:
            sure = time.monotonic() >= sure_from
            running = False
            for remote_id in await self._patiently(
                lambda: self.api.candidates(batch, others | self.batch_log.remote_ids())
            ):
                ending = await self._ending(remote_id)
                if not ending:
                    running = True
                elif self.api.labels or any(name.startswith(batch.token) for name in ending.results):
                    self.batch_log.confirm(batch, remote_id)
                    return ending
                else:
                    others.add(remote_id)
            if sure and not running:
                return None
            await asyncio.sleep(next(pauses))

    async def _patiently(self, call: Callable[[], Awaitable[T]]) -> T:
        """Raises only what is fatal, since any other failure would take its request out of the batch."""
        pauses, since, missing = _pauses(), time.monotonic(), 0
        while True:
            try:
                return await self._once(call())
            except Failure as failure:
                missing = missing + 1 if _status(failure) == 404 else 0
                if missing >= _TRIES:
                    raise
                if (failure.trouble is Trouble.FATAL and not missing) or (
                    time.monotonic() - since > OUTAGE_SECONDS
                ):
                    cure = f"{sentence(failure.detail)} Its batch is kept: run again to take it up"
                    raise Failure(Trouble.FATAL, failure.cause, cure) from None
                await asyncio.sleep(max(next(pauses), min(failure.retry_after, LONGEST_PAUSE)))

    async def _briefly(self, call: Callable[[], Awaitable[T]], upon: tuple[Trouble, ...] = _PASSING) -> T:
        pauses = _pauses()
        for _ in range(_TRIES - 1):
            try:
                return await call()
            except Failure as failure:
                if failure.trouble not in upon:
                    raise
                await asyncio.sleep(max(next(pauses), min(failure.retry_after, LONGEST_PAUSE)))
        return await call()

    async def _once(self, call: Awaitable[T], timeout: float = _TRANSFER_SECONDS) -> T:
        try:
            async with asyncio.timeout(timeout):
                return await call
        except self.sdk.APIStatusError as error:
            reply = error.response
            try:
                self.read(reply.status_code, reply.headers, reply.content)
            except Failure as why:
                details = why.trouble, why.cause, why.detail, why.retry_after, why.said
                raise Refusal(*details, reply.status_code) from None
            raise
        except (self.sdk.APIConnectionError, httpx2.RequestError, TimeoutError) as error:
            raise unreachable(self.url, error) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Failure(Trouble.PASSING, "server", "the batch API's reply cannot be read") from None
