"""Tasks as users write them, in a rubric or in a file of their own."""

import difflib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from voirdire.errors import InputError
from voirdire.files.columns import FIELDS, KNOWN_NAMES, SOURCES, field_name, match_columns
from voirdire.files.models import Json, Strict, Text, validated
from voirdire.files.rows import cell_name, cell_text, read_rows
from voirdire.files.yaml import read_yaml
from voirdire.row import Row
from voirdire.rubric.carried import COLUMN_NAMES, carried, carried_criteria, is_short_form, items_in
from voirdire.rubric.criterion import Criterion

_OWN_KEYS = (*SOURCES, *COLUMN_NAMES)


class Task(Strict):
    """One entry of `tasks`: what its samples share, and its own criteria."""

    question: Text | None = None
    context: Text | None = None
    reference: Annotated[Text | None, BeforeValidator(cell_text)] = None
    criteria: list[Criterion] = Field([])
    columns: Json = Field({})
    """All its other keys."""


def _sorted_out(entry: Any) -> Any:
    """Under the keys of a Task. Raises ValueError."""
    if not isinstance(entry, dict | list):
        return entry
    given = {"criteria": entry} if isinstance(entry, list) else entry
    given = {key: value for key, value in given.items() if value is not None}
    task = {key: given.pop(key) for key in SOURCES if key in given}
    if isinstance(task.get("question"), list):  # the turns of a conversation
        given["question"] = task.pop("question")
    if all(name in given for name in COLUMN_NAMES):
        raise ValueError("has both `criteria` and `rubrics`")
    if "rubrics" in given:
        task["criteria"] = carried_criteria(_listed(given.pop("rubrics")))
    elif "criteria" in given:
        items = enumerate(_listed(given.pop("criteria")), 1)
        task["criteria"] = [carried(item, n) if is_short_form(item) else item for n, item in items]
    for key in given.keys() - {"question"}:
        _refuse_as_column(str(key))
    return task | {"columns": given}


def _listed(criteria: Any) -> list[Any]:
    return criteria if isinstance(criteria, list) else items_in(cell_text(criteria) or "")


@lru_cache(maxsize=4096)
def _refuse_as_column(key: str) -> None:
    meant = field_name(key)
    if close := difflib.get_close_matches(meant, _OWN_KEYS, n=1, cutoff=0.85):
        raise ValueError(f"unknown key {key!r}. Did you mean {close[0]!r}?")
    if meant in ("id", *FIELDS):
        raise ValueError(f"a task cannot give its samples their {meant}. Rename or remove {key!r}")


TaskEntry = Annotated[Task, BeforeValidator(_sorted_out)]


class _Tasks(Strict):
    tasks: dict[Text, TaskEntry] = Field({})


def read_tasks(path: Path, encoding: str | None) -> Iterator[tuple[str, Task]]:
    if path.suffix.lower() in (".yaml", ".yml"):
        data = read_yaml(path, encoding)
    else:
        data = rows = list(read_rows(path, KNOWN_NAMES | set(COLUMN_NAMES), encoding))
        if path.suffix.lower() == ".json" and len(rows) == 1:
            data = rows if {"task", "id", "prompt_id"} & {*map(field_name, rows[0][1])} else rows[0][1]
    data = data["tasks"] if isinstance(data, dict) and list(data) == ["tasks"] else data
    if not isinstance(data, list):
        yield from validated(_Tasks, {"tasks": data}, path).tasks.items()
        return
    for row in data:
        line, row = (
            row if isinstance(row, tuple) else (min(getattr(row, "lines", {}).values(), default=1), row)
        )
        try:
            name, entry = _task_row(row if isinstance(row, dict) else {})
        except ValueError as problem:
            raise InputError(f"{path}, line {line}: {str(problem).rstrip('.')}.") from None
        yield name, validated(Task, entry, path, line)


def _task_row(row: Row) -> tuple[str, Row]:
    """Its name, and the rest under the keys of a Task. HealthBench calls the name `prompt_id`."""
    fields = match_columns(row, {})
    key = fields.get("task") or fields.get("id") or ("prompt_id" if "prompt_id" in row else None)
    if not key or not cell_name(row[key]):
        raise ValueError("needs the name of its task")
    rest = {field_name(header): value for header, value in row.items() if header != key and value != ""}
    return cell_name(row[key]), _sorted_out(rest)
