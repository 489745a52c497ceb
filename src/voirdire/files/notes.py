"""Logs, notes and tables in a folder that may hold the user's files too, which are never overwritten."""

from itertools import count
from pathlib import Path

import polars as pl

from voirdire.files.atomic import write_text
from voirdire.files.write import write_table

_MARK = "# Written by voirdire, which may replace or remove this file.\n"


def _place(path: Path, first_line: str) -> Path:
    """The first of `name.txt`, `name-2.txt` and so on that is free, or that begins as ours do."""

    def is_ours(place: Path) -> bool:
        with place.open("rb") as file:
            return file.readline(len(first_line) + 1) == first_line.encode()

    places = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(p for p in places if not p.is_symlink() and (not p.exists() or (p.is_file() and is_ours(p))))


def start_note(path: Path) -> Path:
    """A file to append to, in place of the last such note."""
    write_text(place := _place(path, _MARK), _MARK)
    return place


def add_to_note(path: Path, text: str) -> Path:
    if not (place := _place(path, _MARK)).exists():
        start_note(place)
    with place.open("a", encoding="utf-8", errors="backslashreplace") as file:
        file.write(text)
    return place


def remove_note(path: Path) -> None:
    _place(path, _MARK).unlink(missing_ok=True)


def write_own_table(table: pl.DataFrame, path: Path) -> Path:
    """As CSV. It replaces only a table with the very same header."""
    write_table(table, place := _place(path, f"{','.join(table.columns)}\n"))
    return place
