"""The judges that a process keeps ready between calls of `voirdire.judge`."""

import asyncio
import atexit
import os
from collections import Counter
from concurrent.futures import Future
from copy import copy

import polars as pl
from filelock import FileLock

from voirdire.digest import digest
from voirdire.judging.judgments import cells_of, judge_cells
from voirdire.judging.prompt import own_prompt
from voirdire.judging.protocol import AskOptions, Provider
from voirdire.providers.base import ModelJudge, PythonJudge
from voirdire.providers.checks import Checks
from voirdire.providers.pool import CHECK, JudgePool
from voirdire.rubric.rubric import Rubric
from voirdire.single.request import Request


class Bench:
    """One pool for an output folder and a budget, which a judge joins when it is first asked.

    So all calls share their budget, pacing, connections and loaded models, whatever their rubrics.
    """

    def __init__(self, request: Request) -> None:
        project = request.project.model_copy(update={"judges": {}})
        project.out.work.mkdir(parents=True, exist_ok=True)
        with FileLock(project.out.work / ".journal.lock"):  # other processes may be making the journal
            self._pool = JudgePool(project, Rubric([], request.rubric.templates))
        self._seats: dict[str, str] = {}
        """A judge's name in the pool, by a hash of all its settings. Two calls may use one name."""
        self._asking = Counter[str]()

    def ask(self, request: Request) -> Future[pl.DataFrame]:
        """The judgments of all the request's judges and checks."""
        return self._pool.submit(self._ask(request))

    async def _ask(self, request: Request) -> pl.DataFrame:
        pool = copy(self._pool)  # the same judges and journal, under this request's settings
        pool.project, pool.rubric = request.project, request.rubric
        pool.check_criteria()
        providers: dict[str, Provider] = {CHECK: Checks(pool.journal)}
        seats = []
        for name, judge in request.project.judges.items():
            if isinstance(judge, ModelJudge):
                seats.append(self._seat(pool, name, judge))
                providers[name] = pool.providers[seats[-1]]
            elif isinstance(judge, PythonJudge):
                providers[name] = judge.build(name, pool)[0]

        async def judged(name: str) -> pl.DataFrame:
            cells = cells_of([request.sample], request.rubric.rules_for, checks=name == CHECK)
            return (await judge_cells(providers[name], cells, AskOptions())).with_columns(judge=pl.lit(name))

        self._asking.update(seats)
        try:
            return pl.concat(await asyncio.gather(*map(judged, providers)))
        finally:
            self._asking.subtract(seats)
            # A judge that has stopped starts afresh with the next call: its key or server may be mended.
            stopped = [seat for seat in seats if pool.stopped(seat) and not self._asking[seat]]
            for provider in [pool.providers.pop(seat) for seat in stopped]:
                await provider.close()

    def _seat(self, pool: JudgePool, name: str, judge: ModelJudge) -> str:
        project, folder = pool.project, pool.project.path.parent
        own = pool.own_format(name, judge)
        prompt = (own.system, own.prompt) if own else own_prompt(judge.prompt, folder, pool.rubric)
        prompts = prompt, pool.rubric.templates.sources
        settings = judge.model_dump(mode="json") | judge.secret_settings()
        key = digest(name, settings, prompts, folder, project.retries, project.local_only)
        if key not in self._seats:
            self._seats[key] = f"{name} ({len(self._seats)})" if name in self._seats.values() else name
        if (seat := self._seats[key]) not in pool.providers:
            pool.add(seat, judge)
        return seat

    def close(self) -> None:
        self._pool.close()


_benches: dict[object, Bench] = {}


def bench_for(request: Request) -> Bench:
    project = request.project
    key = project.output.resolve(), project.budget
    if key in _benches and not project.out.journal.exists():
        _benches.pop(key).close()
    if key not in _benches:
        _benches[key] = Bench(request)
    return _benches[key]


@atexit.register
def close_benches() -> None:
    while _benches:
        _benches.popitem()[1].close()


os.register_at_fork(after_in_child=_benches.clear)  # a child has none of their threads
