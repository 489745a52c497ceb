"""One page of a long query."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from voirdire.row import Row
from voirdire.store.results import Results


@dataclass
class Page:
    """Some rows of a query, and where they stand among all."""

    rows: list[Row]
    total: int
    number: int
    size: int

    @classmethod
    def nearest(cls, total: int, number: int, size: int) -> "Page":
        """Still empty. A number past the end gives the last page."""
        return cls([], total, max(1, min(number, -(-total // size))), size)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def last(self) -> int:
        return max(1, -(-self.total // self.size))


def page_of(
    results: Results, query: str, order: str, parameters: Sequence[Any] = (), number: int = 1, size: int = 50
) -> Page:
    page = Page.nearest(results.value(f"SELECT count(*) FROM ({query})", parameters), number, size)
    if page.total:
        page.rows = results.rows(f"{query} ORDER BY {order} LIMIT {size} OFFSET {page.start}", parameters)
    return page
