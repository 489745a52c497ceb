"""The requests of a judge with its own format, and what their replies say of each criterion."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from voirdire.calls.replies import Reply
from voirdire.files.columns import field_name
from voirdire.judging.engine import AS_WRITTEN, Request
from voirdire.judging.own_format.fields import VerdictReader
from voirdire.judging.protocol import Question, Rated, Skipped, Unrated
from voirdire.judging.reading import IN_REASONING, content_of, with_quote
from voirdire.judging.reply_json import Material, whole_json
from voirdire.judging.units import UNITS
from voirdire.judging.units.conversations import CONVERSATION
from voirdire.rubric.placeholders import columns_in, fill, value_of
from voirdire.rubric.rule import Rule
from voirdire.rubric.templates import inert
from voirdire.settings.verdicts import VerdictPlace

ANY_CRITERION = "*"
"""The name under `verdicts` for all that have no entry of their own."""
_NOT_ITS_CRITERION = Skipped("not_applicable", "this judge's `verdicts` do not name the criterion")


@dataclass(frozen=True)
class OwnFormat:
    """A prompt, and the places of the verdicts in its replies.

    A request holds nothing but the filled-in prompt. So the questions about one sample make the same
    request, which is sent and journaled once, and no place is part of its key.
    """

    system: str
    prompt: str
    verdicts: Mapping[str, VerdictPlace]

    @cached_property
    def placeholders(self) -> list[str]:
        return sorted(columns_in(self.system) | columns_in(self.prompt))

    @cached_property
    def _readers(self) -> dict[str, VerdictReader]:
        return {name: VerdictReader(place) for name, place in self.verdicts.items()}

    def entry_for(self, rule: Rule) -> str | None:
        """The name under `verdicts` that stands for the rule. A fact may go by its criterion's."""
        names = [rule.criterion, *([rule.criterion.rpartition(".")[0]] if rule.fact else [])]
        names += [ANY_CRITERION] if rule.kind != "recorded" else []
        return next((name for name in names if name in self.verdicts), None)

    def splits(self, rule: Rule) -> bool:
        """Whether the prompt is about one sentence or turn."""
        return rule.per in self.placeholders

    def request(self, question: Question) -> Request | Skipped:
        if not self.entry_for(question.rule):
            return _NOT_ITS_CRITERION
        values = {}
        for name, value in self._values(question).items():
            if value is None:
                return Skipped("not_applicable", f"the sample has no {field_name(name)}")
            values[name] = inert(value)
        system, user = (_filled(text, values) for text in (self.system, self.prompt))
        return Request(question, (system, "", "", user), AS_WRITTEN)

    def _values(self, question: Question) -> dict[str, str | None]:
        rule = question.rule
        given: dict[str, str | None] = {**dict(UNITS[rule.unit].answers(question)), "criterion": rule.text}
        given["sentence"] = question.claim
        given["turn"] = question.sentence.text if question.sentence else None
        if question.sample.transcript:
            given[CONVERSATION] = question.conversation if rule.whole else question.sample.transcript
        if rule.reference:
            given["reference"] = rule.reference
        return {
            name: given.get(name, given.get(field_name(name), value_of(question.sample, name)))
            for name in self.placeholders
        }

    def recognises(self, reply: Reply, question: Question) -> bool:
        """Whether the reply is in the user's format, whatever it lacks."""
        text, material = _text(reply), self._material(question)
        return any(reader.recognises(text, material) for reader in self._readers.values())

    def read(self, reply: Reply, question: Question) -> Rated | Unrated:
        """What a finished reply says on this question."""
        reader = self._readers[self.entry_for(question.rule) or ""]
        outcome = reader.read(_text(reply), question.rule.scale, self._material(question))
        if isinstance(outcome, Unrated):
            return outcome
        if not content_of(reply):
            outcome.repaired = IN_REASONING
        quote, outcome.quote = outcome.quote, None
        return with_quote(outcome, quote or "", question, _text(reply), owed=bool(reader.place.quote))

    def _material(self, question: Question) -> Material:
        return Material([text for name, text in self._values(question).items() if name != "criterion"])


def _text(reply: Reply) -> str:
    """The reasoning field stands in for the content only if it is JSON and nothing else."""
    thinking = reply.thinking or ""
    return content_of(reply) or (thinking if isinstance(whole_json(thinking), dict) else "")


def _filled(template: str, values: Mapping[str, str]) -> str:
    """A control token could also form across a value's edge. Those that the user wrote are kept."""
    text = fill(template, values)
    return inert(text) if inert(template) == template else text
