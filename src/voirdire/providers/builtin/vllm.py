"""`vllm`: any self-hosted server that speaks OpenAI's chat completions."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from voirdire.files.models import Many, Strict, Text
from voirdire.providers.base import ModelJudge
from voirdire.providers.http.judge import THINKING_TEMPERATURE, HttpJudge
from voirdire.settings.providers import built_in_classes

if TYPE_CHECKING:
    from voirdire.judging.engine import Engine
    from voirdire.judging.prompt import Prompter
    from voirdire.providers.build import Coordinator, JudgeSetup


class Launch(Strict):
    """How to start the judge's server."""

    command: Many[str] = Field([])
    args: Many[str] = Field([])
    gpu: Text = "0"
    reasoning_parser: Text | None = None


class VllmJudge(HttpJudge):
    engine: Literal["vllm", "llamacpp", "ollama"] | None = None
    launch: Launch | None = None

    hosted = False
    default_params = {"temperature": 0}
    gives_logprobs = True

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
    def _has_an_address(self) -> Self:
        if not (self.base_url or self.launch):
            raise ValueError("needs a base_url, such as http://localhost:8000/v1, or launch")
        return self

    @model_validator(mode="after")
    def _no_vendors_key(self) -> Self:
        for kind in built_in_classes() if self.api_key_env else ():
            if issubclass(kind, ModelJudge) and kind.usual_key == self.api_key_env:
                raise ValueError("a self-hosted judge gets no vendor's key. Use another variable")
        return self

    def build_engine(
        self, setup: "JudgeSetup", prompter: "Prompter", coordinator: "Coordinator | None"
    ) -> "Engine":
        if not self.launch:
            return super().build_engine(setup, prompter, coordinator)
        from voirdire.providers.launch.engine import LaunchedEngine

        assert coordinator
        return LaunchedEngine(self, prompter, setup, coordinator.project)

    def thinking(self, on: bool) -> dict[str, Any]:
        if self.engine == "ollama":
            return super().thinking(on)
        return {"chat_template_kwargs": {"enable_thinking": on}}

    def wants_thinking(self) -> bool | None:
        """Many models think unless told not to, and their one token would be the start of that."""
        unsaid = not self.params.keys() & {"thinking", "chat_template_kwargs", "reasoning_effort"}
        return False if self.one_token and unsaid else super().wants_thinking()

    def sent_params(self) -> dict[str, Any]:
        warmer = self.wants_thinking() and "temperature" not in self.params
        return super().sent_params() | ({"temperature": THINKING_TEMPERATURE} if warmer else {})

    def found_on_ollama(self) -> HttpJudge:
        return self.model_copy(update={"engine": "ollama"}) if self.one_token else self

    def model_path(self, folder: Path) -> Path | None:
        path = folder / Path(self.model).expanduser()
        return path if self.launch and path.exists() else None

    @property
    def travels(self) -> bool:
        return not self.launch

    @property
    def first_reply_wait(self) -> float:
        """A launched server is healthy before its first call."""
        return 0 if self.launch else self.startup_wait

    @property
    def chooses_quote_at_once(self) -> bool:
        return self.engine != "vllm"

    @property
    def server(self) -> str | None:
        return self.engine


JUDGE = VllmJudge
