"""What a judge sends to be let in, and how that is kept out of all that is stored."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus

import orjson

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

    def hide_in_error(self, text: str, short: bool) -> str:
        """An error may repeat a secret as part of an address, or of JSON."""
        for secret in _longest_first(self.secrets):
            if short or len(secret) >= _SHORTEST:
                as_json = orjson.dumps(secret).decode()[1:-1]
                in_address = quote(secret, safe=""), quote_plus(secret)
                for form in dict.fromkeys((secret, as_json, as_json.replace("/", r"\/"), *in_address)):
                    text = text.replace(form, HIDDEN)
        return text

    def hide_in_reply(self, reply: Reply, asked: Iterable[str]) -> None:
        """A header can hold a plain word. If the judge was `asked` about that word, it may quote it."""
        for name in ("content", "thinking", "refusal", "model"):
            for secret in _longest_first(self.secrets):
                text = getattr(reply, name) or ""
                if len(secret) >= _SHORTEST and secret in text and not any(secret in t for t in asked):
                    setattr(reply, name, text.replace(secret, HIDDEN))


def bearer(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def _longest_first(secrets: Iterable[str]) -> list[str]:
    return sorted(filter(None, secrets), key=len, reverse=True)
