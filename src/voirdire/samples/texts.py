"""From cells to a sample's texts."""

import unicodedata
from datetime import date, time, timedelta
from numbers import Number
from types import NoneType
from typing import Any
from uuid import UUID

from voirdire.files.cells import cell_text
from voirdire.files.columns import ANSWERS, setting
from voirdire.samples.paths import paths_within
from voirdire.text.literals import list_in

_HAS_A_TEXT = (str, Number, list, dict, date, time, timedelta, UUID, NoneType)


def _written(field: str, cell: Any) -> str | None:
    """Python's `repr` of an object is never judged."""
    if isinstance(cell, bytes):
        return cell.decode()
    if not isinstance(cell, _HAS_A_TEXT):
        raise ValueError(f"the {field} is an object of the type {type(cell).__name__}. Give its text")
    return cell_text(cell)


def text_of(field: str, cell: Any) -> str | None:
    """Raises ValueError."""
    if field == "context" and isinstance(cell, list):
        cell = "\n\n".join(_written(field, part) or "" for part in cell)
    text = _written(field, cell)
    if text is None or (field not in ANSWERS and not text.strip()):
        return None
    return unicodedata.normalize("NFC", text)


def passages_in(cell: Any) -> Any:
    """The list that a cell of a CSV file or a sheet spells out, or else the cell."""
    if not isinstance(cell, str):
        return cell
    return [] if cell == "[]" else list_in(cell) or cell


def only_text(field: str, path: str, cell: dict[str, Any] | list[Any]) -> str | None:
    """The text of an answer that is a list of one. Raises ValueError for any other list or object."""
    cure = f"To judge it as JSON, set {setting(field, f'to_string({path})')}"
    if isinstance(cell, list) and all(isinstance(item, str) for item in cell):
        if len(cell) <= 1:
            return next(iter(cell), None)
        joined = setting(field, f"join(' ', {path})")
        cure = f"To join its texts, set {joined}. {cure}"
    if paths := paths_within(path, cell):
        cure = f"Its longest texts are at: {', '.join(paths)}. Choose with {setting(field, paths[0])}. {cure}"
    kind = "a list" if isinstance(cell, list) else "an object"
    raise ValueError(f"the {field} is {kind} that no reader knows. {cure}")
