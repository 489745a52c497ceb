"""What flows and tasks let Prefect see of an error or a warning.

Prefect stores the text and the traceback of whatever leaves a flow or a task, and any error may quote
a sample. So each is swapped for one that says only what is safe, and has no link to the first.
"""

import asyncio
import inspect
import logging
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, get_run_logger
from prefect.exceptions import ExternalSignal, PrefectSignal

from voirdire.errors import InputError, VoirdireError
from voirdire.files.notes import add_to_note, remove_note
from voirdire.settings.project import Project, load_project
from voirdire.settings.samples import files_of
from voirdire.withholding import public_error, public_text

P = ParamSpec("P")
R = TypeVar("R")
_NOTE = "refused.txt"
_SIGNALS = (KeyboardInterrupt, asyncio.CancelledError, PrefectSignal, ExternalSignal)


class _Kept:
    """The real error. It stays in this process, even if what carries it is stored or sent."""

    def __init__(self, error: BaseException | None = None) -> None:
        self.error = error

    def __reduce__(self) -> tuple[type["_Kept"], tuple[()]]:
        return _Kept, ()


def real_error(error: BaseException) -> BaseException:
    return getattr(error, "kept", _Kept()).error or error


def _stand_in(error: BaseException, message: str) -> VoirdireError:
    """Of the same kind if it is ours, so that exit codes and retries hold."""
    stand_in = (type(error) if isinstance(error, VoirdireError) else VoirdireError)(message)
    vars(stand_in)["kept"] = _Kept(error)
    return stand_in


def _behind_boundary(work: Callable[[], R], reworded: Callable[[BaseException], str]) -> R:
    try:
        return work()
    except _SIGNALS:
        raise
    except BaseException as caught:  # a user's code may call sys.exit, and a library may panic
        error = real_error(caught)
    raise _stand_in(error, reworded(error))


def discreet(function: Callable[P, R]) -> Callable[P, R]:
    """For the function of a task."""

    @wraps(function)
    def task(*arguments: P.args, **named: P.kwargs) -> R:
        return _behind_boundary(lambda: function(*arguments, **named), public_error)

    return task


def discreet_flow(function: Callable[P, R], project: Project | None = None) -> Flow[P, R]:
    """A flow with the parameter `config`. Its errors go in full to the terminal and the output folder.

    A caller that has loaded the `project` itself gets the errors, and shows them itself.
    """

    @wraps(function)
    def flow(*arguments: P.args, **named: P.kwargs) -> R:
        given = inspect.signature(function).bind(*arguments, **named)
        given.apply_defaults()
        return _behind_boundary(
            lambda: function(*arguments, **named),
            lambda error: _report(error, function.__name__, given.arguments, project),
        )

    return Flow(flow, persist_result=False, log_prints=False)


def _report(error: BaseException, flow: str, parameters: dict[str, Any], project: Project | None) -> str:
    expected = isinstance(error, VoirdireError)
    in_full = f"{error}\n" if expected else "".join(traceback.format_exception(error))
    if not project:
        print(in_full, end="", file=sys.stderr, flush=True)
    try:
        project = project or load_project(parameters["config"])
    except Exception as about_config:  # which holds no samples
        same = isinstance(about_config, InputError) and str(about_config) == str(error)
        return str(error) if same else public_error(error)
    message = public_error(error, [*_names(project), *(v for v in parameters.values() if isinstance(v, str))])
    with suppress(OSError):
        note = add_to_note(project.out.folder / _NOTE, f"\n{datetime.now(UTC):%F %T} UTC, {flow}\n{in_full}")
        if message != str(error):
            message += f" The rest may quote a sample, and is in {note}."
    return message


def _names(project: Project) -> list[str]:
    """What the config names."""
    files = [
        *files_of(project.samples, project.path.parent),
        project.tasks,
        project.prompts,
        project.gold and project.gold.path,
    ]
    files += [project.path, project.output, *(f for judge in project.judges.values() for f in judge.files())]
    others = [*project.judges, project.rubric_name or "", project.runner.dask if project.runner else ""]
    others += [judge.model for judge in project.judges.values()]
    return [*(name for file in files if file for name in (str(file), file.name)), *others]


def forget_errors(project: Project) -> None:
    remove_note(project.out.folder / _NOTE)


class _ToPrefect(logging.Handler):
    def __init__(self, project: Project) -> None:
        super().__init__()
        self._names, self._logger = _names(project), get_run_logger()

    def emit(self, record: logging.LogRecord) -> None:
        frames = [frame for frame, _ in traceback.walk_stack(inspect.currentframe())]
        self._logger.warning("%s", public_text(record.getMessage(), frames, self._names))


@contextmanager
def warnings_to_prefect(project: Project) -> Iterator[None]:
    """Copies voirdire's warnings into the flow run's log, without what could be a sample's text."""
    log, handler = logging.getLogger("voirdire"), _ToPrefect(project)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
