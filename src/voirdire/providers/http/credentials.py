"""What a judge sends to be let in, and how that is kept out of all that is stored."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from voirdire.calls.replies import Reply

HIDDEN = "[key]"
_SHORTEST = 8
"""A shorter secret could be any word, so it goes from errors only."""


@dataclass(frozen=True, repr=False)
class Credentials:
    """The headers and the query of every request, and the secrets in them."""

    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()

    @cached_property
    def _patterns(self) -> dict[str, re.Pattern[str]]:
        """For each secret, the longest first."""
        ordered = sorted(filter(None, self.secrets), key=len, reverse=True)
        return {secret: re.compile("".join(map(_spellings, secret))) for secret in ordered}

    def hide_in_error(self, text: str, short: bool) -> str:
        for secret, pattern in self._patterns.items():
            if short or len(secret) >= _SHORTEST:
                text = pattern.sub(HIDDEN, text)
        return text

    def hide_in_reply(self, reply: Reply, asked: Iterable[str]) -> None:
        """A header can hold a plain word. If the judge was `asked` about that word, it may quote it."""
        for secret, pattern in self._patterns.items():
            for name in ("content", "thinking", "refusal", "model") if len(secret) >= _SHORTEST else ():
                text = getattr(reply, name) or ""
                if pattern.search(text) and not any(secret in t for t in asked):
                    setattr(reply, name, pattern.sub(HIDDEN, text))


def bearer(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def _spellings(character: str) -> str:
    """A pattern for it. Each library has its own idea of what to escape in an address, and in JSON."""
    in_address = "".join(f"%{byte:02x}" for byte in character.encode())
    plain = "[ +]" if character == " " else re.escape(character)
    backslash = r"\\?" if character in '"/\\' else ""
    return rf"(?:(?i:{in_address}|\\u{ord(character):04x})|{backslash}{plain})"
