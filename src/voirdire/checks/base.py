"""What every check has in common."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from voirdire.files.models import Strict

CheckResult = tuple[bool, str]
"""Whether the answer meets the check, and what was seen."""


class NotApplicable(Exception):
    """There is nothing to check. The judgment is skipped."""


class Undecidable(Exception):
    """The check itself failed. The judgment is unrated."""


class Check(Strict):
    name: ClassVar[str]
    repeatable: ClassVar[bool] = True
    """False where the result depends on more than the options and the sample."""

    def decide(self, answer: str, sample: Mapping[str, Any]) -> CheckResult:
        raise NotImplementedError

    def prepare(self, folder: Path) -> None:
        """Find what the check needs in the project's folder, before anything is judged."""

    def describe(self) -> str:
        return f"Check {self.name}: {self.options_text()}"

    def options_text(self) -> str:
        options = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        return ", ".join(f"{k} = {v}" for k, v in options.items())
