"""One entry under `judges:`."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from voirdire.errors import InputError
from voirdire.files.models import Free, Location, Many, Number, Strict, Text

VENDOR_KEYS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
_EVERY = {"provider", "family", "panel", "sample"}
_MODEL = _EVERY | {"model", "params", "prompt", "weights", "context_window", "concurrency"}
_HTTP = _MODEL | {"base_url", "api_key_env", "startup_wait", "timeout", "price"}
_HTTP |= {"probability", "one_token", "answers_as"}
_TAKES = {
    "vllm": _HTTP | {"engine", "launch"},
    "openai": _HTTP | {"batch"},
    "anthropic": (_HTTP | {"batch"}) - {"probability"},
    "local": _MODEL | {"threshold"},
    "lexical": _EVERY | {"threshold"},
    "recorded": _EVERY | {"model", "path", "rater", "rater_swapped"},
}
_NOT_PARAMS = {"model", "messages", "system", "stream", "n", "tools", "response_format"}
_KEY_PARAMS = {"api_key", "headers", "extra_headers"}


def _url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must look like http://localhost:8000/v1")
    if "@" in parts.netloc or "\\" in text or parts.query or parts.fragment:
        raise ValueError("must hold no password or query. Name the key with api_key_env")
    return text.rstrip("/")


def _variable(text: str) -> str:
    if not re.fullmatch(r"(?!(?:hf|sk|gsk)_\w{20})[A-Za-z_]\w{0,63}", text):
        raise ValueError("must be the name of an environment variable, not the key itself")
    return text


def _params(params: dict[str, Any]) -> dict[str, Any]:
    if stray := sorted(params.keys() & _NOT_PARAMS):
        raise ValueError(f"cannot set {stray[0]!r}")
    if stray := sorted(params.keys() & _KEY_PARAMS):
        raise ValueError(f"cannot set {stray[0]!r}, since params are published. Name a key with api_key_env")
    thinking = params.get("thinking")
    counts = {name: params.get(name) for name in TOKEN_LIMITS}
    counts["budget_tokens"] = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    for name, count in counts.items():
        if count is not None and (type(count) is not int or count < 1):
            raise ValueError(f"{name} must be a whole number above 0")
    return params


class Price(Strict):
    """US dollars for a million tokens."""

    input: Number = Field(ge=0)
    output: Number = Field(ge=0)
    cached_input: Number | None = Field(None, ge=0)


def _free(price: Any) -> Any:
    """`price: 0` is short for a judge that costs nothing."""
    return {"input": 0, "output": 0} if re.fullmatch(r"0+([.,]0+)?", str(price)) else price


class WeightFiles(Strict):
    path: Many[Location]
    sha256: Text | dict[str, Text] | None = None
    checksums: Location | None = None


Weights = Annotated[WeightFiles, BeforeValidator(lambda v: v if isinstance(v, dict) else {"path": v})]


class Launch(Strict):
    command: Many[str] = Field([])
    args: Many[str] = Field([])
    gpu: Text = "0"
    reasoning_parser: Text | None = None


class Judge(Strict):
    provider: Literal["vllm", "openai", "anthropic", "local", "lexical", "recorded"]
    model: str = ""
    family: Text | None = None
    panel: bool = True
    sample: Number = Field(1, ge=0, le=1)
    prompt: Text | None = None
    params: Annotated[Free, AfterValidator(_params)] = Field({})
    base_url: Many[Annotated[Text, AfterValidator(_url)]] = Field([])
    api_key_env: Annotated[Text, AfterValidator(_variable)] | None = None
    engine: Literal["vllm", "llamacpp", "ollama"] | None = None
    concurrency: int | None = Field(None, ge=1)
    timeout: Number = Field(120, gt=0)
    startup_wait: Number = Field(0, ge=0)
    context_window: int | None = Field(None, ge=16)
    price: Annotated[Price, BeforeValidator(_free)] | None = None
    answers_as: Many[Text] = Field([])
    weights: Weights | None = None
    probability: bool | None = None
    one_token: bool = False
    threshold: Number | None = Field(None, gt=0, lt=1)
    batch: bool = False
    launch: Launch | None = None
    path: Location | None = None
    rater: Text | None = None
    rater_swapped: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _spellings(cls, data: Any) -> Any:
        if isinstance(data, dict):
            data = dict(data)
            if isinstance(data.get("engine"), str):
                data["engine"] = re.sub(r"\W|_", "", data["engine"].lower())
            if str(data.get("launch")).lower() in ("true", "false"):
                data["launch"] = {} if str(data["launch"]).lower() == "true" else None
        return data

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if stray := sorted(self.model_fields_set - _TAKES[self.provider]):
            raise ValueError(f"the provider {self.provider} takes no {stray[0]!r}")
        if self.asks_a_model and not self.model.strip():
            raise ValueError("needs a model")
        if self.provider == "recorded" and not self.path:
            raise ValueError("needs the path of a ratings file")
        if self.provider == "vllm" and not (self.base_url or self.launch):
            raise ValueError("needs a base_url, such as http://localhost:8000/v1, or launch")
        if self.provider == "vllm" and self.api_key_env in VENDOR_KEYS.values():
            raise ValueError("a self-hosted judge gets no vendor's key. Use another variable")
        if self.batch and len(self.base_url) > 1:
            raise ValueError("batch takes one base_url")
        return self

    @property
    def hosted(self) -> bool:
        return self.provider in VENDOR_KEYS

    @property
    def asks_a_model(self) -> bool:
        return self.provider not in ("recorded", "lexical")


def judge_from_flag(flag: str) -> tuple[str, dict[str, str]]:
    """`[NAME=]PROVIDER:MODEL[@URL]` as a name and an entry."""
    found = re.fullmatch(r"(?:([\w.-]+)=)?(\w+)(?::(.+?))?(?:@(https?://.+))?", flag)
    if not found:
        raise InputError(f"--judge {flag}: write it as [NAME=]PROVIDER:MODEL[@URL].")
    name, provider, model, url = found.groups()
    entry = {"provider": provider, "path" if provider == "recorded" else "model": model, "base_url": url}
    return name or (model or provider).rpartition("/")[2], {k: v for k, v in entry.items() if v}
