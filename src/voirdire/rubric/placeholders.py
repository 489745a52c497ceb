"""`{{ column }}` in a criterion's texts. Other braces are plain text, and so is a raw block."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from voirdire.files.rows import cell_text, column_name
from voirdire.samples.columns import field_name

AS_TEXT = "To mean the braces themselves, put them between {% raw %} and {% endraw %}"
_MARK = re.compile(
    r"""\{%\s*raw\s*%\}(?P<raw>.*?)\{%\s*endraw\s*%\}
    | \{\{-?\s*(?P<name>[\d_]*[^\W\d_][\w .-]*?)\s*-?\}\}""",
    re.VERBOSE | re.DOTALL,
)
_EXPRESSION = re.compile(r"\{\{-?\s*[^\W\d][\w .]*[|\[(~+*/=][^{}]*\}\}")
_STATEMENT = re.compile(r"\{%.*?%\}", re.DOTALL)


def columns_in(text: str) -> set[str]:
    """Raises ValueError for what would need a template engine, since it would be sent as it stands."""
    names = {column_name(mark["name"]) for mark in _MARK.finditer(text) if mark["name"]}
    rest = _MARK.sub("", text)
    if found := _EXPRESSION.search(rest) or (names and _STATEMENT.search(rest)):
        raise ValueError(f"{found[0]} cannot be filled in, only a column's plain name. {AS_TEXT}")
    return names


def value_of(sample: Mapping[str, Any], name: str) -> str | None:
    """A column of that very name goes before the field that the name stands for."""
    return cell_text(sample[name] if name in sample else sample.get(field_name(name)))


def values_of(sample: Mapping[str, Any], names: Iterable[str]) -> dict[str, str]:
    return {name: value for name in names if (value := value_of(sample, name)) is not None}


def fill(text: str, values: Mapping[str, str]) -> str:
    """In one pass, so that no value is read as a placeholder. One without a value stays."""

    def replacement(mark: re.Match[str]) -> str:
        return values.get(column_name(mark["name"]), mark[0]) if mark["name"] else mark["raw"]

    return _MARK.sub(replacement, text)
