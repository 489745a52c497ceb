"""The rows of a JSON or JSON Lines file."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from voirdire import limits
from voirdire.errors import InputError
from voirdire.files.cells import column_name, repeated
from voirdire.files.compressed import ending_of
from voirdire.files.text import lines_of, open_text, refuse_over
from voirdire.row import Row, Rows

_BETWEEN = re.compile(r"[\s,]*")
_LONGEST_TOKEN = 32


def json_rows(
    path: Path, expected: Collection[str], encoding: str | None, is_row: Callable[[Row], object]
) -> Rows:
    """An object for which `is_row` holds is never taken for a wrapper around rows."""
    try:
        values = _json_values(path, encoding)
        head = list(islice(values, 2))
        whole_file = len(head) == 1 and ending_of(path) == "json"
        for line, value in chain(head, values):
            if not isinstance(value, dict):
                raise InputError(f"{path}, line {line}: expected an object with named fields.")
            if _too_deep(value, limits.NESTING):
                raise RecursionError
            rows = _by_column(value, expected) if whole_file else []
            rows = rows or _unwrapped(value, expected, keep_outer=len(head) > 1)
            if rows != [value] and is_row(value):
                rows = [value]
            yield from ((line, row) for row in rows if row)
    except RecursionError:
        raise InputError(f"{path}: nested deeper than the limit of {limits.NESTING}.") from None


def _json_values(path: Path, encoding: str | None) -> Iterator[tuple[int, Any]]:
    with open_text(path, encoding) as text:
        lines = iter(lambda: text.readline(limits.ROW_CHARACTERS), "")
        first = next(filter(str.strip, lines), "").lstrip()
        text.seek(0)
        one_a_line = first.rstrip().endswith("}") if first.endswith("\n") else ending_of(path) != "json"
        if first.startswith("{") and one_a_line:
            for number, line in enumerate(lines_of(path, text), 1):
                yield from decoded(path, line, number)
            return
        yield from _streamed(path, text, in_array=first.startswith("["))


def _streamed(path: Path, text: TextIO, in_array: bool) -> Iterator[tuple[int, Any]]:
    """The items of an array, or values that follow each other, with one at a time in memory."""
    held, at, counted, line, opened = "", 0, 0, 1, not in_array
    while True:
        at = _after_gap(held, at)
        line, counted = line + held.count("\n", counted, at), at
        if held[at : at + 1] == ("]" if opened else "[") and (in_array or not opened):
            at, in_array, opened = at + 1, not opened, True
            continue
        try:
            value, at = _JSON.raw_decode(held, at)
        except ValueError as error:
            if _may_be_cut(error, held) and (more := text.read(max(limits.MB, len(held) - at))):
                refuse_over(path, len(held) - at, limits.WHOLE_FILE_BYTES)
                held, at, counted = held[at:] + more, 0, 0
                continue
            if at == len(held) and not in_array:
                return
            raise _not_json(path, error, held[at:], line, at) from None
        yield line, value


def _may_be_cut(error: ValueError, text: str) -> bool:
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.msg.startswith("Unterminated") or error.pos > len(text) - _LONGEST_TOKEN


def _after_gap(text: str, at: int) -> int:
    return gap.end() if (gap := _BETWEEN.match(text, at)) else at


def _not_json(path: Path, error: ValueError, value: str, line: int, at: int) -> InputError:
    """`value` is the text from `at` on, which is in that `line`."""
    line += value.count("\n", 0, max(0, min(getattr(error, "pos", at) - at, len(value.rstrip()) - 1)))
    return InputError(f"{path}, line {line}: not valid JSON ({getattr(error, 'msg', error)}).")


def _object(pairs: list[tuple[str, Any]]) -> Row:
    if len(row := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {repeated(key for key, _ in pairs)!r} is there twice")
    return row


_JSON = json.JSONDecoder(object_pairs_hook=_object, parse_constant=lambda _: None, strict=False)


def decoded(path: Path, text: str, first_line: int) -> Iterator[tuple[int, Any]]:
    line, counted, at = first_line, 0, 0
    while (at := _after_gap(text, at)) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, at = _JSON.raw_decode(text, at)
        except ValueError as error:
            raise _not_json(path, error, text[at:], line, at) from None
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


def _unwrapped(value: Row, expected: Collection[str], keep_outer: bool) -> list[Row]:
    """`{"samples": [...]}` stands for its list. With `keep_outer`, each row has the wrapper's fields too."""
    if any(column_name(key) in expected for key in value):
        return [value]
    lists = {key: v for key, v in value.items() if isinstance(v, list) and v}
    tables = [key for key, rows in lists.items() if all(isinstance(row, dict) for row in rows)]
    if len(tables) != 1:
        return [value]
    outer = {key: v for key, v in value.items() if keep_outer and key != tables[0]}
    return [outer | row for row in lists[tables[0]] if row]
