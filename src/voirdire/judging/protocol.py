"""What is asked, what comes back, and the one protocol that every provider speaks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from voirdire.rubric.rule import Rule
from voirdire.samples.sample import Sample
from voirdire.text.sentences import Sentence
from voirdire.text.transcript import assistant_words


@dataclass(slots=True)
class Question:
    """One rule about one sample: about one of its sentences or turns, or in one of two orders."""

    sample: Sample
    rule: Rule
    sentence: Sentence | None = None
    """The sentence, or the turn with its place in the transcript."""
    swapped: bool = False

    @property
    def claim(self) -> str:
        """The text under judgment: the sentence or the answer. Of a conversation, the assistant's words."""
        if self.rule.whole:
            return assistant_words(self.sentence.text if self.sentence else self.sample.transcript)
        return self.sentence.text if self.sentence else self.sample.answer or ""

    @property
    def conversation(self) -> str:
        """What a rule on the conversation shows: all of it, or what came before the turn."""
        transcript = self.sample.transcript
        return transcript[: self.sentence.start].rstrip() if self.sentence else transcript

    @property
    def quotable(self) -> str:
        """The text in which a judge's quote is looked for."""
        if self.rule.quote_from in ("conversation", "turn"):
            return self.sentence.text if self.sentence else self.sample.transcript
        return self.sample[self.rule.quote_from] or ""


@dataclass(slots=True)
class Rated:
    """An outcome with a verdict."""

    value: str
    reasoning: str | None = None
    quote: str | None = None
    span: tuple[int, int] | None = None
    odds: dict[str, float] | None = None
    """The probability of each verdict, where the engine gives it."""
    score: float | None = None
    """Only where it is not the level's own, as between two levels."""
    repaired: str | None = None
    missed: str | None = None
    """The verdict of an earlier reply whose quote was not found."""

    def chance_of_passing(self, rule: Rule) -> float | None:
        if not self.odds:
            return None
        return min(1.0, sum(p for value, p in self.odds.items() if rule.scale.by_value[value].passes))


@dataclass(slots=True)
class Unrated:
    """An outcome that failed. It has no score, so that nothing can average it."""

    cause: str
    detail: str
    raw: str | None = None
    quote: str | None = None
    missed: str | None = None


@dataclass(slots=True)
class Skipped:
    """An outcome that is not applicable or not needed, and outside coverage."""

    cause: str
    detail: str


Outcome = Rated | Unrated | Skipped


@dataclass(frozen=True)
class AskOptions:
    """How one batch of questions is to be asked."""

    order: int = 0
    """Batches with a lower number get a judge's free slots first."""
    offline: bool = False
    """Use the journal alone."""
    salt: str = ""
    """Goes into the keys, to ask again past the cache."""


Tick = Callable[[int], None]


class Provider(Protocol):
    """Anything that answers questions: a model, a heuristic, a ratings file or the checks."""

    def splits(self, rule: Rule) -> bool:
        """Whether a rule on each sentence or turn is put to it one by one."""

    async def answer(self, questions: Sequence[Question], options: AskOptions, tick: Tick) -> list[Outcome]:
        """One outcome for each question. `tick` is told how many more are done."""

    async def close(self) -> None: ...
