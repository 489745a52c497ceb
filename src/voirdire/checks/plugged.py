"""A check from another package."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import SerializeAsAny

from voirdire.checks.base import Check, CheckResult, NotApplicable, Undecidable
from voirdire.errors import InputError


class PluggedCheck(Check):
    """A plugin's check with its version, which so becomes part of the rule's fingerprint."""

    name = "plugin"
    named: str
    title: str
    version: str
    inner: SerializeAsAny[Check]

    @property
    def repeatable(self) -> bool:  # type: ignore[override]
        return self.inner.repeatable

    def prepare(self, folder: Path) -> None:
        try:
            self.inner.prepare(folder)
        except Exception as error:
            raise InputError(f"{self.title} cannot be used: {error!r}.") from None

    def decide(self, answer: str, sample: Mapping[str, Any]) -> CheckResult:
        try:
            met, seen = self.inner.decide(answer, sample)
        except (NotApplicable, Undecidable):
            raise
        except Exception as error:
            raise Undecidable(f"{self.title} failed: {error!r}") from None
        if type(met).__name__ != "bool":  # by name, so that NumPy's counts too
            raise Undecidable(f"{self.title} returned a {type(met).__name__}, not a bool")
        return bool(met), str(seen)

    def describe(self) -> str:
        return f"Check {self.named}: {self.inner.options_text()}"
