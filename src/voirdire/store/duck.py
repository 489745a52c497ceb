"""DuckDB connections that stay within their memory and never download an extension."""

import glob
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from voirdire.errors import VoirdireError

if TYPE_CHECKING:
    import polars as pl

Db = duckdb.DuckDBPyConnection
FORMAT = 3
"""Of results.duckdb, where the table `meta` states it."""
_MEMORY, _THREADS = 600_000_000, 4
_VECTOR_ROWS, _VECTORS_AT_ONCE, _BYTES_A_COLUMN = 2048, 8, 2 << 20


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def parquet(paths: Iterable[Path]) -> str:
    """The files as one relation."""
    names = ", ".join(literal(glob.escape(str(path))) for path in paths)
    return f"read_parquet([{names}], union_by_name = true, hive_partitioning = false)"


def select(db: Db, query: str, parameters: Sequence[Any] = ()) -> list[dict[str, Any]]:
    cursor = db.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def first_cell(db: Db, query: str, parameters: Sequence[Any] = ()) -> Any:
    """None if there is no row."""
    return next((row[0] for row in db.execute(query, parameters).fetchall()), None)


def frame(db: Db, query: str, parameters: object = ()) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(
        answer.to_arrow_table() if (answer := db.sql(query, params=parameters or None)) is not None else None
    )


@cache
def script(name: str) -> str:
    return (Path(__file__).with_name("sql") / f"{name}.sql").read_text("utf-8")


def in_memory() -> Db:
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("SET enable_progress_bar = false")
    return db


@contextmanager
def workspace(scratch: Path) -> Iterator[Db]:
    """For heavy work, which spills into `scratch`."""
    with in_memory() as db:
        db.execute(f"SET memory_limit = '{_MEMORY}B'; SET temp_directory = {literal(scratch / 'spill')}")
        db.execute(f"SET threads = least({_THREADS}, current_setting('threads'))")
        db.execute("SET allocator_flush_threshold = '16MB'")
        with writing():
            yield db


def make_room(db: Db, samples: str) -> None:
    """Raises a workspace's memory limit for a relation of very long or very wide samples.

    DuckDB can spill anything but the 2,048 rows that each step is working on, and a block for each column.
    """
    columns = db.sql(f"FROM {samples}").columns
    heaviest = f"SELECT sum(_bytes) FROM (SELECT _bytes FROM {samples} ORDER BY 1 DESC LIMIT {_VECTOR_ROWS})"
    size = first_cell(db, heaviest) if "_bytes" in columns else 0
    for_a_thread = _VECTORS_AT_ONCE * size + _BYTES_A_COLUMN * len(columns)
    if for_a_thread > _MEMORY / _THREADS:
        db.execute(f"SET threads = least({max(1, _MEMORY // for_a_thread)}, current_setting('threads'))")
        db.execute(f"SET memory_limit = '{_MEMORY + for_a_thread}B'")


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
        raise VoirdireError(f"{error}\nIs the disk full? What was stored before is safe.") from None
    except duckdb.OutOfMemoryException as error:
        cause = str(error).partition("\n")[0]
        raise VoirdireError(
            f"{cause}\nIs the memory or the disk full? What was stored before is safe."
        ) from None
