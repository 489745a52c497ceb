"""The entry of a judge that is called over HTTP."""

import os
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from voirdire.files.models import Many, Text
from voirdire.providers.base import ModelJudge
from voirdire.settings.locality import is_loopback

if TYPE_CHECKING:
    from voirdire.judging.engine import Engine
    from voirdire.judging.prompt import Prompter
    from voirdire.providers.build import Coordinator, JudgeSetup
    from voirdire.providers.http.engine import Wire


def _url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must look like http://localhost:8000/v1")
    if "@" in parts.netloc or "\\" in text or parts.query or parts.fragment:
        raise ValueError("must hold no password or query. Name the key with api_key_env")
    return text.rstrip("/")


class HttpJudge(ModelJudge):
    """A judge that speaks OpenAI's chat completions, unless `wire` says otherwise."""

    base_url: Many[Annotated[Text, AfterValidator(_url)]] = Field([])
    probability: bool | None = None

    usual_address: ClassVar[str | None] = None
    address_variable: ClassVar[str | None] = None
    """The environment variable that can take the usual address's place."""
    sdk: ClassVar[tuple[str, str] | None] = None
    """The module and the client class of the vendor's SDK, if calls go through that."""
    limit_parameter: ClassVar[str] = "max_tokens"
    gives_logprobs: ClassVar[bool] = False
    """They are asked for unless `probability` is false."""
    takes_cache_key: ClassVar[bool] = False
    """Requests name their source in `prompt_cache_key`."""

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if not (self.base_url or self.usual_address):
            raise ValueError("needs a base_url, such as http://localhost:8000/v1")
        return self

    def build_engine(
        self, setup: "JudgeSetup", prompter: "Prompter", coordinator: "Coordinator | None"
    ) -> "Engine":
        from voirdire.providers.http.engine import HttpEngine

        return HttpEngine(self, prompter, setup.budgeted)

    def wire(self) -> "Wire":
        from voirdire.providers.http.chat_wire import ChatWire

        return ChatWire(self)

    def thinking(self, on: bool) -> dict[str, Any]:
        """What `params: {thinking: true}` or `false` is sent as."""
        return {"reasoning_effort": "medium" if on else "none"}

    @property
    def travels(self) -> bool:
        return True

    @property
    def server(self) -> str | None:
        """The program that serves the model, where the config names it."""
        return None

    def addresses(self) -> list[str]:
        return [self.full_address(url) for url in self.base_url or [self._default_address()] if url]

    def full_address(self, url: str) -> str:
        """The URL that the wire's path is added to."""
        return url if urlsplit(url).path else f"{url}/v1"

    def _default_address(self) -> str:
        return (os.environ.get(self.address_variable or "") or self.usual_address or "").rstrip("/")

    def safe_key_variable(self) -> str | None:
        """Unless the config names it, a vendor's key goes only to the vendor, or stays on this machine."""
        if self.api_key_env or not self.usual_address:
            return self.key_variable
        default, own = urlsplit(self._default_address()), urlsplit(self.usual_address).netloc
        for url in map(urlsplit, self.base_url):
            host = url.hostname or ""
            vendors = url.scheme == "https" and f".{host}".endswith(f".{own}")
            if not (vendors or url[:2] == default[:2] or is_loopback(host)):
                return None
        return self.usual_key
