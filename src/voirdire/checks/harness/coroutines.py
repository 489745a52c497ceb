"""Awaiting a coroutine of the other side. It runs there as a task, and is polled."""

from collections.abc import Callable
from functools import cache
from typing import Any

_tasks: dict[int, Any] = {}


async def awaited(coroutine: Any, ask: Callable[..., Any]) -> Any:
    import asyncio

    cancel = False
    while not (result := ask("advance", coroutine, cancel)):
        try:
            cancel = await asyncio.sleep(0.001, False)
        except asyncio.CancelledError:
            cancel = True
    return result[0]


@cache
def _idle_loop() -> Any:
    import asyncio

    return asyncio.new_event_loop()


def advance(coroutine: Any, cancel: bool) -> tuple[Any, ...]:
    """Its result, or nothing while it has none."""
    import asyncio

    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        loop = _idle_loop()
    if id(coroutine) not in _tasks:
        _tasks[id(coroutine)] = asyncio.ensure_future(coroutine, loop=loop)
    task = _tasks[id(coroutine)]
    if cancel:
        task.cancel()
    if not loop.is_running():
        loop.run_until_complete(asyncio.wait([task], timeout=0))
    return (task.result(),) if task.done() else ()
