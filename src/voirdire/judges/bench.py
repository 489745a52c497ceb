"""The judges of a project, at work on one event loop in a thread of its own."""

import asyncio
import resource
import threading
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

import polars as pl

from voirdire.digest import digest, file_digest
from voirdire.errors import InputError, VoirdireError
from voirdire.gold.catalog import Catalog
from voirdire.judges.breaker import Breaker
from voirdire.judges.caller import Caller
from voirdire.judges.clerk import Clerk, Seat
from voirdire.judges.engine import Failure, Trouble
from voirdire.judges.judgments import Cell, judge_cells
from voirdire.judges.pacing import Pace
from voirdire.judges.prompt import own_prompt
from voirdire.judges.protocol import Errand, Provider
from voirdire.judges.providers.build import Brief, Coordinator, build_caller, without_batches
from voirdire.judges.providers.checks import Checks
from voirdire.judges.providers.lexical import Lexical, check_lexical
from voirdire.judges.providers.recorded import Recorded
from voirdire.judges.standing import Standing
from voirdire.judges.weights import Pins
from voirdire.project.judge import Judge, WeightFiles
from voirdire.project.settings import Project
from voirdire.project.sovereignty import hosts_outside, is_vendors
from voirdire.ratings.read import read_ratings
from voirdire.rubric.rubric import Rubric
from voirdire.store.journal import Journal

T = TypeVar("T")
CHECK = "check"
_CONNECTIONS = 16_384
_TOO_FEW_TO_BATCH = 100


class Bench:
    """Building it checks every judge's entry, and calls none of them."""

    def __init__(
        self, project: Project, rubric: Rubric, notify: Callable[[str], None] = lambda _: None
    ) -> None:
        self.project, self.rubric, self._notify = project, rubric, notify
        check_lexical(project, rubric, notify)
        self.journal = Journal(project.out.journal)
        self.clerk = Clerk(self.journal, project.budget)
        self.providers: dict[str, Provider] = {}
        self.briefs: dict[str, Brief] = {}
        self.identities: dict[str, dict[str, Any]] = {}
        self.standings: dict[str, Standing] = {}
        self._asking: Counter[int] = Counter()
        catalog = Catalog(rubric.rules, pl.DataFrame())
        self._ratings = cache(
            lambda path: read_ratings(path, catalog.criteria, catalog.sole_criterion, project.encoding)
        )
        try:
            if any(rule.check for rule in rubric.rules):
                self.providers[CHECK], self.identities[CHECK] = Checks(self.journal), {}
            for name, judge in project.judges.items():
                self._seat(name, judge)
        except BaseException:
            self.journal.close()
            raise
        _allow_many_connections()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="voirdire-judges", daemon=True)
        self._thread.start()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _seat(self, name: str, judge: Judge) -> None:
        if judge.path:
            recorded = Recorded(name, judge, self._ratings(judge.path), self.rubric, self._notify)
            raters = [recorded.rater, recorded.swapped]
            self.providers[name] = recorded
            self.identities[name] = {
                "provider": "recorded",
                "raters": raters,
                "file": file_digest(judge.path),
            }
        elif judge.provider == "lexical":
            self.providers[name] = Lexical(judge.threshold)
            self.identities[name] = {"provider": "lexical", "threshold": judge.threshold}
        else:
            self._seat_model(name, judge)

    def _seat_model(self, name: str, judge: Judge) -> None:
        project = self.project
        folder = project.path.parent / Path(judge.model).expanduser()
        weights = problem = None
        if judge.provider == "local" and folder.is_dir():
            judge = judge.model_copy(update={"model": str(folder)})
        if (judge.provider == "local" and folder.is_dir()) or (judge.launch and folder.exists()):
            weights = digest(Pins(project.out.pins).measure(WeightFiles(path=[folder])))
        if judge.weights:
            weights, problem = Pins(project.out.pins).verify(name, judge.weights)
        prompt = own_prompt(judge.prompt, project.path.parent, self.rubric)
        budgeted = project.budget is not None
        brief = Brief(
            name, judge, self.rubric.templates, prompt, weights, project.retries, budgeted, project.local_only
        )
        caller = build_caller(brief, self.clerk, Coordinator(project, self.journal, self._notify))
        if budgeted and not caller.tariff.known and (is_vendors(judge) or hosts_outside(judge)):
            raise InputError(
                f"There is a budget, but no known price for {judge.model}. Give the judge {name} a `price`, "
                "or `price: 0` if its calls cost nothing."
            )
        identity = caller.engine.identity
        standing = self.standings[name] = Standing(name, judge, digest(identity), self.journal, self._notify)
        if standing.record.era:
            identity["era"] = standing.record.era
        self.providers[name], self.briefs[name], caller.barred = caller, brief, standing.drift
        # These names decide which replies count, but change no request.
        self.identities[name] = identity | ({"answers_as": judge.answers_as} if judge.answers_as else {})
        paced = caller.engine.paced
        at_once = caller.engine.at_once if judge.batch else judge.concurrency or caller.engine.at_once
        pace = Pace(judge.concurrency, judge.timeout) if paced else Pace.fixed(at_once)
        # A launched server is healthy before its first call.
        breaker = Breaker(startup_wait=0 if judge.launch else judge.startup_wait) if paced else None
        seat = self.clerk.seats[name] = Seat(digest(identity), pace, breaker, standing)
        if problem:
            seat.stopped = caller.barred = Failure(Trouble.FATAL, "weights", problem)

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        if self._closed:
            work.close()
            raise VoirdireError("The run was stopped.")
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def ask(self, judge: str, cells: Sequence[Cell], errand: Errand | None = None) -> Future[pl.DataFrame]:
        """For a small job beside the run. The judge is let go after the last such job."""
        provider, brief = self.providers[judge], self.briefs.get(judge)
        if brief and brief.judge.batch and isinstance(provider, Caller) and len(cells) <= _TOO_FEW_TO_BATCH:
            provider = without_batches(provider, brief.judge)

        async def work() -> pl.DataFrame:
            self._asking[id(provider)] += 1
            try:
                return await judge_cells(provider, cells, errand or Errand())
            finally:
                self._asking[id(provider)] -= 1
                if not self._asking[id(provider)]:
                    await provider.close()

        return self.submit(work())

    def stopped(self, judge: str) -> str | None:
        seat = self.clerk.seats.get(judge)
        return seat.stopped.detail if seat and seat.stopped else None

    def caller(self, judge: str) -> Caller | None:
        provider = self.providers[judge]
        return provider if isinstance(provider, Caller) else None

    def close(self) -> None:
        """Abandons the calls in flight. All that has arrived is in the journal."""
        if not self._closed:
            ending = self.submit(self._end())
            self._closed = True
            ending.result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            self.journal.close()

    async def _end(self) -> None:
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others)
        for provider in self.providers.values():
            await provider.close()


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _CONNECTIONS)), hard))
