"""Checks that compare the answer with a pattern or a text."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import regex
from pydantic import Field, field_validator

from voirdire.checks.base import Check, CheckResult, NotApplicable, Undecidable
from voirdire.files.models import Many
from voirdire.text.literals import list_in

_REGEX_SECONDS = 1
_FULL_STOPS = tuple(".。．｡।॥۔։።။។")
_QUOTES = {"'": re.compile("['‘’‚‛ʼ‹›＇]"), '"': re.compile('["“”„‟«»＂]')}


class Regex(Check):
    name = "regex"
    pattern: str
    ignore_case: bool = False

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        try:
            regex.compile(pattern)
        except regex.error as error:
            raise ValueError(f"not a regular expression ({error})") from None
        return pattern

    def decide(self, answer: str, sample: Mapping[str, Any]) -> CheckResult:
        flags = regex.IGNORECASE if self.ignore_case else 0
        try:
            found = regex.search(self.pattern, answer, flags, timeout=_REGEX_SECONDS)
        except TimeoutError:
            raise Undecidable(f"the pattern took over {_REGEX_SECONDS} s. Simplify it") from None
        return bool(found), f"matches {found[0][:100]!r}" if found else "no match"


class TextCheck(Check):
    ignore_case: bool = True

    def folded(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text).replace("\r\n", "\n")
        return text.casefold() if self.ignore_case else text


def _pattern(text: str) -> re.Pattern[str]:
    """The text as written, except that a lone space stands for any white space.

    Beside words, a quotation mark stands for any of its kind. Alone, it is a test of typography.
    """
    if text.strip():
        text = text.removesuffix("\n")  # YAML ends a block with one
    parts = re.split(r"(?<!\s) (?!\s)", text)
    lead = r"\s" if not parts[0] else ""
    pattern = lead + r"\s+".join(map(re.escape, parts[bool(lead) :]))
    for marks in _QUOTES.values() if any(map(str.isalnum, text)) else ():
        pattern = marks.sub(marks.pattern, pattern)
    return re.compile(pattern)


class Contains(TextCheck):
    name = "contains"
    present: ClassVar[bool] = True
    text: Many[Annotated[str, Field(min_length=1)]] = Field(min_length=1)
    mode: Literal["all", "any"] = "all"

    @cached_property
    def patterns(self) -> list[tuple[str, re.Pattern[str]]]:
        return [(text, _pattern(self.folded(text))) for text in self.text]

    def decide(self, answer: str, sample: Mapping[str, Any]) -> CheckResult:
        answer = self.folded(answer)
        wrong = [text for text, pattern in self.patterns if bool(pattern.search(answer)) != self.present]
        met = not wrong if self.mode == "all" else len(wrong) < len(self.text)
        return met, f"{'holds' if bool(wrong) != self.present else 'lacks'} {wrong or self.text}"


class Omits(Contains):
    name, present = "omits", False


def references(sample: Mapping[str, Any]) -> list[str]:
    """A reference that was a list names alternatives."""
    reference = sample.get("reference")
    if reference is None:
        raise NotApplicable("the sample has no reference")
    return [reference, *(text for text in list_in(reference) if isinstance(text, str))]


class Exact(TextCheck):
    name = "exact"
    expected: Many[str] = Field([])

    def plain(self, text: str) -> str:
        text = " ".join(self.folded(text).split())
        for plain, marks in () if text.isascii() else _QUOTES.items():
            text = marks.sub(plain, text)
        return text[:-1].rstrip() if text.endswith(_FULL_STOPS) else text

    def decide(self, answer: str, sample: Mapping[str, Any]) -> CheckResult:
        met = self.plain(answer) in map(self.plain, self.expected or references(sample))
        return met, "equal" if met else "differs"
