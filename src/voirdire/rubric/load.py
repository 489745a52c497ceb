"""Making a project's rubric from its rubric file, its tasks file and its recorded scores."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from voirdire.errors import InputError
from voirdire.files.columns import SOURCES, field_name
from voirdire.files.rows import column_name
from voirdire.files.text import read_text
from voirdire.files.yaml import read_yaml
from voirdire.rubric.criterion import Criterion
from voirdire.rubric.recorded import add_recorded
from voirdire.rubric.rubric import Rubric
from voirdire.rubric.rule import Rule, rules_of
from voirdire.rubric.tasks import Task, read_tasks
from voirdire.rubric.templates import Templates
from voirdire.rubric.written import BUILT_IN, read_written
from voirdire.settings.project import Project


def load_rubric(project: Project) -> Rubric:
    """The criteria that come with the samples are added when those are read."""
    written = read_written(project)
    templates = Templates.load(written.language, project.prompts)
    rubric = Rubric([], templates, requires=[field_name(name) for name in written.requires])
    rubric.files, rubric.has_judges = written.files, bool(project.judges)
    for number, text in enumerate(written.texts):
        rubric.sources[f"extends/rubric-{number}.yaml" if number else "rubric.yaml"] = text
    if path := next(iter(written.files), None):
        rubric.rules += _rules(written.criteria, None, templates, path)
        _add_tasks(rubric, written.tasks.items(), path)
    if project.tasks:
        _add_tasks(rubric, read_tasks(project.tasks, project.encoding), project.tasks)
        if project.tasks.suffix.lower() in (".yaml", ".yml", ".json", ".jsonl"):
            rubric.sources[f"tasks{project.tasks.suffix}"] = read_text(project.tasks, project.encoding)
    add_recorded(rubric, project.judges)
    _check(rubric, project, path or project.tasks or project.origin)
    return rubric


@cache
def unscored_built_ins() -> frozenset[str]:
    """The criteria that built-in rubrics ask without scoring them."""
    entries = (entry for path in BUILT_IN.glob("*.yaml") for entry in read_yaml(path, "utf-8")["criteria"])
    return frozenset(str(entry["id"]) for entry in entries if entry.get("weight") == "0")


def _add_tasks(rubric: Rubric, tasks: Iterable[tuple[str, Task]], path: Path) -> None:
    seen = set()
    for name, task in tasks:
        if name in seen:
            raise InputError(f"{path}: the task {name!r} is there twice.")
        seen.add(name)
        given = {field: text for field in SOURCES if (text := getattr(task, field))}
        rubric.tasks.setdefault(name, {}).update(given)
        if task.columns:
            columns = {column_name(key): value for key, value in task.columns.items()}
            rubric.task_columns.setdefault(name, {}).update(columns)
        rubric.rules += _rules(task.criteria, name, rubric.templates, path)


def _rules(criteria: list[Criterion], task: str | None, templates: Templates, path: Path) -> list[Rule]:
    rules = []
    for criterion in criteria:
        try:
            rules += rules_of(criterion, task, templates)
        except ValueError as problem:
            raise InputError(f"{path}: the criterion {criterion.id!r}: {problem}.") from None
    return rules


def _check(rubric: Rubric, project: Project, path: Path) -> None:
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
