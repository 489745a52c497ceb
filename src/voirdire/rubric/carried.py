"""Criteria that come with the data: texts, HealthBench's items, or the harmless part of our own form."""

import re
from typing import Any

from pydantic import ValidationError

from voirdire import limits
from voirdire.files.rows import column_name
from voirdire.rubric.criterion import Criterion
from voirdire.text.literals import decoded

COLUMN_NAMES = ("criteria", "rubrics")
STORED = "_criteria"
"""The column of the samples in which the first sample of a task holds that task's criteria."""
_CHECKS = {
    "word_count",
    "char_count",
    "sentence_count",
    "list_items",
    "contains",
    "omits",
    "exact",
    "numeric",
    "json",
    "language",
    "address",
    "tool_calls",
}
"""Those that run no code and no pattern, and open no file."""
_SHOWN = {"context", "question", "answer", "reference"}
_SCORE_LEVEL = re.compile(r"score(\d+)_description")


class Carried(Criterion):
    """A criterion from the data. Its texts are never a template."""

    literal = True


def items_in(cell: str) -> list[Any]:
    """The entries of a cell that holds a list, a single entry, or Ragas' levels. Raises ValueError."""
    text = cell.strip()
    if not text.startswith(("[", "{")):
        return [text] if text else []
    try:
        found = decoded(text)
    except ValueError:
        found = None
    if isinstance(found, list):
        return found
    if not isinstance(found, dict):
        raise ValueError("the criteria must be a list, which in a table is written as JSON")
    levels = [
        {"value": n[1], "means": found[key]} for key in found if (n := _SCORE_LEVEL.fullmatch(str(key)))
    ]
    if levels:
        return [{"ask": "Which description fits the answer?", "levels": [x for x in levels if x["means"]]}]
    return [found] if found else []


def is_short_form(item: Any) -> bool:
    """Whether it is a text or HealthBench's {criterion, points, tags}."""
    return isinstance(item, str) or (isinstance(item, dict) and item.get("criterion") is not None)


def carried_criteria(items: list[Any]) -> list[Criterion]:
    """Raises ValueError."""
    if len(items) > limits.CARRIED_CRITERIA:
        raise ValueError(f"more criteria than the limit of {limits.CARRIED_CRITERIA:,}")
    return [carried(item, number) for number, item in enumerate(items, 1)]


def carried(item: Any, number: int) -> Criterion:
    """The entry at this place of its list. Raises ValueError."""
    try:
        entry = _from_short_form(item) if is_short_form(item) else _harmless(item)
        return Carried.model_validate({"id": f"criteria.{number}"} | entry)
    except ValidationError as error:
        found = error.errors()[0]
        problem = ": ".join([*map(str, found["loc"]), found["msg"].removeprefix("Value error, ")])
    except ValueError as error:
        problem = str(error)
    raise ValueError(f"criterion {number}: {problem.rstrip('.')}")


def _from_short_form(item: Any) -> dict[str, Any]:
    """Many such texts are about what an answer leaves out, which cannot be quoted."""
    given = {"criterion": item} if isinstance(item, str) else _filled(item)
    try:
        points = float(given.get("points", given.get("weight", 1)))
    except (TypeError, ValueError):
        raise ValueError("its points must be a number") from None
    entry = {"ask": given["criterion"], "weight": abs(points), "evidence": "never"}
    entry |= {key: given[key] for key in ("id", "tags") if key in given}
    return entry | ({"want": False, "penalty": True} if points < 0 else {})


def _harmless(item: Any) -> dict[str, Any]:
    if not isinstance(item, dict):
        raise ValueError("must be a text, or keys with values")
    entry = _filled(item)
    if "check" in entry and (name := str(entry["check"])) not in _CHECKS:
        raise ValueError(f"data cannot bring the check {name[:80]!r}. Put it in a rubric or a tasks file")
    shown = entry.get("show", [])
    if {column_name(str(name)) for name in (shown if isinstance(shown, list) else [shown])} - _SHOWN:
        raise ValueError(f"in data, `show` takes only {', '.join(sorted(_SHOWN))}")
    return entry


def _filled(item: dict[Any, Any]) -> dict[str, Any]:
    """Parquet gives each entry the keys of all others."""
    return {str(key): value for key, value in item.items() if value is not None}
