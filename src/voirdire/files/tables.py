"""The rows under the header of a CSV file, a TSV file or a spreadsheet."""

import csv
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from voirdire import limits
from voirdire.errors import InputError
from voirdire.files.cells import cell_name, column_name, repeated
from voirdire.files.compressed import ending_of
from voirdire.files.text import lines_of, open_text
from voirdire.row import Rows

Cells = tuple[int, Sequence[Any]]

_HEAD_ROWS, _HEAD_CHARACTERS = 30, 1 << 17


def delimited_rows(path: Path, expected: Collection[str], encoding: str | None) -> Rows:
    csv.field_size_limit(limits.ROW_CHARACTERS)
    with open_text(path, encoding) as text:
        lines = lines_of(path, text)
        head = list(islice(lines, _HEAD_ROWS))
        starts = [line[:_HEAD_CHARACTERS] for line in head]
        splits = {
            mark: list(enumerate(csv.reader(starts, delimiter=mark, skipinitialspace=True)))
            for mark in ("\t,;|" if ending_of(path) == "tsv" else ",;\t|")
        }
        mark = max(splits, key=lambda mark: _header(splits[mark], expected)[0])
        quoted = mark != "\t" or _quotes_cells(chain(head, lines))
        text.seek(0)
        yield from _under_header(path, _records(path, lines_of(path, text), mark, quoted), expected)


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


def sheet_rows(path: Path, expected: Collection[str]) -> Rows:
    from voirdire.files.workbook import read_sheets

    sheets = {name: list(enumerate(rows, 1)) for name, rows in read_sheets(path).items()}
    fit = {name: _header(rows[:_HEAD_ROWS], expected)[0][0] for name, rows in sheets.items()}
    best = [name for name in sheets if fit[name] == max(fit.values())]
    if len(best) > 1 and fit[best[0]]:
        raise InputError(f"{path}: the sheets {best} all hold such a table. Save each on its own.")
    for line, row in _under_header(path, iter(sheets[best[0]] if best else []), expected):
        yield line, {k: int(v) if type(v) is float and v.is_integer() else v for k, v in row.items()}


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
    if twice := repeated(filter(None, names)):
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
