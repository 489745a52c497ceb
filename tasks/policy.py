"""When Prefect tries a task again, and when it takes its result from the cache."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.context import TaskRunContext

from voirdire.digest import digest
from voirdire.errors import VoirdireError
from voirdire.tasks.boundary import discreet, real_error

P = ParamSpec("P")
R = TypeVar("R")
_RETRY_SECONDS = [0.1, 1.0]


def _may_pass(task: Any, task_run: Any, state: State[Any]) -> bool:
    """An error that voirdire foresaw, such as bad input or a full disk, needs the user."""
    if not isinstance(state.data, Exception):
        return False
    error = real_error(state.data)
    stopped = isinstance(error, CancelledError) or str(error) == "Query interrupted"  # DuckDB's Ctrl-C
    return not (stopped or isinstance(error, VoirdireError))


def step(
    name: str, cached_as: Callable[[dict[str, Any]], Path] | None = None, retry: bool = True
) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Makes a task whose runs have the `name`, which may hold its parameters in braces.

    `cached_as` gives, from the parameters, the file that the result refers to. Its name must be a hash of
    all that goes into it. The result is cached if the task has left that file, and for as long as it stays.
    """

    def task(function: Callable[P, R]) -> Task[P, R]:
        options: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}
        if cached_as:
            function = _caching(function, cached_as)
            options = {
                "cache_key_fn": discreet(lambda _, parameters: _key(cached_as(parameters))),
                "persist_result": True,
                "result_serializer": "json",
            }
        if retry:
            options |= {
                "retries": len(_RETRY_SECONDS),
                "retry_delay_seconds": _RETRY_SECONDS,
                "retry_condition_fn": _may_pass,
            }
        return Task(discreet(function), task_run_name=name, **options)

    return task


def _key(file: Path) -> str | None:
    """Without a key, Prefect neither looks for a result nor stores one."""
    return f"voirdire-{digest(file)}" if file.exists() else None


def _caching(function: Callable[P, R], cached_as: Callable[[dict[str, Any]], Path]) -> Callable[P, R]:
    """Prefect asks for the key before the task runs, when there is no file yet. So the task stores itself."""

    @wraps(function)
    def caching(*arguments: P.args, **named: P.kwargs) -> R:
        result = function(*arguments, **named)
        if (context := TaskRunContext.get()) and (key := _key(cached_as(context.parameters))):
            with suppress(OSError):
                context.result_store.write(result, key)
        return result

    return caching
