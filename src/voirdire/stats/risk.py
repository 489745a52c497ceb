"""How much a cascade may leave to its cheap judges, with a finite-sample bound.

The policies form one fixed path from strict to lenient, and each accepts all that the one before it
does, with the same verdict. So the errors only grow along it, and the last policy that passes an
exact test can be taken with no correction for having tried several.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from voirdire.stats.intervals import Flags, Floats

NO_PROBABILITY = 0.5
"""The strength of a verdict that comes without one. A certain verdict has 1."""


@dataclass(frozen=True)
class Policy:
    """How strong the agreeing verdicts so far must be together, to settle a pass and a failure."""

    passing: float
    failing: float

    def bars(self, passes: Flags) -> Floats:
        """The least strength that settles each verdict."""
        return np.where(passes, self.passing, self.failing) - 1e-9

    def accepts(self, strength: Floats, passes: Flags) -> Flags:
        return strength >= self.bars(passes)


def _path(judges: int) -> Iterator[Policy]:
    steps = {
        round(n - gap, 4)
        for n in range(1, judges + 1)
        for gap in (*np.arange(0, 1, 0.05), 1e-4, 1e-3, 0.01, 0.02)
    }
    before = math.inf
    for step in sorted(steps, reverse=True):
        yield Policy(step, before)
        yield Policy(step, step)
        before = step


def most_lenient(
    strength: Floats, passes: Flags, wrong: Flags, judges: int, holds: Callable[[int], bool]
) -> Policy | None:
    """`strength` is after the last cheap judge that agreed. None if even no error proves too little."""
    found = None
    for policy in _path(judges):
        if not holds(int((policy.accepts(strength, passes) & wrong).sum())):
            break
        found = policy
    return found


def within_population(size: int, sample: int, error: float, confidence: float) -> Callable[[int], bool]:
    """For a sample of these very judgments, which gets the reference's own verdicts."""
    from scipy.stats import hypergeom

    allowed = math.floor(error * size)
    return lambda seen: (
        allowed >= size - sample or hypergeom.cdf(seen, size, allowed + seen + 1, sample) <= 1 - confidence
    )


def within_rate(sample: int, error: float, confidence: float) -> Callable[[int], bool]:
    """For independent labels."""
    from scipy.stats import binom

    return lambda seen: bool(sample and binom.cdf(seen, sample, error) <= 1 - confidence)
