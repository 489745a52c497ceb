"""`pairwise: true`: two answers are shown in both orders, and a verdict that flips is a tie."""

from collections.abc import Sequence

from voirdire.judging.protocol import Outcome, Provider, Question, Rated, Skipped
from voirdire.judging.units.unit import Folded, TaggedAnswers, Unit
from voirdire.rubric.rule import Rule
from voirdire.rubric.scale import OTHER, TIE
from voirdire.samples.sample import Sample


class Pairs(Unit):
    """Two questions for each judgment, one for each order."""

    def questions(self, sample: Sample, rule: Rule, provider: Provider) -> list[Question]:
        return [Question(sample, rule), Question(sample, rule, swapped=True)]

    def answers(self, question: Question) -> TaggedAnswers:
        pair = question.sample.answer_a or "", question.sample.answer_b or ""
        return ("answer_a", pair[question.swapped]), ("answer_b", pair[not question.swapped])

    def fold(self, questions: Sequence[Question], outcomes: Sequence[Outcome]) -> Folded:
        first, swapped = outcomes
        if isinstance(first, Skipped) or isinstance(swapped, Skipped):
            return first, None
        one = first.value if isinstance(first, Rated) else ""
        two = OTHER.get(swapped.value, TIE) if isinstance(swapped, Rated) else ""
        orders = f"{one}/{two}"
        if not isinstance(first, Rated):
            return first, orders
        if not isinstance(swapped, Rated):
            return swapped, orders
        odds = None
        if first.odds and swapped.odds:
            odds = {value: (first.odds[value] + swapped.odds[other]) / 2 for value, other in OTHER.items()}
        reasoning = first.reasoning
        if swapped.reasoning:
            reasoning = f"{reasoning or ''}\n\nWith the answers swapped: {swapped.reasoning}".strip()
        repaired = first.repaired or swapped.repaired
        return Rated(one if one == two else TIE, reasoning, odds=odds, repaired=repaired), orders
