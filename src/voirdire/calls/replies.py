"""What a call brings back: a reply with its token counts, or a failure."""

import sys
from dataclasses import dataclass
from enum import Enum
from typing import Any

from voirdire.limits import MB

CHARACTERS_A_TOKEN = 4
REPLY_BYTES = 32 * MB
"""The most that is read of a reply, once decompressed. Logprobs for 32,768 tokens fit."""
TOO_LARGE, WORKER_LOST = "too_large", "worker_lost"
_UNSEEN_TOKENS = 500_000
"""More than any chat template adds to a prompt, and than any model writes or thinks."""


@dataclass(slots=True)
class Usage:
    input: int = 0
    """All of the prompt's tokens, the cached ones too."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def or_guessed(self, characters: int, reply: "Reply") -> "Usage":
        """Where the server counts nothing, or what cannot be true, a budget must count all the same."""
        counts = self.input, self.output, self.cache_read, self.cache_write
        highest = max(counts) - _UNSEEN_TOKENS
        if self.input and min(counts) >= 0 and (highest < 0 or highest < 4 * characters):
            return self
        written = len(reply.content or "") + len(reply.thinking or "")
        return Usage(characters // CHARACTERS_A_TOKEN, written // CHARACTERS_A_TOKEN)


def token_count(usage: Any, *path: str) -> int:
    """A count in a reply's `usage`: 0 if there is none, and below 0 if it is no count."""
    try:
        for name in path:
            usage = (usage or {}).get(name)
        return int(usage or 0)
    except (ValueError, TypeError, AttributeError, OverflowError):
        return -sys.maxsize


@dataclass(slots=True)
class Reply:
    """What the journal keeps of a reply: its texts as they came."""

    content: str | None
    finish: str = "stop"
    thinking: str | None = None
    refusal: str | None = None
    odds: dict[str, float] | None = None
    """The likeliest tokens at the place of the verdict."""
    model: str | None = None


class Trouble(Enum):
    """What a failure says about trying again."""

    PASSING = "passing"
    THROTTLED = "throttled"
    TIMEOUT = "timeout"
    UNREACHABLE = "unreachable"
    UNUSABLE = "unusable"
    """A reply came, but holds no verdict."""
    REJECTED = "rejected"
    """This request would fail again, and others might too."""
    SAMPLE = "sample"
    """This request would fail again, through no fault of the judge."""
    FATAL = "fatal"
    """Every request would fail. The detail is the cure, and holds no text from the server."""


@dataclass
class Failure(Exception):
    trouble: Trouble
    cause: str
    detail: str
    retry_after: float = 0
    said: str | None = None

    def __str__(self) -> str:
        return self.detail
