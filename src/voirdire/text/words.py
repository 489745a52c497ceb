"""Words, and the small ones that carry no content."""

import re

import regex

_WORD = re.compile(r"[^\W_]+")
_UNSPACED = regex.compile(
    r"([\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]+)"
)


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


ENGLISH = vocabulary(
    """a about after all also an and any are as at be because been before being between both but by
    can could did do does each for from had has have he her here his how however i if in into is it
    its may me might more most must my of on one only or other our out over she should so some such
    than that the their them then there these they this those through to up us very was we were what
    when where which while who why will with would you your"""
)
GERMAN = vocabulary(
    """aber alle als also am an auch auf aus bei beim bis da damit dann das dass dem den denn der
    des die dies diese diesem diesen dieser dieses doch du durch ein eine einem einen einer eines er
    es für gibt haben hat hatte ich ihr ihre im in ist kann können man mit nach noch nur oder sein
    seine sich sie sind so sowie über um und uns unter vom von vor war waren was wenn werden wie wir
    wird wurde wurden zu zum zur"""
)


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def count_words(text: str) -> int:
    """What stands between spaces and holds a letter or digit. Scripts without spaces go by a dictionary."""
    spaced, *others = [text] if text.isascii() else _UNSPACED.split(text)
    pieces = " ".join([spaced, *others[1::2]]).split()
    if others:
        from icu4py.breakers import WordBreaker

        pieces += WordBreaker(" ".join(others[::2]), "und")
    return sum(1 for piece in pieces if _WORD.search(piece))


def german_or_english(text: str) -> str:
    small = words(text[:2000].lower())
    return "de" if sum((w in GERMAN) - (w in ENGLISH) for w in small) > 0 else "en"


def stem(word: str) -> str:
    """Crude, but alike for the inflections of both languages."""
    return word.casefold()[:5]
