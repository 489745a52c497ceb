"""A rubric as users write it, joined with those that it `extends`."""

import json
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from voirdire.errors import InputError, nearest
from voirdire.files.models import Many, Strict, Text, validated
from voirdire.files.text import read_text
from voirdire.files.yaml import Section, read_yaml
from voirdire.rubric.criterion import Criterion
from voirdire.rubric.tasks import Task, TaskEntry
from voirdire.settings.project import Project

BUILT_IN = Path(str(files("voirdire.config"))) / "rubrics"
_MOST_FILES = 50
_WHOLE = {"ask", "facts", "check"}
"""An entry with one of these replaces an inherited criterion. Without, it changes some of its keys."""


class RubricFile(Strict):
    """One rubric, with only its own criteria."""

    extends: Text | None = None
    without: Many[Text] = Field([])
    language: Literal["en", "de"] | None = None
    requires: Many[Text] = Field([])
    criteria: list[Criterion] = Field([])
    tasks: dict[Text, TaskEntry] = Field({})


@dataclass
class Written:
    """What a chain of rubrics comes to."""

    language: str = "en"
    requires: list[str] = field(default_factory=list)
    criteria: list[Criterion] = field(default_factory=list)
    tasks: dict[str, Task] = field(default_factory=dict)
    texts: list[str] = field(default_factory=list)
    """Of each rubric, the project's own first."""
    files: list[Path] = field(default_factory=list)
    """The same for their paths. A rubric that stands in the config has the config's."""
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The criteria as they were written, by id."""


def read_written(project: Project) -> Written:
    rubric, encoding = project.rubric, project.encoding
    if rubric is None:
        return Written()
    if isinstance(rubric, str):
        return _from_file(_find(rubric, project.path), encoding, [])
    text = json.dumps(rubric, indent=1, ensure_ascii=False, default=str)
    return _joined(rubric, text, project.origin, encoding, [])


def _find(name: str, beside: Path) -> Path:
    own = beside.parent / Path(name).expanduser()
    if own.is_file():
        return own
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.yaml"))}
    if name in built_in:
        return built_in[name]
    raise InputError(f"{own}: no such file, and no built-in rubric of that name. {nearest(name, built_in)}")


def _from_file(path: Path, encoding: str | None, heirs: list[Path]) -> Written:
    chain = [*heirs, path.resolve()]
    if chain[-1] in heirs:
        raise InputError(f"{path}: it extends itself: {' > '.join(file.name for file in chain)}.")
    if len(chain) > _MOST_FILES:
        raise InputError(f"{path}: more than {_MOST_FILES} rubrics extend each other.")
    return _joined(read_yaml(path, encoding), read_text(path, encoding), path, encoding, chain)


def _joined(data: Any, text: str, path: Path, encoding: str | None, chain: list[Path]) -> Written:
    extends = data.get("extends") if isinstance(data, dict) else None
    base = Written()
    if isinstance(extends, str):
        base = _from_file(_find(extends.strip(), path), encoding, chain)
        if isinstance(data.get("criteria"), list):
            data = _changed(data, {"criteria": [_completed(entry, base, path) for entry in data["criteria"]]})
    own = validated(RubricFile, data, path)
    inherited = {criterion.id.casefold(): criterion for criterion in base.criteria}
    for name in own.without:
        if not inherited.pop(name.casefold(), None):
            hint = nearest(name, inherited)
            raise InputError(f"{path}: `without` names {name!r}, which it does not inherit. {hint}")
    # A changed criterion keeps its place. An id that is repeated stays so, and is refused later.
    replaced, added = set(), []
    for criterion in own.criteria:
        if (key := criterion.id.casefold()) in inherited and key not in replaced:
            inherited[key] = criterion
            replaced.add(key)
        else:
            added.append(criterion)
    entries = {
        c.id.casefold(): entry for c, entry in zip(own.criteria, data.get("criteria") or (), strict=True)
    }
    return Written(
        own.language or base.language,
        own.requires if "requires" in own.model_fields_set else base.requires,
        [*inherited.values(), *added],
        base.tasks | own.tasks,
        [text, *base.texts],
        [path, *base.files],
        {key: entry for key, entry in base.entries.items() if key in inherited} | entries,
    )


def _completed(entry: Any, base: Written, path: Path) -> Any:
    if not isinstance(entry, dict) or _WHOLE & entry.keys():
        return entry
    name = str(entry.get("id", "")).strip()
    if name and name.casefold() not in base.entries:
        problem = f"the criterion {name!r} is not inherited, and has no `ask`, `facts` or `check` of its own"
        raise InputError(f"{path}: {problem}. {nearest(name, base.entries)}")
    return _changed(entry, base.entries.get(name.casefold(), {}) | entry)


def _changed(data: dict[str, Any], keys: dict[str, Any]) -> Section:
    """A copy, in which errors still find their lines."""
    copy = Section()
    copy.update(data | keys)
    copy.lines = getattr(data, "lines", {})
    return copy
