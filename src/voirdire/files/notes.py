"""Logs, notes and tables in a folder that may hold the user's files too, which are never overwritten."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

import polars as pl

from voirdire.digest import file_digest
from voirdire.files.atomic import write_text
from voirdire.files.write import write_table

_MARK = "# Written by voirdire, which may replace or remove this file.\n"


def _is_marked(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(len(_MARK) + 1) == _MARK.encode()


def _place(path: Path, is_ours: Callable[[Path], bool] = _is_marked) -> Path:
    """The first of `name.txt`, `name-2.txt` and so on that is free, or ours."""
    places = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(p for p in places if not p.is_symlink() and (not p.exists() or (p.is_file() and is_ours(p))))


def start_note(path: Path) -> Path:
    """A file to append to, in place of the last such note."""
    write_text(place := _place(path), _MARK)
    return place


def add_to_note(path: Path, text: str) -> Path:
    if not (place := _place(path)).exists():
        start_note(place)
    with place.open("a", encoding="utf-8", errors="backslashreplace") as file:
        file.write(text)
    return place


def remove_note(path: Path) -> None:
    _place(path).unlink(missing_ok=True)


def write_own_table(table: pl.DataFrame, path: Path) -> Path:
    """As CSV. It replaces only a table that is still as it was written, which a hidden checksum tells."""
    write_table(table, place := _place(path, _is_unedited))
    write_text(_checksum_file(place), file_digest(place))
    return place


def _checksum_file(table: Path) -> Path:
    return table.with_name(f".{table.name}.sha256")


def _is_unedited(table: Path) -> bool:
    kept = _checksum_file(table)
    return kept.is_file() and kept.read_bytes() == file_digest(table).encode()
