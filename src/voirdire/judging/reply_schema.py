"""The JSON schema of a reply in the built-in format."""

from functools import lru_cache
from typing import Any

from voirdire.judging.engine import Request
from voirdire.judging.protocol import Question
from voirdire.rubric.templates import inert
from voirdire.text.passages import passages


def reply_schema(request: Request) -> dict[str, Any]:
    question = request.question
    # Asked for a boolean, small models say true to everything.
    verdicts = ("yes", "no") if question.rule.scale.binary else question.rule.options
    return _schema(verdicts, _quotes(question) if request.chooses_quote else None)


def _quotes(question: Question) -> tuple[str, ...] | None:
    """What the judge may quote, beside nothing. None where it has to write its quote itself."""
    rule = question.rule
    if rule.per_sentence and rule.quote_from == "answer" and rule.evidence == "never":
        return ()  # the sentence is the quote
    return passages(question.quotable)


@lru_cache(maxsize=256)
def _schema(verdicts: tuple[str, ...], quotes: tuple[str, ...] | None) -> dict[str, Any]:
    text = {"type": "string"}
    quote = text if quotes is None else text | {"enum": [*map(inert, quotes), ""]}
    # A small model that has to choose its quote first explains that quote, and forgets the criterion.
    fields = {"explanation": text, "quote": quote, "verdict": text | {"enum": list(verdicts)}}
    return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}
