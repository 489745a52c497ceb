"""What passes between a run and a worker on another machine, over one websocket for each assignment."""

import copyreg
import io
import pickle
from dataclasses import astuple, dataclass
from typing import Any

from voirdire.calls.dispatcher import CallReport, Ticket
from voirdire.calls.replies import Failure, Reply, Trouble, Usage
from voirdire.pipeline.shards import Assignment
from voirdire.providers.build import JudgeSetup
from voirdire.rubric.rubric import Rubric
from voirdire.samples.read import Sample

TOKEN, CODE = "X-Voirdire-Token", "X-Voirdire-Code"
"""Headers. Both ends must run the same code, which is this format's version."""
HEARTBEAT_SECONDS = 30.0
Call = tuple[int, str, tuple[Any, ...]]
"""A number, a method's name and its arguments."""
_FROM_WORKERS = {(c.__module__, c.__name__): c for c in (Ticket, CallReport, Reply, Failure, Trouble, Usage)}


@dataclass
class Papers:
    """All that a worker needs for one assignment."""

    setup: JudgeSetup
    identity: dict[str, Any]
    rubric: Rubric
    job: Assignment
    samples: list[Sample]


def packed(message: object) -> bytes:
    """A Failure goes as its fields: Dask has every exception pickled with its traceback."""
    pickler = pickle.Pickler(buffer := io.BytesIO())
    pickler.dispatch_table = {**copyreg.dispatch_table, Failure: lambda failure: (Failure, astuple(failure))}
    pickler.dump(message)
    return buffer.getvalue()


class _Wary(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if (module, name) not in _FROM_WORKERS:
            raise pickle.UnpicklingError(f"a worker has no business sending {module}.{name}")
        return _FROM_WORKERS[module, name]


def read_calls(data: bytes) -> tuple[list[Call], float]:
    """The calls, and how many judgments the worker has done by now.

    Builds plain records alone, so that no worker can run code where the results are kept.
    """
    calls, done = _Wary(io.BytesIO(data)).load()
    return calls, done
