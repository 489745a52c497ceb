"""Logs, notes and tables in a folder that may hold the user's files too, which are never overwritten."""

import json
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from voirdire.digest import file_digest
from voirdire.files.atomic import write_text

if TYPE_CHECKING:
    import polars as pl

_MARK = "# Written by voirdire, which may replace or remove this file.\n"
_CHECKSUMS = ".voirdire-checksums.json"


def _place(path: Path, is_ours: Callable[[Path], bool]) -> Path:
    """The first of `name.txt`, `name-2.txt` and so on that is free or ours."""
    places = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(p for p in places if not p.is_symlink() and (not p.exists() or (p.is_file() and is_ours(p))))


def _is_note(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MARK)) == _MARK.encode()


def start_note(path: Path) -> Path:
    """A file to append to, in place of the last such note."""
    write_text(place := _place(path, _is_note), _MARK)
    return place


def add_to_note(path: Path, text: str) -> Path:
    if not (place := _place(path, _is_note)).exists():
        start_note(place)
    with place.open("a", encoding="utf-8", errors="backslashreplace") as file:
        file.write(text)
    return place


def remove_note(path: Path) -> None:
    _place(path, _is_note).unlink(missing_ok=True)


def write_own_table(table: "pl.DataFrame", path: Path) -> Path:
    """It replaces the last such table only if nobody has edited that, and otherwise goes beside it."""
    from voirdire.files.write import write_table

    ledger = path.with_name(_CHECKSUMS)
    try:
        written = dict(json.loads(ledger.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        written = {}
    write_table(table, place := _place(path, lambda file: written.get(file.name) == file_digest(file)))
    write_text(ledger, json.dumps(written | {place.name: file_digest(place)}))
    return place
