"""Reading a rubric and a tasks file."""

import json
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from voirdire.errors import InputError, nearest
from voirdire.files.columns import KNOWN_NAMES, field_name, match_columns
from voirdire.files.models import Many, Strict, Text, validated
from voirdire.files.rows import cell_name, cell_text, read_rows
from voirdire.files.text import read_text
from voirdire.files.yaml import read_yaml
from voirdire.row import Row
from voirdire.rubric.criterion import Criterion
from voirdire.rubric.rubric import Rubric
from voirdire.rubric.rule import Rule, rules_of
from voirdire.rubric.templates import Templates
from voirdire.settings.project import Project

_BUILT_IN = Path(str(files("voirdire.config"))) / "rubrics"
_GIVEN = ("question", "context", "reference")


class Task(Strict):
    """One entry of `tasks`: what its samples share, and its own criteria."""

    question: Text | None = None
    context: Text | None = None
    reference: Annotated[Text | None, BeforeValidator(cell_text)] = None
    criteria: list[Criterion] = Field([])


class RubricFile(Strict):
    """A rubric as users write it."""

    language: Literal["en", "de"] = "en"
    requires: Many[Text] = Field([])
    criteria: list[Criterion] = Field([])
    tasks: dict[
        Text, Annotated[Task, BeforeValidator(lambda v: {"criteria": v} if isinstance(v, list) else v)]
    ] = Field({})


def load_rubric(project: Project) -> Rubric:
    path = _rubric_path(project)
    written = validated(RubricFile, read_yaml(path, project.encoding), path) if path else RubricFile()
    templates = Templates.load(written.language, project.prompts)
    rubric = Rubric([], templates, requires=[field_name(name) for name in written.requires])
    if path:
        rubric.sources["rubric.yaml"] = read_text(path, project.encoding)
        rubric.rules += _rules(written.criteria, None, templates, path)
        _add_tasks(rubric, iter(written.tasks.items()), path)
    if project.tasks:
        _add_tasks(rubric, _read_tasks(project.tasks, project.encoding), project.tasks)
        if project.tasks.suffix.lower() in (".yaml", ".yml", ".json", ".jsonl"):
            rubric.sources[f"tasks{project.tasks.suffix}"] = read_text(project.tasks, project.encoding)
    _check(rubric, project, path or project.tasks)
    return rubric


def unscored_built_ins() -> set[str]:
    """The criteria that built-in rubrics ask without scoring them."""
    rubrics = (validated(RubricFile, read_yaml(path, "utf-8"), path) for path in _BUILT_IN.glob("*.yaml"))
    return {criterion.id for rubric in rubrics for criterion in rubric.criteria if not criterion.weight}


def _rubric_path(project: Project) -> Path | None:
    if not project.rubric:
        return None
    built_in = {path.stem: path for path in _BUILT_IN.glob("*.yaml")}
    own = project.path.parent / Path(project.rubric).expanduser()
    if own.is_file():
        return own
    if project.rubric not in built_in:
        hint = nearest(project.rubric, built_in)
        raise InputError(f"{own}: no such file, and no built-in rubric of that name. {hint}")
    return built_in[project.rubric]


def _read_tasks(path: Path, encoding: str | None) -> Iterator[tuple[str, Task]]:
    if path.suffix.lower() in (".yaml", ".yml"):
        data = read_yaml(path, encoding)
    else:
        data = rows = list(read_rows(path, KNOWN_NAMES | {"criteria"}, encoding))
        if (
            path.suffix.lower() == ".json"
            and len(rows) == 1
            and not {"task", "id"} & {*map(field_name, rows[0][1])}
        ):
            data = rows[0][1]
    data = data["tasks"] if isinstance(data, dict) and list(data) == ["tasks"] else data
    if not isinstance(data, list):
        yield from validated(RubricFile, {"tasks": data}, path).tasks.items()
        return
    for row in data:
        line, row = (
            row if isinstance(row, tuple) else (min(getattr(row, "lines", {}).values(), default=1), row)
        )
        try:
            name, entry = _task_row(row if isinstance(row, dict) else {})
        except ValueError as problem:
            raise InputError(f"{path}, line {line}: {problem}.") from None
        yield name, validated(Task, entry, path, line)


def _task_row(row: Row) -> tuple[str, Row]:
    """Its name, and the rest under the keys of a Task."""
    fields = match_columns(row, {})
    key = fields.get("task") or fields.get("id")
    if not key or not cell_name(row[key]):
        raise ValueError("needs the name of its task")
    entry = {field_name(header): value for header, value in row.items() if header != key and value != ""}
    if isinstance(entry.get("criteria"), str):
        try:
            entry["criteria"] = json.loads(entry["criteria"])
        except (ValueError, RecursionError):
            raise ValueError("the criteria must be a list, which in a table is written as JSON") from None
    return cell_name(row[key]), entry


def _add_tasks(rubric: Rubric, tasks: Iterator[tuple[str, Task]], path: Path) -> None:
    seen = set()
    for name, task in tasks:
        if name in seen:
            raise InputError(f"{path}: the task {name!r} is there twice.")
        seen.add(name)
        given = {field: text for field in _GIVEN if (text := getattr(task, field))}
        rubric.tasks.setdefault(name, {}).update(given)
        rubric.rules += _rules(task.criteria, name, rubric.templates, path)


def _rules(criteria: list[Criterion], task: str | None, templates: Templates, path: Path) -> list[Rule]:
    rules = []
    for criterion in criteria:
        try:
            rules += rules_of(criterion, task, templates)
        except ValueError as problem:
            raise InputError(f"{path}: the criterion {criterion.id!r}: {problem}.") from None
    return rules


def _check(rubric: Rubric, project: Project, path: Path | None) -> None:
    if not rubric.rules:
        raise InputError(f"{path}: has no criteria.")
    seen: set[tuple[str | None, str]] = set()
    for rule in rubric.rules:
        # Ratings files name criteria in any case.
        if not seen.isdisjoint([(rule.task, rule.criterion.casefold()), (None, rule.criterion.casefold())]):
            where = f" for the task {rule.task!r}" if rule.task else ""
            raise InputError(f"{path}: the criterion id {rule.criterion!r} is repeated{where}.")
        seen.add((rule.task, rule.criterion.casefold()))
        if rule.check:
            rule.check.prepare(project.path.parent)
        elif not project.judges:
            raise InputError(f"{path}: {rule.id!r} needs a judge, but the config has none.")
