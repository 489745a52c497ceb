"""Finding files, and reading the rows of each by its ending."""

import glob
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from voirdire.entry_points import Plugin, Plugins
from voirdire.errors import InputError, listed
from voirdire.files.cells import cell_name, cell_text, column_name
from voirdire.files.columnar import arrow_rows, parquet_rows
from voirdire.files.compressed import ending_of
from voirdire.files.json_rows import json_rows
from voirdire.files.tables import delimited_rows, sheet_rows
from voirdire.row import Row, Rows

__all__ = ["cell_name", "cell_text", "column_name", "find_files", "read_rows", "reader_version", "would_find"]

_JSON_ENDINGS = "jsonl", "ndjson", "json"
_DELIMITED_ENDINGS = "csv", "tsv", "txt"
_SHEET_ENDINGS = "xlsx", "xlsm", "xls", "ods"
_ARROW_ENDINGS = "arrow", "arrows", "feather", "ipc"
ENDINGS = (*_JSON_ENDINGS, *_DELIMITED_ENDINGS, *_SHEET_ENDINGS, "parquet", *_ARROW_ENDINGS, "eval")
_READERS = Plugins("reader", ENDINGS, "a function", callable)


def find_files(patterns: Iterable[Path]) -> list[Path]:
    found: list[Path] = []
    for pattern in patterns:
        named = [pattern] if pattern.exists() else _matches(pattern)
        if not named:
            raise InputError(f"{pattern}: no such file.")
        found += named
    return list(dict.fromkeys(found))


def _folder_and_glob(pattern: Path) -> tuple[Path, str]:
    folder = next(parent for parent in pattern.absolute().parents if parent.is_dir())
    return folder, re.sub(r"(?<=[^/])\*\*|\*\*(?=[^/])", "*", str(pattern.absolute().relative_to(folder)))


def _matches(pattern: Path) -> list[Path]:
    folder, rest = _folder_and_glob(pattern)
    # Office and macOS leave ~$name and ._name beside a file.
    return sorted(path for path in folder.glob(rest) if not path.name.startswith((".", "~$")))


def would_find(pattern: Path, file: Path) -> bool:
    """Whether `find_files` finds the file under any of its names, or would once it is written."""
    named = [pattern] if pattern.exists() else _matches(pattern)
    if file.exists() and any(path.exists() and path.samefile(file) for path in named):
        return True
    if pattern.exists():
        return False
    folder, rest = _folder_and_glob(pattern)
    return file.resolve() == pattern.resolve() or _fits(
        file.resolve().parts, (*map(glob.escape, folder.resolve().parts), *Path(rest).parts)
    )


def _fits(parts: Sequence[str], globs: Sequence[str]) -> bool:
    if not parts or not globs:
        return not parts and not globs
    if globs[0] == "**":
        return _fits(parts, globs[1:]) or _fits(parts[1:], globs)
    return fnmatchcase(parts[0], globs[0]) and _fits(parts[1:], globs[1:])


def read_rows(
    path: Path,
    expected: Collection[str],
    encoding: str | None = None,
    kind: str | None = None,
    is_row: Callable[[Row], object] = lambda _: False,
) -> Rows:
    """Each row with its line. A header is told from a title by the `expected` column names.

    `is_row` tells a JSON object that holds a list from a mere wrapper around that list.
    """
    ending = kind or _ending(path)
    if ending in _JSON_ENDINGS:
        return json_rows(path, expected, encoding, is_row)
    if ending in _DELIMITED_ENDINGS:
        return delimited_rows(path, expected, encoding)
    if ending in _SHEET_ENDINGS:
        return sheet_rows(path, expected)
    if ending == "parquet":
        return parquet_rows(path)
    if ending in _ARROW_ENDINGS:
        return arrow_rows(path)
    if ending == "eval":
        from voirdire.files.inspect_archive import archive_rows

        return archive_rows(path)
    if plugin := _READERS.find(ending):
        return _plugin_rows(path, plugin)
    raise InputError(
        f"{path}: unknown kind of file. Its name must end in one of {listed(_READERS.names(), 25)}."
    )


def holds_only_text(path: Path) -> bool:
    """Whether a list in such a file is written out in a cell."""
    return _ending(path) in (*_DELIMITED_ENDINGS, *_SHEET_ENDINGS)


def reader_version(path: Path) -> str | None:
    """That of the plugin which reads the file, if one does."""
    plugin = _READERS.find(_ending(path))
    return plugin.version if plugin else None


def _ending(path: Path) -> str:
    """A plugin gets a compressed file as it is, so it goes by the last ending."""
    return ending if (ending := ending_of(path)) in ENDINGS else path.suffix.lower().removeprefix(".")


def _plugin_rows(path: Path, plugin: Plugin) -> Rows:
    number = 0
    try:
        for row in plugin.value(path):
            if not isinstance(row, Mapping) or not all(isinstance(name, str) for name in row):
                raise TypeError("a row must be a dict with column names as its keys")
            number += 1
            yield number, dict(row)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path}, row {number + 1}: {plugin.title} failed: {error!r}.") from None
