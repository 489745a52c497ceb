"""The closed set of verdicts that a rule allows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from voirdire.text.labels import folded, number, truth


@dataclass(frozen=True)
class Level:
    """One verdict that a rule allows, with its score."""

    value: str
    score: float
    passes: bool
    means: str = ""


@dataclass(frozen=True)
class Scale:
    """The levels of one rule."""

    levels: tuple[Level, ...]
    binary: bool = False

    @cached_property
    def by_value(self) -> dict[str, Level]:
        return {level.value: level for level in self.levels}

    @cached_property
    def _numbered(self) -> list[tuple[float, Level]]:
        pairs = [(n, level) for level in self.levels if (n := number(level.value)) is not None]
        return sorted(pairs, key=lambda pair: pair[0]) if len(pairs) == len(self.levels) else []

    def find(self, label: str) -> Level | None:
        """The level that the whole label names. Never a part of it, and never the nearest."""
        if label in self.by_value:
            return self.by_value[label]
        if self.binary:
            return self.by_value.get(truth(label) or "")
        named = [level for level in self.levels if folded(level.value) == folded(label)]
        numbered = [level for n, level in self._numbered if n == number(label)]
        return next(iter(named or numbered), None)

    def between(self, value: float) -> tuple[Level, float] | None:
        """For a number between two numeric levels: the nearer one, and the interpolated score."""
        for (low, below), (high, above) in pairwise(self._numbered):
            if low <= value <= high and low < high:
                part = (value - low) / (high - low)
                score = below.score + part * (above.score - below.score)
                return (below if part < 0.5 else above), score
        return None


def binary_scale(want: bool = True) -> Scale:
    return Scale((Level("true", float(want), want), Level("false", 1.0 - want, not want)), True)


TIE = "tie"
OTHER = {"A": "B", "B": "A"}
PAIRWISE = Scale((Level("A", 1.0, True), Level("B", 0.0, False), Level(TIE, 0.5, True)))
