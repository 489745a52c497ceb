"""Checks of length."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import regex
from pydantic import Field, model_validator

from voirdire.checks.base import Check, CheckResult, Undecidable
from voirdire.text.sentences import sentences
from voirdire.text.words import count_words

_ITEM = re.compile(
    r"""^([ \t]*)(?: (?:[-*+•–]|\d{1,3}[.)])[ \t]+(?![-* ]+$)\S
    | (?:[・①-⑳]|（\d{1,3}）|\d{1,3}[、．）](?!\d)|[一二三四五六七八九十]{1,3}、)[ \t\u3000]*\S
    | \d{1,3}[.)][\u3040-\u9fff] )""",
    re.MULTILINE | re.VERBOSE,
)
# A space ends a sentence in these scripts, but it also ends a clause.
_THAI_OR_LAO_SPACE = re.compile(r"[\u0e00-\u0eff] +[\u0e00-\u0eff]")


class Count(Check):
    unit: ClassVar[str]
    min: int | None = Field(None, ge=0)
    max: int | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("needs `min`, `max` or both")
        if self.max is not None and (self.min or 0) > self.max:
            raise ValueError("`min` is above `max`")
        return self

    def measure(self, answer: str) -> int:
        raise NotImplementedError

    def allows(self, n: int) -> bool:
        return n >= (self.min or 0) and (self.max is None or n <= self.max)

    def decide(self, answer: str, sample: Mapping[str, Any]) -> CheckResult:
        n = self.measure(answer)
        return self.allows(n), f"{n} {self.unit}"


class WordCount(Count):
    name, unit = "word_count", "words"

    def measure(self, answer: str) -> int:
        return count_words(answer)


class CharCount(Count):
    name, unit = "char_count", "characters"

    def measure(self, answer: str) -> int:
        text = answer.strip().replace("\r\n", "\n")
        return len(text) if text.isascii() else len(regex.findall(r"\X", text))


class SentenceCount(Count):
    name, unit = "sentence_count", "sentences"

    def measure(self, answer: str) -> int:
        return len(sentences(answer))

    def decide(self, answer: str, sample: Mapping[str, Any]) -> CheckResult:
        if answer.isascii() or not (spaces := len(_THAI_OR_LAO_SPACE.findall(answer))):
            return super().decide(answer, sample)
        fewest = self.measure(answer)
        seen = f"{fewest} to {fewest + spaces} sentences"
        if len({self.allows(n) for n in range(fewest, fewest + spaces + 1)}) > 1:
            raise Undecidable(f"{seen}, since the script does not mark where one ends")
        return self.allows(fewest), seen


class ListItems(Count):
    name, unit = "list_items", "list items"

    def measure(self, answer: str) -> int:
        depths = [len(indent.expandtabs(4)) for indent in _ITEM.findall(answer)]
        outermost = min(depths, default=0)
        return sum(depth <= outermost + 1 for depth in depths)
