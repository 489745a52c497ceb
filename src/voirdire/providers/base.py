"""The two kinds of provider: one asks a model, and the other decides in Python."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from voirdire.calls.money import Price, Prices
from voirdire.digest import file_digest
from voirdire.errors import InputError
from voirdire.files.models import Free, Many, Number, Text
from voirdire.settings.judge import Judge
from voirdire.settings.verdicts import Verdicts

if TYPE_CHECKING:
    from voirdire.calls.replies import Reply, Usage
    from voirdire.judging.engine import Engine
    from voirdire.judging.prompt import Prompter
    from voirdire.judging.protocol import Outcome, Provider, Question
    from voirdire.providers.build import Coordinator, JudgeSetup
    from voirdire.providers.plugged import Prompt
    from voirdire.providers.pool import JudgePool

_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
_FIRST_LIMIT = 1024
_NOT_PARAMS = {"model", "messages", "system", "stream", "n", "tools"}
_KEY_PARAMS = {"api_key", "headers", "extra_headers"}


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
    counts = {name: params.get(name) for name in _TOKEN_LIMITS}
    counts["budget_tokens"] = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    for name, count in counts.items():
        if count is not None and (type(count) is not int or count < 1):
            raise ValueError(f"{name} must be a whole number above 0")
    return params


def _free(price: Any) -> Any:
    """`price: 0` is short for a judge that costs nothing."""
    return {"input": 0, "output": 0} if re.fullmatch(r"0+([.,]0+)?", str(price)) else price


def own_settings(judge: Judge, base: type[Judge]) -> dict[str, Any]:
    """What is set of the keys that a provider adds to `base`, with checksums in place of paths."""
    given = judge.model_dump(mode="json", exclude=set(base.model_fields), exclude_defaults=True)
    for name in given:
        value = getattr(judge, name, None)
        if paths := [x for x in (value if isinstance(value, list) else [value]) if isinstance(x, Path)]:
            given[name] = [checksum for path in paths for checksum in _checksums(path)]
    return given


def _checksums(path: Path) -> list[str]:
    files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    try:
        return list(map(file_digest, files))
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from None


class PythonJudge(Judge):
    """A judge that decides in Python, on the machine that holds the project. Write `decide`."""

    without = {"weights"}

    def decide(self, question: "Question") -> "Outcome":
        """One verdict about a whole answer. It runs in a thread, and may run in several at once."""
        raise NotImplementedError

    def build(self, name: str, pool: "JudgePool") -> "tuple[Provider, dict[str, Any]]":
        """What answers the questions, and all about the judge that can change a verdict."""
        from voirdire.providers.plugged import PluggedProvider

        identity = {"provider": self.provider, "model": self.model, "settings": own_settings(self, Judge)}
        return PluggedProvider(self), identity


class ModelJudge(Judge):
    """A judge that asks a model. Its calls are journaled, retried, paced and paid for. Write `complete`."""

    prompt: Text | None = None
    system: Text | None = None
    verdicts: Verdicts | None = Field(None, min_length=1)
    params: Annotated[Free, AfterValidator(_params)] = Field({})
    api_key_env: Annotated[Text, AfterValidator(_variable)] | None = None
    concurrency: int | None = Field(None, ge=1)
    timeout: Number = Field(120, gt=0)
    startup_wait: Number = Field(0, ge=0)
    context_window: int | None = Field(None, ge=16)
    price: Annotated[Price, BeforeValidator(_free)] | None = None
    answers_as: Many[Text] = Field([])
    one_token: bool = False

    hosted = True
    in_process: ClassVar[bool] = False
    """The model runs in the process that asks it. It gives one token, and cannot change unseen."""
    usual_key: ClassVar[str | None] = None
    """The variable that holds the API key, unless `api_key_env` names another."""
    price_list: ClassVar[str | None] = None
    """The vendor's name in genai-prices."""
    cache_write_price: ClassVar[float] = 1.0
    """As a multiple of the price of input."""
    renames_models: ClassVar[bool] = False
    """`model` may name a deployment or an alias, so that replies carry another name."""
    default_params: ClassVar[dict[str, Any]] = {}
    needs_token_limit: ClassVar[bool] = False
    """No request may go without one."""
    limits_tokens: ClassVar[bool] = True
    """False where a limit is sent only if the config or a budget asks for one."""

    @model_validator(mode="after")
    def _has_a_model(self) -> Self:
        if not self.model.strip():
            raise ValueError("needs a model")
        return self

    @model_validator(mode="after")
    def _has_a_whole_format(self) -> Self:
        if self.verdicts and not self.prompt:
            raise ValueError("`verdicts` needs the `prompt` that asks for them")
        if self.verdicts and self.one_token:
            raise ValueError("`verdicts` does not go with `one_token`")
        if "response_format" in self.params and not self.verdicts:
            raise ValueError("`params` cannot set 'response_format', unless `verdicts` say how to read it")
        if self.system and not self.verdicts:
            raise ValueError("`system` needs `verdicts`. Without them, put your instructions in `prompt`")
        return self

    async def complete(self, prompt: "Prompt") -> "tuple[Reply, Usage]":
        """One try of one call. A Failure that it raises says whether to try again."""
        raise NotImplementedError

    def build_engine(
        self, setup: "JudgeSetup", prompter: "Prompter", coordinator: "Coordinator | None"
    ) -> "Engine":
        from voirdire.providers.plugged import PluggedEngine

        return PluggedEngine(self, prompter, setup.budgeted)

    @property
    def travels(self) -> bool:
        """Whether its engine can be built on a worker, with no coordinator."""
        return False

    @property
    def batched(self) -> bool:
        """Whether its calls go through a vendor's batch API."""
        return False

    @property
    def chooses_quote_at_once(self) -> bool:
        """Otherwise it does on the second try, since its server would compile a schema for every answer."""
        return False

    @property
    def first_reply_wait(self) -> float:
        """For how many seconds its server may be unreachable at the start."""
        return self.startup_wait

    @property
    def key_variable(self) -> str | None:
        return self.api_key_env or self.usual_key

    def files_or_texts(self) -> list[str]:
        return [text for text in (self.prompt, self.system) if text]

    def model_path(self, folder: Path) -> Path | None:
        """The file or folder that `model` names, if voirdire has the model loaded from there."""
        return None

    def prices(self) -> Prices:
        share = 0.5 if self.batched else 1.0
        address = next(iter(self.addresses()), None) if self.hosted else None
        return Prices(self.price, self.price_list, (self.model,), self.cache_write_price, share, address)

    def sent_params(self) -> dict[str, Any]:
        """The parameters of every request, but for the token limit."""
        given = self.default_params | self.params
        return {k: v for k, v in given.items() if v is not None and k not in _TOKEN_LIMITS}

    def token_limit(self, budgeted: bool) -> int | None:
        """That of a first try."""
        needed = budgeted or self.needs_token_limit
        for name in _TOKEN_LIMITS:
            if name in self.params and (self.params[name] or not needed):
                return int(self.params[name]) if self.params[name] else None
        if self.one_token and not self.hosted and not self.params.get("thinking"):
            return 1
        if not (self.limits_tokens or needed):
            return None
        thinking = self.params.get("thinking")
        return _FIRST_LIMIT + (thinking.get("budget_tokens", 0) if isinstance(thinking, dict) else 0)
