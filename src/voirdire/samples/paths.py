"""JMESPath in `columns`, and the paths that lead to a row's texts."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature

from voirdire.files.cells import cell_text
from voirdire.files.columns import step
from voirdire.row import Row
from voirdire.text.literals import list_in

_MOST_PATHS, _MOST_VISITS = 6, 2000


class _Functions(Functions):
    @signature({"types": []})
    def _func_to_string(self, arg: Any) -> str | None:
        """JMESPath's own escapes letters that are not ASCII, and makes a missing answer the word null."""
        return cell_text(arg)


_OPTIONS = jmespath.Options(custom_functions=_Functions())


class ColumnPath:
    def __init__(self, expression: str) -> None:
        """Raises ValueError if the text is no JMESPath."""
        self._parsed = jmespath.compile(expression)
        self.names = set(_names_in(self._parsed.parsed))
        self.is_name = self._parsed.parsed["type"] == "field" and expression in self.names

    def value_in(self, row: Row) -> Any:
        """None where the path leads nowhere. It leads into a list that a CSV cell holds."""
        lists = {n: items for n in self.names if isinstance(row.get(n), str) and (items := list_in(row[n]))}
        try:
            return self._parsed.search(row | lists, _OPTIONS)
        except JMESPathError as error:
            if getattr(error, "current_value", "") is None:  # a function was given a missing value
                return None
            raise ValueError(f"`columns` has {self._parsed.expression!r}, which fails: {error}") from None


def _names_in(node: Any) -> Iterator[str]:
    """The columns that an expression starts from."""
    if not isinstance(node, dict):
        return
    if node["type"] == "field":
        yield node["value"]
    goes_inside = node["type"].endswith(("subexpression", "projection", "index_expression", "pipe"))
    for child in node["children"][: 1 if goes_inside else None]:
        yield from _names_in(child)


def why_no_path(name: str) -> str:
    """A hint for a text that was meant as a path and is none."""
    try:
        ColumnPath(name)
    except ValueError:
        if "." in name or "[" in name:
            return (
                ' Nor is it JMESPath, where a key with a hyphen or a space goes in quotes: meta."model-name".'
            )
    return ""


def text_paths(row: Row) -> list[str]:
    """The paths to the longest texts inside the row's objects and lists."""
    return _longest((step(key), value) for key, value in row.items() if isinstance(value, dict | list))


def paths_within(start: str, value: Any) -> list[str]:
    """The paths to the longest texts inside the value that `start` leads to."""
    return _longest([(start, value)])


def _longest(values: Iterable[tuple[str, Any]]) -> list[str]:
    """Ids and roles can be longer than a short answer, but they have no spaces."""
    texts = sorted(
        islice(_texts(values), _MOST_VISITS), key=lambda found: (" " not in found[0], -len(found[0]))
    )
    return [path for _, path in texts if not path.endswith((".role", ".type"))][:_MOST_PATHS]


def _texts(values: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, str]]:
    waiting = deque(values)
    while waiting:
        path, value = waiting.popleft()
        if isinstance(value, str):
            yield value, path
        elif isinstance(value, dict):
            waiting += ((f"{path}.{step(key)}", item) for key, item in value.items())
        elif isinstance(value, list):
            waiting += ((f"{path}[{at}]", value[at]) for at in (0, -1)[: len(value)])
