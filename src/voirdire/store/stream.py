"""The rows of a query whose result need not fit into memory."""

from collections.abc import Iterator, Sequence
from typing import Any

from voirdire.store.results import Results


def stream(results: Results, query: str, parameters: Sequence[Any]) -> Iterator[dict[str, Any]]:
    with results.cursor() as db:
        names = [column[0] for column in db.execute(query, parameters).description]
        while rows := db.fetchmany(1000):
            yield from (dict(zip(names, row, strict=True)) for row in rows)
