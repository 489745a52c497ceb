"""`check: numeric`: the answer's result against the expected number."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal

from pydantic import Field, field_validator

from voirdire.checks.arithmetic import Amount, Unreadable
from voirdire.checks.base import Check, CheckResult, Undecidable
from voirdire.checks.matches import references
from voirdire.checks.results import result_of
from voirdire.files.models import Number


class Numeric(Check):
    name = "numeric"
    expected: Number | None = None
    tolerance: Number = Field(0, ge=0)
    decimal: Literal[".", ","] | None = None

    @field_validator("expected", mode="wrap")
    @classmethod
    def _every_digit(cls, value: Any, as_float: Callable[[Any], float]) -> float:
        rounded = as_float(value)
        return int(value) if re.fullmatch(r"-?\d{16,}", str(value)) else rounded

    def decide(self, answer: str, sample: Mapping[str, Any]) -> CheckResult:
        if self.expected is not None:
            wanted: Amount | None = Amount((self.expected,))
        else:
            wanted = self._read("reference", references(sample)[0])
        if not wanted:
            raise Undecidable("the reference holds no number")
        if not (given := self._read("answer", answer)):
            return False, "no number"
        forms = [(g, w) for g in (given.unrounded, given) if g for w in (wanted.unrounded, wanted) if w]
        result = given.readings[0]
        shown = result if isinstance(result, int) else f"{result:.15g}"
        return any(self._equal(*pair) for pair in forms), f"the result is {shown}{' %' * given.percent}"

    def _equal(self, given: Amount, wanted: Amount) -> bool:
        # Beside a number with no such sign, 25 % is 25 as well as 0.25.
        scales = {1, 100 ** (wanted.percent - given.percent)}
        near = {any(self._near(g * s, w) for s in scales) for g in given.readings for w in wanted.readings}
        if len(near) > 1 and given != wanted:
            either = given.readings if len(given.readings) > 1 else wanted.readings
            raise Undecidable(f"a number could be {either[0]:g} or {either[1]:g}. Set `decimal`")
        return any(near)

    def _read(self, what: str, text: str) -> Amount | None:
        try:
            return result_of(text, self.decimal)
        except Unreadable as part:
            raise Undecidable(f"the {what}'s result is not one number: {str(part)[:100]}") from None

    def _near(self, given: float, wanted: float) -> bool:
        """There is room for rounding, but not for a cent in a large sum."""
        if isinstance(given, int) and isinstance(wanted, int):
            return abs(given - wanted) <= self.tolerance
        rounding = max(min(1e-9 * abs(wanted), 1e-6), 5e-16 * abs(wanted))
        return abs(given - wanted) <= self.tolerance + rounding
