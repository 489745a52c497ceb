"""The provider for Python checks."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence

from voirdire.calls.journal import Journal
from voirdire.calls.replies import Reply
from voirdire.checks.base import Check, NotApplicable, Undecidable
from voirdire.checks.code import PythonTests
from voirdire.digest import key_of
from voirdire.judging.protocol import Outcome, Question, Rated, Skipped, Unrated
from voirdire.providers.in_process import InProcess
from voirdire.rubric.rule import Rule

_REVISION = 2
"""Raise it when the same code and tests may get another verdict, so that journaled ones are not reused."""


def _decide(check: Check, question: Question) -> Outcome:
    sample = question.sample.as_dict()
    sample["reference"] = question.rule.reference or sample["reference"]
    try:
        met, seen = check.decide(question.claim, sample)
    except NotApplicable as why:
        return Skipped("not_applicable", str(why))
    except Undecidable as why:
        return Unrated("check", str(why))
    return Rated("true" if met else "false", seen.encode(errors="replace").decode())


def _decide_all(questions: Sequence[Question]) -> list[Outcome | None]:
    """All but those that run code."""
    checks = (question.rule.check for question in questions)
    return [
        _decide(check, question) if check and not isinstance(check, PythonTests) else None
        for check, question in zip(checks, questions, strict=True)
    ]


async def run_code(check: Check, question: Question) -> Outcome:
    """In this machine's sandbox."""
    return await asyncio.to_thread(_decide, check, question)


class Checks(InProcess):
    at_a_time = 500

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._cores = asyncio.Semaphore(os.cpu_count() or 1)
        self._running: dict[bytes, asyncio.Task[Outcome]] = {}
        self.run_elsewhere: Callable[[Check, Question], Awaitable[Outcome]] | None = None
        """Takes the place of `run_code` while the run is on a cluster."""

    def splits(self, rule: Rule) -> bool:
        return rule.per == "turn"

    async def decide(self, some: Sequence[Question]) -> list[Outcome]:
        quick = await asyncio.to_thread(_decide_all, some)
        slow = [self._tested(q) for q, outcome in zip(some, quick, strict=True) if outcome is None]
        tested = iter(await asyncio.gather(*slow))
        return [outcome or next(tested) for outcome in quick]

    def _tested(self, question: Question) -> "asyncio.Task[Outcome]":
        """Code runs once for each distinct answer, and its result is journaled like a reply."""
        check = question.rule.check
        assert check is not None
        key = key_of([check.name, _REVISION, check.model_dump(), question.claim])
        if key not in self._running:
            self._running[key] = asyncio.create_task(self._test(key, check, question))
        return self._running[key]

    async def _test(self, key: bytes, check: Check, question: Question) -> Outcome:
        for entry in self._journal.recall([key]).get(key, ()):
            if isinstance(entry, Reply) and entry.content:
                return Rated(entry.content, entry.thinking)
        if self.run_elsewhere:
            outcome = await self.run_elsewhere(check, question)
        else:
            async with self._cores:
                outcome = await run_code(check, question)
        if isinstance(outcome, Rated):
            self._journal.record([(key, Reply(outcome.value, thinking=outcome.reasoning))], {})
        return outcome
