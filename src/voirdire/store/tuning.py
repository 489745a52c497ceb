"""`tuning.sqlite`: the split of the labels, and what every tune tried and found."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from voirdire.row import Row
from voirdire.store.duck import Db
from voirdire.store.sqlite import explained, open_migrated

PARTS = DEV, TEST = "dev", "test"
CURRENT = "current"
"""The name of the project's own rubric and judges among the variants."""
Seen = tuple[str, str, str]
"""A sample's id, a rule's, and the hash of a setup."""


class TuningStore:
    """The queries on an open `tuning.sqlite`."""

    def __init__(self, db: Connection) -> None:
        self._db = db

    def select(self, query: str, parameters: Sequence[Any] = ()) -> list[Row]:
        cursor = self._db.execute(query, parameters)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def parts(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT task, part FROM parts"))

    def tries(self) -> dict[str, float]:
        return dict(self._db.execute("SELECT key, tail FROM tries"))

    def seen(self) -> list[Seen]:
        return self._db.execute("SELECT sample_id, rule, setup FROM seen").fetchall()

    def latest(self) -> int:
        """The number of the last tune, or 0."""
        return int(self._db.execute("SELECT coalesce(max(tune), 0) FROM tuning").fetchone()[0])

    def add_use(self, parts: Mapping[str, str], seen: Iterable[Seen], tries: Mapping[str, float]) -> None:
        """Notes what a tune did with the labels."""
        self._db.executemany("INSERT OR IGNORE INTO parts VALUES (?, ?)", parts.items())
        self._db.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?, ?)", seen)
        self._db.executemany("INSERT OR IGNORE INTO tries VALUES (?, ?)", tries.items())

    def add_rows(self, table: str, rows: Sequence[Row]) -> None:
        if rows:
            names, values = ", ".join(rows[0]), ", ".join(f":{name}" for name in rows[0])
            self._db.executemany(f"INSERT INTO {table} ({names}) VALUES ({values})", rows)


@contextmanager
def open_tuning(path: Path) -> Iterator[TuningStore]:
    """One transaction, which is on disk when the block ends. With no WAL, a read-only folder opens too."""
    with closing(open_migrated(path, "tuning", "FULL", "DELETE")) as db, explained(path), db:
        db.execute("BEGIN")
        yield TuningStore(db)


def copy_tuning(path: Path, db: Db, statement: str) -> None:
    """Ends a DuckDB statement, such as `CREATE TABLE t AS`, with the rows of `tuning`, and runs it."""
    with open_tuning(path) as store:
        columns = store.select("SELECT name, type FROM pragma_table_info('tuning')")
        rows = store.select("SELECT * FROM tuning ORDER BY rowid")
    selected = ", ".join(f"unnest(?::{column['type']}[]) AS {column['name']}" for column in columns)
    db.execute(
        f"{statement} SELECT {selected}", [[row[column["name"]] for row in rows] for column in columns]
    )
