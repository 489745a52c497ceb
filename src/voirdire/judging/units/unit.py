"""What a unit decides, and how that goes for the whole answer."""

from collections.abc import Sequence

from voirdire.judging.protocol import Outcome, Provider, Question
from voirdire.rubric.rule import Rule
from voirdire.samples.sample import Sample

TaggedAnswers = tuple[tuple[str, str], ...]
"""The texts under judgment, each after the name of its tag in the prompt."""
Folded = tuple[Outcome, str | None]
"""A judgment's outcome, and its column `orders`."""


class Unit:
    """A way to put a rule to a judge. This one asks once, about the whole answer. The others extend it."""

    def questions(self, sample: Sample, rule: Rule, provider: Provider) -> list[Question]:
        """Those that one judgment takes: at least one."""
        return [Question(sample, rule)]

    def answers(self, question: Question) -> TaggedAnswers:
        """What the prompt shows for one of its questions."""
        return (("answer", question.sample.answer or ""),)

    def fold(self, questions: Sequence[Question], outcomes: Sequence[Outcome]) -> Folded:
        """The judgment, from an outcome for each of its questions."""
        return outcomes[0], None
