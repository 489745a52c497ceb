"""A text as the passages from which a judge may choose its quote."""

import re
import textwrap
from functools import lru_cache

from voirdire.text.sentences import sentences

_MOST_PASSAGES, _MOST_CHARACTERS = 200, 12_000
"""OpenAI takes 15,000 characters in a long enum, and a local server's grammar slows with each choice."""
_LONGEST = 240
# OpenAI refuses what JSON escapes in an enum. So such words are left out, and quotation marks curled.
_BREAK = re.compile(r"(?<!\S)\S*?[\\\x00-\x08\x0e-\x1b]\S*")
_WORDLIKE = re.compile(r"[^\W_]")


@lru_cache(maxsize=256)
def passages(text: str) -> tuple[str, ...] | None:
    """Its sentences, the long ones in pieces. None where they are too many to offer."""
    if len(text) > _MOST_CHARACTERS:
        return None
    found = dict.fromkeys(
        piece
        for sentence in sentences(text)
        for part in _BREAK.split(sentence.text.replace('"', "”"))
        for piece in _pieces(" ".join(part.split()))
        if _WORDLIKE.search(piece)
    )
    return tuple(found) if len(found) <= _MOST_PASSAGES else None


def _pieces(sentence: str) -> list[str]:
    if len(sentence) <= _LONGEST:
        return [sentence]
    return textwrap.wrap(sentence, _LONGEST, break_long_words=False, break_on_hyphens=False)
