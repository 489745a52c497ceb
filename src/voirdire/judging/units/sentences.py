"""`per: sentence`: each sentence is asked about, and the weakest decides."""

from collections.abc import Sequence
from dataclasses import replace

from voirdire.judging.protocol import Outcome, Provider, Question, Rated
from voirdire.judging.units.unit import Folded, Unit
from voirdire.rubric.rule import Rule
from voirdire.samples.sample import Sample
from voirdire.text.sentences import sentences


class Sentences(Unit):
    """A question for each sentence, or one for the whole answer where the provider does not split it."""

    def questions(self, sample: Sample, rule: Rule, provider: Provider) -> list[Question]:
        parts = sentences(sample.answer or "") if provider.splits(rule) else ()
        return [Question(sample, rule, part) for part in parts] or [Question(sample, rule)]

    def fold(self, questions: Sequence[Question], outcomes: Sequence[Outcome]) -> Folded:
        """One failing sentence decides. A pass needs every sentence rated."""
        rule = questions[0].rule
        rated = [(o, q) for o, q in zip(outcomes, questions, strict=True) if isinstance(o, Rated)]
        failing = [(o, q) for o, q in rated if not rule.scale.by_value[o.value].passes]
        if not failing and len(rated) < len(outcomes):
            return next(outcome for outcome in outcomes if not isinstance(outcome, Rated)), None
        worst, question = min(failing or rated, key=lambda pair: pair[0].chance_of_passing(rule) or 0.0)
        if question.sentence and rule.quote_from == "answer":
            worst = replace(worst, quote=question.sentence.text, span=question.sentence[1:])
        return worst, None
