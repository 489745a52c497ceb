"""Is the answer grounded, going by the words, numbers and names that the context lacks?"""

import asyncio
import logging
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from voirdire.errors import InputError
from voirdire.judging.protocol import Outcome, Question, Rated, Skipped
from voirdire.providers.in_process import InProcess
from voirdire.rubric.rubric import Rubric
from voirdire.text.claims import is_claim
from voirdire.text.quotes import find_quote
from voirdire.text.sentences import Sentence, sentences
from voirdire.text.words import ENGLISH, GERMAN, german_or_english, stem, vocabulary, words

log = logging.getLogger(__name__)

_ONLY_GROUNDING = "`lexical` judges only criteria that say `grounding: true`"
_ABOUT_THE_ANSWER = vocabulary(
    """according additionally answer based context following given information mentioned mentions
    passage passages provided question states step steps therefore yes antwort außerdem daher frage
    ja kontext laut zudem"""
)
_EMPTY = ENGLISH | GERMAN | _ABOUT_THE_ANSWER
_POINTERS = re.compile(
    r"passages? ?\d(?:(?:,| and|, and) \d\b)*|\[\d+\]|^\W*(?:step |schritt )?\d{1,2}[.):](?!\d)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_NUMBER_WORDS = [
    "one two three four five six seven eight nine ten eleven twelve",
    "eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
]
_DIGITS = {word: str(n) for line in _NUMBER_WORDS for n, word in enumerate(line.split(), 1)}
# A sentence fails when about half of its words are new, or it brings a new number or name.
_SHARE_THAT_FAILS, _STEEPNESS, _HARD_FACT = 0.45, 8.0, 0.5


@dataclass(frozen=True)
class Source:
    stems: frozenset[str]
    numbers: frozenset[str]
    text: str


def _content(text: str) -> list[str]:
    return [word for word in words(text) if word.lower() not in _EMPTY and not word[0].isdigit()]


def _numbers(text: str) -> list[str]:
    """Without separators, so that 1,200 and 1.200 are one number."""
    return [re.sub(r"[.,]00?$|[.,]", "", found) for found in _NUMBER.findall(text)]


@lru_cache(maxsize=32)
def _source(text: str) -> Source:
    stems = [stem(word) for word in _content(text)]
    spelled = {_DIGITS[word] for word in words(text.lower()) if word in _DIGITS}
    numbers = {*_numbers(text), *re.findall(r"\d+", text), *spelled}
    known = {*stems, *(stem(word) for word, digits in _DIGITS.items() if digits in numbers)}
    return Source(frozenset(known), frozenset(numbers), text.casefold())


@dataclass
class Novelty:
    """What one sentence has that the source lacks."""

    sentence: Sentence
    words: list[str]
    facts: list[str]
    share: float

    @property
    def support(self) -> float:
        doubt = self.share + _HARD_FACT * min(len(self.facts), 2)
        return 1 / (1 + math.exp(_STEEPNESS * (doubt - _SHARE_THAT_FAILS)))


def _novelty(sentence: Sentence, source: Source, german: bool) -> Novelty:
    text = _POINTERS.sub(" ", sentence.text)
    content = _content(text)
    new = [
        w for w in content if stem(w) not in source.stems and not (len(w) > 4 and w.casefold() in source.text)
    ]
    # German capitalises every noun, so there a name is a new word beside another capitalised one.
    before = r"[A-ZÄÖÜ]\w+ " if german else r"[a-z,] "
    names = [
        w
        for w in new
        if w[0].isupper() and re.search(rf"(?<=\w ){before}{w}" if german else before + w, text)
    ]
    numbers = [number for number in _numbers(text) if number not in source.numbers]
    return Novelty(sentence, new, numbers + names, len(new) / (len(content) + 3))


def check_rubric(rubric: Rubric, alone: bool) -> None:
    """Says so if `lexical` would skip every criterion. That is an error where nothing else is rated."""
    if any(rule.grounding for rule in rubric.rules):
        return
    problem = f"{_ONLY_GROUNDING}, and there is none. Write it where a yes-or-no criterion asks for support "
    problem += "by the context."
    if alone and not any(rule.check for rule in rubric.rules):
        raise InputError(problem)
    log.warning(problem)


class Lexical(InProcess):
    at_a_time = 200

    def __init__(self, threshold: float | None) -> None:
        self._threshold = threshold or 0.5

    async def decide(self, some: Sequence[Question]) -> list[Outcome]:
        return await asyncio.to_thread(list, map(self._decide, some))

    def _decide(self, question: Question) -> Outcome:
        sample, rule = question.sample, question.rule
        if not rule.grounding:
            return Skipped("not_applicable", _ONLY_GROUNDING)
        source = _source(f"{sample['context']}\n{sample['question'] or ''}")
        german = german_or_english(question.claim) == "de"
        found = [_novelty(s, source, german) for s in sentences(question.claim) if is_claim(s.text)]
        weakest = min(found, key=lambda novelty: novelty.support, default=None)
        support = weakest.support if weakest else 0.99
        odds = support * (1 - self._threshold)
        support = odds / (odds + (1 - support) * self._threshold)
        good, bad = sorted(rule.scale.levels, key=lambda level: not level.passes)
        rated = Rated(
            (good if support >= 0.5 else bad).value, odds={good.value: support, bad.value: 1 - support}
        )
        if weakest:
            lacking = ", ".join(dict.fromkeys(weakest.facts + weakest.words))
            rated.reasoning = (
                f"Not in the context: {lacking}." if lacking else "All its words are in the context."
            )
            rated.quote, rated.span = weakest.sentence.text, weakest.sentence[1:]
            if rule.whole:  # its place among the assistant's words is not its place in the transcript
                rated.span = find_quote(weakest.sentence.text, question.quotable)
        return rated
