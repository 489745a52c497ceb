"""A text as the passages from which a judge may choose its quote."""

import re
from functools import lru_cache

from voirdire.text.sentences import sentences

_MOST_PASSAGES, _MOST_CHARACTERS = 200, 12_000
"""OpenAI takes 15,000 characters in a long enum, and a local server's grammar slows with each choice."""
_LONGEST = 600
"""The judge has to write out all of the one that it chooses."""
_ESCAPED = re.compile(r"[\\\x00-\x08\x0e-\x1b]")
"""OpenAI refuses in an enum what JSON escapes. Only spaces and quotation marks can be put another way."""
_WORDLIKE = re.compile(r"[^\W_]")


@lru_cache(maxsize=256)
def passages(text: str) -> tuple[str, ...] | None:
    """Its sentences. None where they cannot all be offered whole, since a part may say the opposite."""
    if len(text) > _MOST_CHARACTERS or _ESCAPED.search(text):
        return None
    worded = (sentence.text for sentence in sentences(text) if _WORDLIKE.search(sentence.text))
    found = dict.fromkeys(" ".join(sentence.split()).replace('"', "”") for sentence in worded)
    fits = len(found) <= _MOST_PASSAGES and all(len(passage) <= _LONGEST for passage in found)
    return tuple(found) if fits else None
