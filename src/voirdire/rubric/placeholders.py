"""`{{ column }}` in a criterion's texts. Other braces are plain text, and so is a raw block."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from voirdire.checks.base import Check
from voirdire.checks.matches import Contains, Exact, Regex
from voirdire.files.columns import field_name
from voirdire.files.rows import cell_text, column_name
from voirdire.text.literals import list_in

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


def check_texts(check: Check) -> list[str]:
    """The options that the answer is compared with. Code and schemas have braces of their own."""
    if isinstance(check, Regex):
        return [check.pattern]
    return check.text if isinstance(check, Contains) else check.expected if isinstance(check, Exact) else []


def filled_check(check: Check, values: Mapping[str, str]) -> Check:
    """A value stands for itself in a pattern. A column that holds a list gives each of its items."""
    if isinstance(check, Regex):
        escaped = {name: f"(?:{re.escape(value)})" for name, value in values.items()}
        return check.model_copy(update={"pattern": fill(check.pattern, escaped)})
    if isinstance(check, Contains):
        texts = [x for text in check.text for x in _items(text, values) or [fill(text, values)]]
        return check.model_copy(update={"text": texts})
    if isinstance(check, Exact):
        texts = [x for text in check.expected for x in (fill(text, values), *_items(text, values, str))]
        return check.model_copy(update={"expected": texts})
    return check


def _items(text: str, values: Mapping[str, str], kind: type = object) -> list[str]:
    listed = list_in(fill(text, values)) if text.startswith("{{") else []
    return [own for item in listed if isinstance(item, kind) and (own := cell_text(item))]
