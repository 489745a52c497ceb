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

from voirdire.calls.breaker import Breaker
from voirdire.calls.dispatcher import Dispatcher, JudgeState
from voirdire.calls.journal import Journal
from voirdire.calls.pacing import Pace
from voirdire.calls.replies import Failure, Trouble
from voirdire.calls.served_model import ServedModel
from voirdire.digest import digest
from voirdire.errors import InputError, VoirdireError
from voirdire.judging.caller import Caller
from voirdire.judging.judgments import Cell, judge_cells
from voirdire.judging.own_format.format import OwnFormat
from voirdire.judging.own_format.load import load_format
from voirdire.judging.prompt import EDITION, own_prompt, prompt_text
from voirdire.judging.protocol import AskOptions, Provider
from voirdire.providers.base import ModelJudge, PythonJudge
from voirdire.providers.batch.judge import BatchJudge
from voirdire.providers.build import Coordinator, JudgeSetup, build_caller, without_batches
from voirdire.providers.checks import Checks
from voirdire.providers.weights import Pins
from voirdire.ratings.read import Ratings, read_ratings
from voirdire.rubric.rubric import Rubric
from voirdire.rubric.rule import criteria_of
from voirdire.settings.judge import Judge, WeightFiles
from voirdire.settings.locality import hosts_outside, is_vendors
from voirdire.settings.project import Project
from voirdire.settings.providers import PROVIDERS

T = TypeVar("T")
CHECK = "check"
_CONNECTIONS = 16_384
_TOO_FEW_TO_BATCH = 100


class JudgePool:
    """The providers of a project's judges. Building it checks every judge's entry, and calls none of them."""

    def __init__(self, project: Project, rubric: Rubric) -> None:
        self.project, self.rubric = project, rubric
        self.journal = Journal(project.out.journal)
        self.dispatcher = Dispatcher(self.journal, project.budget)
        self.providers: dict[str, Provider] = {}
        self.setups: dict[str, JudgeSetup] = {}
        self.identities: dict[str, dict[str, Any]] = {}
        self.served_models: dict[str, ServedModel] = {}
        self.outdated: list[str] = []
        """The judges whose stored replies answer the built-in prompts of an earlier release."""
        self._asking: Counter[int] = Counter()
        self.ratings: Callable[[Path, str | None], Ratings] = cache(
            lambda path, default: read_ratings(path, criteria_of(rubric.rules), default, project.encoding)
        )
        try:
            if any(rule.check for rule in rubric.rules):
                self.providers[CHECK], self.identities[CHECK] = Checks(self.journal), {}
            for name, judge in project.judges.items():
                self.add(name, judge)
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

    def add(self, name: str, judge: Judge) -> None:
        if isinstance(judge, PythonJudge):
            self.providers[name], self.identities[name] = judge.build(name, self)
        else:
            assert isinstance(judge, ModelJudge)
            self._add_model(name, judge)
        if plugin := PROVIDERS.find(judge.provider):  # a new version makes new shards, from the same replies
            self.identities[name] = self.identities[name] | {"plugin": plugin.version}

    def _add_model(self, name: str, judge: ModelJudge) -> None:
        project = self.project
        weights = problem = None
        if path := judge.model_path(project.path.parent):
            weights = digest(Pins(project.out.pins).measure(WeightFiles(path=[path])))
            judge = judge.model_copy(update={"model": str(path)}) if judge.in_process else judge
        if judge.weights:
            weights, problem = Pins(project.out.pins).verify(name, judge.weights)
        own = self.own_format(name, judge)
        prompt = own.prompt if own else own_prompt(judge.prompt, project.path.parent, self.rubric)
        budgeted = project.budget is not None
        setup = JudgeSetup(
            name,
            judge,
            self.rubric.templates,
            prompt,
            weights,
            project.retries,
            budgeted,
            project.local_only,
            own,
        )
        caller = build_caller(setup, self.dispatcher, Coordinator(project, self.journal))
        if budgeted and not caller.prices.known and (is_vendors(judge) or hosts_outside(judge)):
            raise InputError(
                f"There is a budget, but no known price for {judge.model}. Give the judge {name} a `price`, "
                "or `price: 0` if its calls cost nothing."
            )
        identity = caller.engine.identity
        served = ServedModel(name, judge.model, judge.answers_as, digest(identity), self.journal)
        self.served_models[name] = served
        if served.record.era:
            identity["era"] = served.record.era
        asked = self.journal.spent(digest(identity)).calls or (judge.batched and self.journal.has_batches)
        if asked and served.record.prompts < caller.prompter.last_changed(project.prompts):
            self.outdated.append(name)
        elif served.record.prompts < EDITION:
            served.accept_prompts(EDITION)
        self.providers[name], self.setups[name], caller.barred = caller, setup, served.drift
        # These names decide which replies count, but change no request.
        self.identities[name] = identity | ({"answers_as": judge.answers_as} if judge.answers_as else {})
        if own:  # this too changes verdicts, but no key
            places = {criterion: place.model_dump() for criterion, place in own.verdicts.items()}
            self.identities[name]["format"] = digest(own.system, places)[:12]
        paced = caller.engine.paced
        at_once = caller.engine.at_once if judge.batched else judge.concurrency or caller.engine.at_once
        pace = Pace(judge.concurrency, judge.timeout) if paced else Pace.fixed(at_once)
        breaker = Breaker(startup_wait=judge.first_reply_wait) if paced else None
        state = self.dispatcher.states[name] = JudgeState(digest(identity), pace, breaker, served)
        if problem:
            state.stopped = caller.barred = Failure(Trouble.FATAL, "weights", problem)

    def own_format(self, name: str, judge: Judge | None) -> OwnFormat | None:
        """That of a judge with `verdicts`, checked against the rubric."""
        if not (isinstance(judge, ModelJudge) and judge.verdicts):
            return None
        folder = self.project.path.parent
        system, prompt = (prompt_text(text, folder) or "" for text in (judge.system, judge.prompt))
        return load_format(name, system, prompt, judge.verdicts, self.rubric.rules)

    def check_criteria(self) -> None:
        """Refuses a criterion that would drop out of the score, since those who decide it all skip it."""
        project = self.project
        panel = [name for name, judge in project.judges.items() if judge.panel]
        deciders = project.cascade.judges[-1:] if project.cascade else panel
        formats = [own for name in deciders if (own := self.own_format(name, project.judges.get(name)))]
        for rule in self.rubric.rules if formats and len(formats) == len(deciders) else ():
            if rule.judged and rule.kind != "recorded" and not any(own.entry_for(rule) for own in formats):
                raise InputError(
                    f"The criterion {rule.criterion!r} would get no verdict. Name it in the `verdicts` of "
                    f"{' or '.join(deciders)}, or take it out of the rubric."
                )

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        if self._closed:
            work.close()
            raise VoirdireError("The run was stopped.")
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def ask(
        self, judge: str, cells: Sequence[Cell], options: AskOptions | None = None
    ) -> Future[pl.DataFrame]:
        """For a small job beside the run. The judge is let go after the last such job."""
        provider, entry = self.providers[judge], self.project.judges.get(judge)
        few = len(cells) <= _TOO_FEW_TO_BATCH
        if few and isinstance(entry, BatchJudge) and entry.batch and isinstance(provider, Caller):
            provider = without_batches(provider, entry)

        async def work() -> pl.DataFrame:
            self._asking[id(provider)] += 1
            try:
                return await judge_cells(provider, cells, options or AskOptions())
            finally:
                self._asking[id(provider)] -= 1
                if not self._asking[id(provider)]:
                    await provider.close()

        return self.submit(work())

    def stopped(self, judge: str) -> str | None:
        state = self.dispatcher.states.get(judge)
        return state.stopped.detail if state and state.stopped else None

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
