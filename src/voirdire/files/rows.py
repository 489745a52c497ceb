"""The rows of a JSON Lines, JSON, CSV, TSV, Parquet or spreadsheet file, or of one that a plugin reads."""

import csv
import glob
import json
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from voirdire import limits
from voirdire.entry_points import Plugin, Plugins
from voirdire.errors import InputError, listed
from voirdire.files.text import open_text, refuse_over
from voirdire.row import Row

Rows = Iterator[tuple[int, Row]]
Cells = tuple[int, Sequence[Any]]

_HEAD_ROWS, _HEAD_CHARACTERS = 30, 1 << 17
_BETWEEN = re.compile(r"[\s,]*")
_JSON_ENDINGS = "jsonl", "ndjson", "json"
_DELIMITED_ENDINGS = "csv", "tsv", "txt"
_SHEET_ENDINGS = "xlsx", "xlsm", "xls", "ods"
_READERS = Plugins(
    "reader", (*_JSON_ENDINGS, *_DELIMITED_ENDINGS, *_SHEET_ENDINGS, "parquet"), "a function", callable
)


@lru_cache(maxsize=8192)
def column_name(header: str) -> str:
    """`Model Answer `, `modelAnswer` and `model-answer` are all `model_answer`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header))
    return re.sub(r"[\W_]+", "_", words).strip("_").lower() or header.strip()


def cell_text(value: Any) -> str | None:
    """A cell as the text that its author would recognise."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value != value else str(value)


def cell_name(value: Any) -> str:
    """A cell that identifies something, without what one cannot see."""
    return unicodedata.normalize("NFC", (cell_text(value) or "").strip())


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
    path: Path, expected: Collection[str], encoding: str | None = None, kind: str | None = None
) -> Rows:
    """Each row with its line. A header is told from a title by the `expected` column names."""
    ending = kind or _ending(path)
    if ending in _JSON_ENDINGS:
        return _json_rows(path, expected, encoding)
    if ending in _DELIMITED_ENDINGS:
        return _delimited_rows(path, expected, encoding)
    if ending in _SHEET_ENDINGS:
        return _sheet_rows(path, expected)
    if ending == "parquet":
        return _parquet_rows(path)
    if plugin := _READERS.find(ending):
        return _plugin_rows(path, plugin)
    raise InputError(
        f"{path}: unknown kind of file. Its name must end in one of {listed(_READERS.names(), 25)}."
    )


def reader_version(path: Path) -> str | None:
    """That of the plugin which reads the file, if one does."""
    plugin = _READERS.find(_ending(path))
    return plugin.version if plugin else None


def _ending(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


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


def _lines(path: Path, text: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(limits.ROW_CHARACTERS + 1), ""), 1):
        if len(line) > limits.ROW_CHARACTERS:
            most = f"{limits.ROW_CHARACTERS:,} characters"
            raise InputError(f"{path}, line {number}: longer than the limit of {most}.")
        yield line


def _json_rows(path: Path, expected: Collection[str], encoding: str | None) -> Rows:
    try:
        values = _json_values(path, encoding)
        head = list(islice(values, 2))
        whole_file = len(head) == 1 and path.suffix.lower() == ".json"
        for line, value in chain(head, values):
            if not isinstance(value, dict):
                raise InputError(f"{path}, line {line}: expected an object with named fields.")
            if _too_deep(value, limits.NESTING):
                raise RecursionError
            rows = (whole_file and _by_column(value, expected)) or _unwrapped(value, expected)
            yield from ((line, row) for row in rows if row)
    except RecursionError:
        raise InputError(f"{path}: nested deeper than the limit of {limits.NESTING}.") from None


def _json_values(path: Path, encoding: str | None) -> Iterator[tuple[int, Any]]:
    with open_text(path, encoding) as text:
        start = text.read(1 << 16).lstrip()
        text.seek(0)
        first, newline, _ = start.partition("\n")
        one_a_line = first.rstrip().endswith("}") if newline else path.suffix.lower() != ".json"
        if start.startswith("{") and one_a_line:
            for number, line in enumerate(_lines(path, text), 1):
                yield from _decoded(path, line, number)
            return
        refuse_over(path, path.stat().st_size, limits.WHOLE_FILE_BYTES)
        whole = text.read().rstrip()
    if start.startswith("[") and whole.endswith("]"):
        whole = whole[:-1].replace("[", " ", 1)
    yield from _decoded(path, whole, 1)


def _object(pairs: list[tuple[str, Any]]) -> Row:
    if len(row := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {_repeated(key for key, _ in pairs)!r} is there twice")
    return row


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


_JSON = json.JSONDecoder(object_pairs_hook=_object, parse_constant=lambda _: None, strict=False)


def _decoded(path: Path, text: str, first_line: int) -> Iterator[tuple[int, Any]]:
    line, counted, at = first_line, 0, 0
    while (gap := _BETWEEN.match(text, at)) and (at := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, at = _JSON.raw_decode(text, at)
        except ValueError as error:
            where = min(getattr(error, "pos", at), len(text) - 1)
            line, problem = first_line + text.count("\n", 0, where), getattr(error, "msg", error)
            raise InputError(f"{path}, line {line}: not valid JSON ({problem}).") from None
        yield line, value


def _too_deep(value: Any, levels: int) -> bool:
    items = value.values() if isinstance(value, dict) else value
    nested = (item for item in items if isinstance(item, dict | list))
    return any(levels == 1 or _too_deep(item, levels - 1) for item in nested)


def _by_column(value: Row, expected: Collection[str]) -> list[Row]:
    """The rows of a table that was saved column by column, as pandas does unless told otherwise."""
    columns = [dict(enumerate(v)) if isinstance(v, list) else v for v in value.values()]
    alike = all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns)
    if not alike or not any(column_name(key) in expected for key in value):
        return []
    if not all(str(index).isdigit() for index in columns[0]) and len(columns) == 1:
        return []
    return [dict(zip(value, (column[index] for column in columns), strict=True)) for index in columns[0]]


def _unwrapped(value: Row, expected: Collection[str]) -> list[Row]:
    """`{"samples": [...]}` stands for its list."""
    if any(column_name(key) in expected for key in value):
        return [value]
    lists = [v for v in value.values() if isinstance(v, list) and v]
    tables = [rows for rows in lists if all(isinstance(row, dict) for row in rows)]
    return tables[0] if len(tables) == 1 else [value]


def _delimited_rows(path: Path, expected: Collection[str], encoding: str | None) -> Rows:
    csv.field_size_limit(limits.ROW_CHARACTERS)
    with open_text(path, encoding) as text:
        lines = _lines(path, text)
        head = list(islice(lines, _HEAD_ROWS))
        starts = [line[:_HEAD_CHARACTERS] for line in head]
        splits = {
            mark: list(enumerate(csv.reader(starts, delimiter=mark, skipinitialspace=True)))
            for mark in ("\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|")
        }
        mark = max(splits, key=lambda mark: _header(splits[mark], expected)[0])
        quoted = mark != "\t" or _quotes_cells(chain(head, lines))
        text.seek(0)
        yield from _under_header(path, _records(path, _lines(path, text), mark, quoted), expected)


def _quotes_cells(lines: Iterable[str]) -> bool:
    """Spreadsheets quote the cells of a TSV file. To most other programs, a quotation mark is text."""
    try:
        deque(csv.reader(lines, delimiter="\t", skipinitialspace=True, strict=True), maxlen=0)
    except csv.Error:
        return False
    return True


def _records(path: Path, lines: Iterable[str], mark: str, quoted: bool) -> Iterator[Cells]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=mark, quoting=quoting, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cure = 'A cell that starts with " must end with one, and double those inside.'
        raise InputError(f"{path}, line {line}: broken row ({error}). {cure}") from None


def _sheet_rows(path: Path, expected: Collection[str]) -> Rows:
    from voirdire.files.workbook import read_sheets

    sheets = {name: list(enumerate(rows, 1)) for name, rows in read_sheets(path).items()}
    fit = {name: _header(rows[:_HEAD_ROWS], expected)[0][0] for name, rows in sheets.items()}
    best = [name for name in sheets if fit[name] == max(fit.values())]
    if len(best) > 1 and fit[best[0]]:
        raise InputError(f"{path}: the sheets {best} all hold such a table. Save each on its own.")
    for line, row in _under_header(path, iter(sheets[best[0]] if best else []), expected):
        yield line, {k: int(v) if type(v) is float and v.is_integer() else v for k, v in row.items()}


def _parquet_rows(path: Path) -> Rows:
    import polars as pl

    try:
        batches = pl.scan_parquet(path, glob=False).collect_batches(chunk_size=2048)
        yield from enumerate((row for b in batches for row in b.iter_rows(named=True)), 1)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}).") from None


def _header(head: Sequence[Cells], expected: Collection[str]) -> tuple[tuple[int, int], int]:
    """How well the likeliest header row fits, and where it is."""
    names = [[column_name(cell_name(cell)[:200]) for cell in cells[: limits.COLUMNS]] for _, cells in head]
    known = [len(set(row).intersection(expected)) for row in names]
    filled = [sum(map(bool, row)) for row in names]
    if not names:
        return (0, 0), 0
    at = known.index(max(known)) if any(known) else filled.index(max(filled))
    return (known[at], filled[at] if known[at] else sum(n == filled[at] > 1 for n in filled)), at


def _under_header(path: Path, records: Iterator[Cells], expected: Collection[str]) -> Rows:
    head = list(islice(records, _HEAD_ROWS))
    if not head:
        return
    at = _header(head, expected)[1]
    header_line, names = head[at][0], [cell_name(cell) for cell in head[at][1]]
    if len(names) > limits.COLUMNS:
        raise InputError(f"{path}: more columns than the limit of {limits.COLUMNS:,}.")
    if twice := _repeated(filter(None, names)):
        raise InputError(f"{path}, line {header_line}: the column {twice!r} is there twice.")
    width = max((n for n, name in enumerate(names, 1) if name), default=0)
    for line, cells in chain(head[at + 1 :], records):
        if not any(str(cell).strip() for cell in cells) or list(cells) == list(head[at][1]):
            continue
        if len(cells) < width or any(str(cell).strip() for cell in cells[width:]):
            problem = f"{len(cells)} cells under a header of {width}"
            cure = "Put cells that hold the separator or a line break in quotes."
            raise InputError(f"{path}, line {line}: {problem}. {cure}")
        yield line, {name: cell for name, cell in zip(names, cells, strict=False) if name}
