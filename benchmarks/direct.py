"""The `score` flow without Prefect's engine or a server, for tests and benchmarks.

Importing this changes Prefect's tasks: outside a flow run they call their functions and show no artifacts.
Inside one, all is as ever.
"""

import inspect
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from typing import Any

from prefect import Task
from prefect.context import FlowRunContext

from voirdire.flows.score import score_steps
from voirdire.tasks import artifacts

__all__ = ["score_steps"]


def _call(task: Task[..., Any], *arguments: Any) -> Any:
    return inspect.unwrap(task.fn)(*arguments)


def _submit(task: Task[..., Any], *arguments: Any, wait_for: Sequence[Any] = ()) -> Future[Any]:
    future: Future[Any] = Future()

    def work() -> None:
        try:
            for earlier in wait_for:
                if isinstance(earlier, Future):
                    earlier.result()
            future.set_result(_call(task, *arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def _outside_flows(owner: object, name: str, instead: Callable[..., Any]) -> None:
    real = getattr(owner, name)

    def either(*arguments: Any, **named: Any) -> Any:
        return (real if FlowRunContext.get() else instead)(*arguments, **named)

    setattr(owner, name, either)


_outside_flows(Task, "__call__", _call)
_outside_flows(Task, "submit", _submit)
_outside_flows(artifacts, "live_progress", lambda _: nullcontext())
_outside_flows(artifacts, "show_results", lambda *_: None)
