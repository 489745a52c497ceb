"""A row of the table `alerts`, and what it takes to raise one."""

from collections.abc import Iterator
from dataclasses import dataclass

from voirdire.row import Row

SURE = 3.5
"""Standard errors. A run makes dozens of these tests, and sound judges should pass them all."""
LEAST_ITEMS = 30
_CHANCE = 0.001


@dataclass(frozen=True)
class Alert:
    kind: str
    message: str
    judge: str | None = None
    criterion: str | None = None
    model: str | None = None


def stands_out(rows: list[Row], gap: float, tests: int) -> Iterator[tuple[Row, float]]:
    """Each row whose share of `hits` in `n` is surely above the others' by the gap, and the others' share."""
    from scipy.stats import hypergeom

    total, hits = (sum(row[name] for row in rows) for name in ("n", "hits"))
    for row in rows if len(rows) > 1 else ():
        others = (hits - row["hits"]) / (total - row["n"])
        is_large = row["hits"] / row["n"] - others > gap
        if is_large and hypergeom.sf(row["hits"] - 1, total, hits, row["n"]) < _CHANCE / tests:
            yield row, others
