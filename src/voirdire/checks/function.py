"""A user's own function as a check."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, PrivateAttr

from voirdire.checks.base import Check, CheckResult, NotApplicable, Undecidable
from voirdire.errors import InputError
from voirdire.files.models import Free, Text


class Function(Check):
    """Called as `function(answer, **args)`, and with `sample` if it has such a parameter."""

    name, repeatable = "function", False
    function: Text
    args: Free = Field({})

    _call: Callable[..., Any] = PrivateAttr()
    _wants_sample: bool = PrivateAttr()

    def prepare(self, folder: Path) -> None:
        from voirdire.checks.modules import resolve

        try:
            self._call = resolve(self.function, folder)
            signature = inspect.signature(self._call)
            self._wants_sample = "sample" in signature.parameters
            signature.bind("", **self._arguments({}))
        except Exception as error:
            raise InputError(f"The check {self.function} cannot be used: {error!r}.") from None

    def _arguments(self, sample: Mapping[str, Any]) -> dict[str, Any]:
        return self.args | ({"sample": dict(sample)} if self._wants_sample else {})

    def decide(self, answer: str, sample: Mapping[str, Any]) -> CheckResult:
        try:
            result = self._call(answer, **self._arguments(sample))
        except (Exception, SystemExit) as error:
            raise Undecidable(f"{self.function} raised {error!r}") from None
        if result is None:
            raise NotApplicable(f"{self.function} returned None")
        met, seen = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
        if type(met).__name__ != "bool":  # by name, so that NumPy's counts too
            raise Undecidable(f"{self.function} returned a {type(met).__name__}, not a bool")
        return bool(met), str(seen)
