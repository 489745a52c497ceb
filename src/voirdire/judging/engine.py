"""Engines: the models behind the providers whose replies cost something, and are journaled."""

from dataclasses import dataclass
from typing import Any, Protocol

from voirdire.calls.replies import Reply, Usage
from voirdire.judging.protocol import Question, Skipped

AS_WRITTEN = "\0as written"
"""The `shape` of a request whose reply has the user's own format."""


@dataclass(slots=True)
class Request:
    """One question as an engine sends it."""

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
    cache_scope: bytes = b""
    """Requests share a cached prefix only if they agree in this."""
    chooses_quote: bool = False
    """The schema offers the text's own sentences as the quote."""
    thought_too_long: bool = False
    """An earlier reply was cut off while the model was thinking."""

    def blocks(self, mark: dict[str, Any]) -> list[dict[str, Any]]:
        """The text after the instructions, with the `mark` on what another call will read from the cache."""
        _, *shared, criterion = self.parts
        marked = zip(shared, self.shared, strict=True)
        blocks = [{"type": "text", "text": text, **(mark if again else {})} for text, again in marked if text]
        return [*blocks, {"type": "text", "text": criterion + self.feedback}]

    @property
    def as_written(self) -> bool:
        """If so, it goes with no schema, and with no system message unless its first part has one."""
        return self.shape == AS_WRITTEN

    def characters(self) -> int:
        return sum(map(len, self.parts)) + len(self.feedback)


class Engine(Protocol):
    """A model that takes one request and gives one raw reply."""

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
