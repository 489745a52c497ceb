"""Tables written as CSV, JSON Lines or Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import polars as pl

from voirdire.errors import InputError, VoirdireError
from voirdire.files.atomic import replacing
from voirdire.files.rows import cell_text

FORMATS = ("csv", "tsv", "jsonl", "json", "parquet")
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_PLAIN_NUMBER = r"^[+-]?\d+([.,]\d+)?$"


def format_of(path: Path) -> str:
    kind = path.suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise InputError(f"{path}: the name must end in one of {', '.join(FORMATS)}.")
    return kind


def write_table(table: pl.DataFrame, path: Path, kind: str | None = None) -> None:
    kind = kind or format_of(path)
    with writing_to(path), replacing(path) as scratch, scratch.open("wb") as file:
        write_to(table, file, kind)


@contextmanager
def writing_to(target: object) -> Iterator[None]:
    """polars reports a full disk as an error of its own."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, pl.exceptions.ComputeError) as error:
        cause = getattr(error, "strerror", None) or str(error).rpartition("IO error: ")[2]
        raise VoirdireError(f"{target} cannot be written: {cause}.") from None


def write_to(table: pl.DataFrame, file: IO[bytes], kind: str) -> None:
    if kind == "parquet":
        table.write_parquet(file)
    elif kind == "jsonl":
        table.write_ndjson(file)
    elif kind == "json":
        file.write(table.write_json().encode())
    else:
        _for_spreadsheets(table).write_csv(file, separator="\t" if kind == "tsv" else ",")


def _for_spreadsheets(table: pl.DataFrame) -> pl.DataFrame:
    """Flat, and with an apostrophe before any text that a spreadsheet would run."""
    header = _defused(pl.Series(table.columns, dtype=pl.String))
    columns = {}
    for name, column in zip(header, table.iter_columns(), strict=True):
        if column.dtype.is_nested():
            column = pl.Series([cell_text(cell) for cell in column.to_list()], dtype=pl.String)
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = _defused(column.cast(pl.String))
        columns[name] = column
    return pl.DataFrame(columns)


def _defused(texts: pl.Series) -> pl.Series:
    runs = texts.str.contains(_FORMULA) & ~texts.str.contains(_PLAIN_NUMBER)
    return ("'" + texts).zip_with(runs.fill_null(False), texts)
