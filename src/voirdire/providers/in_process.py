"""What the providers that compute their own outcomes have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from voirdire.judging.protocol import AskOptions, Outcome, Question, Tick
from voirdire.rubric.rule import Rule


class InProcess(ABC):
    """Takes whole answers, some at a time, so that progress shows and Ctrl-C need not wait."""

    at_a_time: ClassVar[int]

    def splits(self, rule: Rule) -> bool:
        return False

    async def close(self) -> None:
        return None

    async def answer(self, questions: Sequence[Question], options: AskOptions, tick: Tick) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for start in range(0, len(questions), self.at_a_time):
            some = questions[start : start + self.at_a_time]
            outcomes += await self.decide(some)
            tick(len(some))
        return outcomes

    @abstractmethod
    async def decide(self, some: Sequence[Question]) -> list[Outcome]: ...
