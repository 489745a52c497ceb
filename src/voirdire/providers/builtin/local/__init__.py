"""`local`: a Hugging Face model in this process."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from voirdire.files.models import Number
from voirdire.providers.base import ModelJudge

if TYPE_CHECKING:
    from voirdire.judging.engine import Engine
    from voirdire.judging.prompt import Prompter
    from voirdire.providers.build import Coordinator, JudgeSetup


class LocalJudge(ModelJudge):
    threshold: Number | None = Field(None, gt=0, lt=1)

    without = {
        "api_key_env",
        "timeout",
        "startup_wait",
        "price",
        "answers_as",
        "one_token",
        "system",
        "verdicts",
    }
    hosted = False
    small = True
    in_process = True

    def build_engine(
        self, setup: "JudgeSetup", prompter: "Prompter", coordinator: "Coordinator | None"
    ) -> "Engine":
        from voirdire.providers.builtin.local.engine import LocalEngine

        return LocalEngine(self, prompter, bool(setup.prompt), setup.local_only)

    def model_path(self, folder: Path) -> Path | None:
        path = folder / Path(self.model).expanduser()
        return path if path.is_dir() else None

    @property
    def travels(self) -> bool:
        return True


JUDGE = LocalJudge
