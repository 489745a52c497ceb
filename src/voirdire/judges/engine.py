"""Engines: the models behind the providers whose replies cost something, and are journaled."""

from dataclasses import dataclass
from enum import Enum
from typing import Any, Protocol

from voirdire.judges.protocol import Question, Skipped

CHARACTERS_A_TOKEN = 4


@dataclass(slots=True)
class Request:
    question: Question
    parts: tuple[str, ...]
    """The prompt, from most shared to least: instructions, source, answer, criterion."""
    shape: str
    """Stands for the reply's schema in the key."""
    feedback: str = ""
    max_tokens: int | None = None
    key: bytes = b""
    shared: tuple[bool, bool] = (False, False)
    """Whether other requests have the same source, and the same answer too."""

    def characters(self) -> int:
        return sum(map(len, self.parts)) + len(self.feedback)


@dataclass(slots=True)
class Usage:
    input: int = 0
    """All of the prompt's tokens, the cached ones too."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @classmethod
    def guessed(cls, request: Request, reply: "Reply") -> "Usage":
        written = len(reply.content or "") + len(reply.thinking or "")
        return cls(request.characters() // CHARACTERS_A_TOKEN, written // CHARACTERS_A_TOKEN)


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


class Engine(Protocol):
    identity: dict[str, Any]
    """All about the judge that can change a verdict."""
    max_tokens: int | None
    paced: bool
    """False where `send` gathers requests into batches."""
    at_once: int
    """How many requests it then wants at a time."""
    separate_slots: int
    """The server's slots, once it is known that each has a prefix cache of its own. Otherwise 0."""

    def request(self, question: Question) -> Request | Skipped: ...

    def prompt(self, request: Request) -> str:
        """What the model reads, for people to see."""

    async def open(self) -> None:
        """Called before the first `send`, and so never when all is cached. May raise Failure."""

    async def send(self, request: Request) -> tuple[Reply, Usage]:
        """One try. Raises Failure."""

    async def close(self) -> None: ...
