"""`scope: conversation` asks about a whole conversation, and `per: turn` about each assistant turn in it."""

from collections.abc import Sequence
from dataclasses import replace

from voirdire.judging.protocol import Outcome, Provider, Question, Rated, Unrated
from voirdire.judging.units.unit import Folded, TaggedAnswers, Unit
from voirdire.rubric.rule import Rule
from voirdire.samples.sample import Sample
from voirdire.text.transcript import ASSISTANT, assistant_turns, parts

CONVERSATION = "conversation"
"""Its tag in a prompt."""


class Conversations(Unit):
    """One question, which shows the transcript in place of the answer."""

    def answers(self, question: Question) -> TaggedAnswers:
        return ((CONVERSATION, shown),) if (shown := question.conversation) else ()


class Turns(Conversations):
    """A question for each turn. It shows what came before, and nothing that the assistant could not know."""

    def questions(self, sample: Sample, rule: Rule, provider: Provider) -> list[Question]:
        turns = assistant_turns(sample.transcript) if provider.splits(rule) else ()
        questions = [Question(sample.for_turn(n), rule, turn) for n, turn in enumerate(turns, 1)]
        questions = [question for question in questions if not rule.lacking(question.sample)]
        if rule.check or rule.grounding:  # these read words, and a turn may have only calls
            questions = [question for question in questions if question.claim]
        return questions or [Question(sample, rule)]

    def fold(self, questions: Sequence[Question], outcomes: Sequence[Outcome]) -> Folded:
        """The worst turn decides. While a turn is unrated, only the lowest level does."""
        rule, levels = questions[0].rule, questions[0].rule.scale.by_value
        rated = [(o, q) for o, q in zip(outcomes, questions, strict=True) if isinstance(o, Rated)]
        unrated = [outcome for outcome in outcomes if isinstance(outcome, Unrated)]
        if not rated:
            return (unrated or outcomes)[0], None
        worst, question = min(
            rated, key=lambda x: (levels[x[0].value].score, x[0].chance_of_passing(rule) or 0)
        )
        score = levels[worst.value].score
        if unrated and score > min(level.score for level in rule.scale.levels):
            return unrated[0], None
        if not (turn := question.sentence):
            return worst, None
        name = [part.name for part in parts(turn.text) if part.role == ASSISTANT][-1]
        worst = replace(worst, reasoning=f"{name.capitalize()}. {worst.reasoning or ''}".strip())
        if rule.quote_from != "context":
            if worst.span:
                worst.span = turn.start + worst.span[0], turn.start + worst.span[1]
            elif not levels[worst.value].passes:
                worst.quote, worst.span = turn.text, (turn.start, turn.end)
        return worst, None
