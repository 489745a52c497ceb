"""Who meets whom under `against`. store/sql/slots.sql says which answers can meet."""

from collections.abc import Iterator, Sequence

import polars as pl

from voirdire.digest import stable_random
from voirdire.rubric.criterion import EVERYONE

OPPONENTS = 2
"""How many a model meets in each slot under `against: all`."""
_Answer = tuple[str, int]
"""A model, and the row of its answer."""


def schedule(slots: pl.DataFrame, against: str, seed: int) -> Iterator[tuple[str, int, int]]:
    """The slot of each battle, and the rows of its answers A and B. Chance decides which is A."""
    usable = slots.filter("usable").unique(["slot", "model"], keep="first", maintain_order=True)
    for slot, models, rows in usable.group_by("slot", maintain_order=True).agg("model", "_row").iter_rows():
        order = sorted(zip(models, rows, strict=True), key=lambda one: stable_random(seed, slot, one[0]))
        for met in _ring(order) if against == EVERYONE else _star(order, against):
            (one, a), (other, b) = sorted(met)
            yield (slot, a, b) if stable_random(seed, slot, one, other) < 0.5 else (slot, b, a)


def _ring(answers: Sequence[_Answer]) -> list[tuple[_Answer, _Answer]]:
    """Each meets its two neighbours. A new model steps between two, so only its own battles are new."""
    ring = list(zip(answers, [*answers[1:], answers[0]], strict=True))
    return ring if len(answers) > OPPONENTS else ring[1:]


def _star(answers: Sequence[_Answer], baseline: str) -> list[tuple[_Answer, _Answer]]:
    return [(own, other) for own in answers if own[0] == baseline for other in answers if other != own]
