"""From cells to a sample's texts."""

import json
import unicodedata
from typing import Any

from voirdire.files.cells import cell_text, list_in
from voirdire.files.columns import ANSWERS
from voirdire.samples.paths import paths_within


def text_of(field: str, cell: Any) -> str | None:
    if field == "context" and isinstance(cell, list):
        cell = "\n\n".join(cell_text(part) or "" for part in cell)
    text = cell_text(cell)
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
    cure = f"To judge it as JSON, set {_setting(field, f'to_string({path})')}"
    if isinstance(cell, list) and all(isinstance(item, str) for item in cell):
        if len(cell) <= 1:
            return next(iter(cell), None)
        joined = _setting(field, f"join(' ', {path})")
        cure = f"To join its texts, set {joined}. {cure}"
    if paths := paths_within(path, cell):
        cure = (
            f"Its longest texts are at: {', '.join(paths)}. Choose with {_setting(field, paths[0])}. {cure}"
        )
    kind = "a list" if isinstance(cell, list) else "an object"
    raise ValueError(f"the {field} is {kind} that no reader knows. {cure}")


def _setting(field: str, path: str) -> str:
    return f"`columns: {{{field}: {json.dumps(path, ensure_ascii=False)}}}`"
