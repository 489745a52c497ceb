"""One request that answers several questions, and what its replies have said on each."""

from dataclasses import dataclass, field

from voirdire.calls.replies import Reply
from voirdire.judging.own_format.format import OwnFormat
from voirdire.judging.protocol import Question, Rated, Unrated
from voirdire.judging.reading import content_of, unfinished

ANSWERED = Rated("")
"""The outcome of a call that needs no further try. It is no verdict: each question has its own."""
Said = tuple[Rated | Unrated, str | None]
"""An outcome, and the model whose reply gave it."""


@dataclass(slots=True)
class SharedCall:
    """Each question keeps the first verdict that a reply gave it."""

    own: OwnFormat
    questions: list[Question] = field(default_factory=list)
    replies: int = 0
    """Those that were in the user's format."""
    _said: dict[int, Said] = field(default_factory=dict)

    def said_on(self, question: Question) -> Said | None:
        return self._said.get(id(question))

    def take(self, reply: Reply) -> Rated | Unrated:
        """Unrated if it is worth asking again. The prompt stays the same, so a mere gap gets one more try."""
        if failed := unfinished(reply):
            return failed
        outcomes = [self.own.read(reply, question) for question in self.questions]
        if not (any(map(_has_verdict, outcomes)) or self.own.recognises(reply, self.questions[0])):
            detail = "the reply is not in the format that `verdicts` describes"
            return Unrated("parse", detail, content_of(reply))
        self.replies += 1
        for question, outcome in zip(self.questions, outcomes, strict=True):
            earlier, _ = self._said.get(id(question), (None, None))
            if not isinstance(earlier, Rated):
                outcome.missed = (earlier and earlier.missed) or outcome.missed
                self._said[id(question)] = outcome, reply.model
        kept = [outcome for outcome, _ in self._said.values()]
        gaps = [outcome for outcome in kept if isinstance(outcome, Unrated)]
        if not gaps or (self.replies > 1 and any(map(_has_verdict, kept))):
            return ANSWERED
        return Unrated(gaps[0].cause, gaps[0].detail, gaps[0].raw)


def _has_verdict(outcome: Rated | Unrated) -> bool:
    """Also if its quote was not found."""
    return isinstance(outcome, Rated) or outcome.missed is not None
