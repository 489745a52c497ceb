"""What runs on a Dask worker: an actor that holds the judges' engines for the length of one run."""

import asyncio
import pickle
import traceback
import weakref
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from distributed import get_worker

from voirdire.calls.dispatcher import Dispatcher
from voirdire.calls.journal import Journal
from voirdire.calls.replies import Failure, Reply, Usage
from voirdire.checks.base import Check
from voirdire.digest import digest
from voirdire.errors import InputError, VoirdireError
from voirdire.judging.engine import Engine, Request
from voirdire.judging.protocol import Outcome, Question, Unrated
from voirdire.providers.build import JudgeSetup, build_caller
from voirdire.providers.checks import run_code
from voirdire.providers.weights import Pins
from voirdire.settings.judge import WeightFiles

Identity = dict[str, Any]


class Failed(tuple[Any, ...]):
    """A `Failure` as its fields. Dask has every exception pickled with its traceback."""


Result = tuple[Reply, Usage] | Failed
Arrived = tuple[dict[int, Result], int]
"""Results by the place of their request in its batch, and the engine's `separate_slots`."""


class WorkerActor:
    """Does jobs on the worker's event loop. A job is the name of one of its methods, and the arguments.

    Jobs and results are pickled bytes, which the scheduler does not open and no log of Dask's quotes.
    """

    def __init__(self, setups: bytes) -> None:
        worker = get_worker()
        self._setups: dict[str, JudgeSetup] = pickle.loads(setups)
        self._address, self._pins = worker.address, Path(worker.local_directory, "weights.json")
        self._engines: dict[str, Engine | Failure] = {}
        self._opening: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._batches: dict[str, tuple[Engine, dict[asyncio.Task[Result], int]]] = {}
        # Dask drops the actor when its client leaves, also if that one is killed.
        weakref.finalize(self, worker.loop.add_callback, _close, self._engines).atexit = False

    async def perform(self, job: bytes) -> bytes:
        """An error is a result too, since Dask would log its text, and that may quote a sample."""
        try:
            method, *arguments = pickle.loads(job)
            return pickle.dumps(await getattr(self, method)(*arguments))
        except InputError as error:
            return pickle.dumps(InputError(str(error)))
        except Exception as error:
            told = str(error) if isinstance(error, VoirdireError) else traceback.format_exc()
            return pickle.dumps(VoirdireError(told))

    async def send(self, judge: str, identity: Identity, requests: Sequence[Request]) -> list[Result]:
        """One try for each request."""
        engine = await self._engine(judge, identity)
        if isinstance(engine, Failure):
            return [Failed(astuple(engine))] * len(requests)
        return await asyncio.gather(*(_try(engine, request) for request in requests))

    async def begin(self, batch: str, judge: str, identity: Identity, requests: Sequence[Request]) -> Arrived:
        """Like `send`, but gives the first results as soon as they arrive. `collect` gives the next."""
        engine = await self._engine(judge, identity)
        if isinstance(engine, Failure):
            return dict.fromkeys(range(len(requests)), Failed(astuple(engine))), 0
        calls = {asyncio.create_task(_try(engine, request)): place for place, request in enumerate(requests)}
        for call in calls:  # or asyncio would log the errors that nobody collects
            call.add_done_callback(lambda call: call.cancelled() or call.exception())
        self._batches[batch] = engine, calls
        return await self.collect(batch)

    async def collect(self, batch: str) -> Arrived:
        engine, calls = self._batches[batch]
        done, left = await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
        if not left:
            del self._batches[batch]
        return {calls.pop(call): call.result() for call in done}, engine.separate_slots

    async def open(self, judge: str, identity: Identity) -> Failed | None:
        engine = await self._engine(judge, identity)
        return Failed(astuple(engine)) if isinstance(engine, Failure) else None

    async def run_code(self, check: Check, question: Question) -> Outcome:
        outcome = await run_code(check, question)
        return replace(outcome, detail=self._named(outcome)) if isinstance(outcome, Unrated) else outcome

    async def _engine(self, judge: str, identity: Identity) -> Engine | Failure:
        """It is opened once, so a model is loaded once."""
        async with self._opening[judge]:
            if judge not in self._engines:
                engine = await asyncio.to_thread(_build, self._setups[judge], identity, self._pins)
                try:
                    await engine.open()
                    self._engines[judge] = engine
                except Failure as failure:
                    self._engines[judge] = replace(failure, detail=self._named(failure))
        return self._engines[judge]

    def _named(self, problem: Failure | Unrated) -> str:
        return f"on the Dask worker at {self._address}, {problem.detail}"


async def perform_as_task(actor: str, job: bytes) -> bytes:
    own: Any = get_worker().state.actors[actor]
    result: bytes = await own.perform(job)
    return result


def _build(setup: JudgeSetup, identity: Identity, pins: Path) -> Engine:
    """The judge's engine, provided that it is the judge that the run's journal keys stand for."""
    name, judge = setup.name, setup.judge
    unused = Journal(Path(":memory:"))
    try:
        engine = build_caller(setup, Dispatcher(unused, None)).engine
    finally:
        unused.close()
    if setup.weights and judge.in_process:  # it is loaded from this machine's files
        files = judge.weights or WeightFiles(path=[Path(judge.model)])
        if digest(Pins(pins).measure(files)) != setup.weights:
            raise VoirdireError(
                f"Its files in {files.path[0]} are not the weights of {name}. Copy them again."
            )
    if other := sorted(key for key, value in engine.identity.items() if identity.get(key) != value):
        raise VoirdireError(
            f"There the judge {name} has another {other[0]} setting than here. Give that judge a base_url, "
            "or its model a `revision` under `params`."
        )
    return engine


async def _try(engine: Engine, request: Request) -> Result:
    try:
        return await engine.send(request)
    except Failure as failure:
        return Failed(astuple(failure))


async def _close(engines: Mapping[str, Engine | Failure]) -> None:
    for engine in engines.values():
        if not isinstance(engine, Failure):
            await engine.close()
