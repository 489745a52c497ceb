"""The steps of one call, blocking or awaited."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future

import polars as pl

from voirdire.limits import INTERRUPTIBLE
from voirdire.single.bench import bench_for
from voirdire.single.decide import decide
from voirdire.single.request import Request
from voirdire.single.verdict import Verdict

_preparing = threading.Lock()


def _start(make_request: Callable[[], Request]) -> tuple[Request, Future[pl.DataFrame]]:
    with _preparing:
        request = make_request()
        return request, bench_for(request).ask(request)


def rate(make_request: Callable[[], Request]) -> Verdict:
    request, asked = _start(make_request)
    try:
        return decide(request, asked.result(INTERRUPTIBLE))
    finally:
        asked.cancel()


async def rate_async(make_request: Callable[[], Request]) -> Verdict:
    request, asked = await asyncio.to_thread(_start, make_request)
    return await asyncio.to_thread(decide, request, await asyncio.wrap_future(asked))
