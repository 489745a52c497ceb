"""The entry of a judge that is called over HTTP."""

import os
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from voirdire.files.models import Many, Text
from voirdire.providers.base import ModelJudge
from voirdire.providers.http.credentials import Credentials, bearer
from voirdire.settings.locality import is_loopback

if TYPE_CHECKING:
    from voirdire.judging.engine import Engine
    from voirdire.judging.prompt import Prompter
    from voirdire.providers.build import Coordinator, JudgeSetup
    from voirdire.providers.http.engine import Wire

THINKING_TEMPERATURE = 0.6
"""As the makers of Qwen3 and DeepSeek-R1 advise. At 0, thinking can repeat itself without end."""


def _url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must look like http://localhost:8000/v1")
    if "@" in parts.netloc or "\\" in text or parts.query or parts.fragment:
        cure = "Name the key with api_key_env. The provider openai-compatible takes a `query`"
        raise ValueError(f"must hold no password or query. {cure}")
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
    uses_proxy: ClassVar[bool] = False
    """Calls to outside addresses follow the proxy variables, as they always do through an `sdk`."""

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

    def wants_thinking(self) -> bool | None:
        """None where that is left to the server, or said in its own words."""
        wanted = self.params.get("thinking")
        return wanted if isinstance(wanted, bool) else None

    def wire_params(self) -> dict[str, Any]:
        """`params` in the server's words."""
        params, wanted = self.sent_params(), self.wants_thinking()
        if wanted is None:
            return params
        params.pop("thinking", None)
        left_out = {name for name, value in self.params.items() if value is None}
        return {name: value for name, value in self.thinking(wanted).items() if name not in left_out} | params

    def found_on_ollama(self) -> "HttpJudge":
        """The entry to go by, once its server has turned out to be Ollama."""
        return self

    def credentials(self, key: str | None) -> Credentials:
        return Credentials(bearer(key), secrets=(key or "",))

    @property
    def marks_cache(self) -> bool:
        """Whether the server caches a shared prefix only where the request marks its end."""
        return False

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
