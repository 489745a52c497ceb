"""Variants: the project with another rubric, other judges or other prompts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from voirdire.errors import InputError
from voirdire.files.models import Location, Strict, Text, validated
from voirdire.files.yaml import read_yaml
from voirdire.rubric.load import load_rubric
from voirdire.rubric.rubric import Rubric
from voirdire.settings.locality import refuse_outside_judges
from voirdire.settings.project import Project, RubricSetting, project_from
from voirdire.settings.providers import AnyJudge
from voirdire.store.tuning import CURRENT


class VariantFile(Strict):
    """The keys of `voirdire.yaml` that a variant can change."""

    rubric: RubricSetting = None
    tasks: Location | None = None
    prompts: Location | None = None
    judges: dict[Text, AnyJudge] = {}


@dataclass(frozen=True)
class Variant:
    """One way to judge the project's answers."""

    name: str
    project: Project
    rubric: Rubric

    @property
    def judges(self) -> list[str]:
        return list(self.project.judges)

    @property
    def voters(self) -> list[str]:
        return [name for name, judge in self.project.judges.items() if judge.panel]


def load_variants(project: Project, paths: Sequence[Path], only: Sequence[str]) -> list[Variant]:
    """The current one comes first. Its judges are those in `only`, or all that a run asks."""
    names = only or [name for name, judge in project.judges.items() if judge.sample]
    current = project.model_copy(update={"judges": {name: project.judge(name) for name in names}})
    found = {CURRENT: Variant(CURRENT, current, load_rubric(current))}
    for path in paths:
        if path.stem in found:
            raise InputError(
                f"{path}: a variant is named by its file, and {path.stem!r} is taken. Rename it."
            )
        changed = current.model_copy(update=_changes(project, path.absolute()))
        if project.local_only:
            refuse_outside_judges(changed.judges, project.allow_hosts)
        found[path.stem] = Variant(path.stem, changed, load_rubric(changed))
    return list(found.values())


def _changes(project: Project, path: Path) -> dict[str, Any]:
    data = read_yaml(path, project.encoding)
    if not isinstance(data, dict) or _is_rubric(data):
        return {"rubric": str(path)}
    if "criteria" in data:
        raise InputError(f"{path}: put the criteria into a file of their own, and name that with `rubric`.")
    written: Project | VariantFile
    if "samples" in data:
        written = project_from(data, path)
        written = written.model_copy(update={"judges": {n: j for n, j in written.judges.items() if j.sample}})
    else:
        _complete_judges(project, data.get("judges"))
        written = validated(VariantFile, data, path)
    changes = {key: value for key in VariantFile.model_fields if (value := getattr(written, key))}
    if isinstance(rubric := written.rubric, dict) and "extends" in rubric:
        changes["rubric"] = rubric | {"extends": _beside(path, str(rubric["extends"]))}
    elif isinstance(rubric, str):
        changes["rubric"] = _beside(path, rubric)
    for name, judge in written.judges.items():
        if name in ("panel", "check", "gold"):
            raise InputError(f"{path}: judges: the name {name!r} is reserved.")
        if name in project.judges and judge.weights and judge.weights != project.judges[name].weights:
            raise InputError(f"{path}: weights are pinned by the judge's name, so give {name!r} a new one.")
        texts = {key: getattr(judge, key, None) for key in ("prompt", "system")}
        files = {key: _beside(path, text) for key, text in texts.items() if text}
        changes["judges"][name] = judge.model_copy(update=files)
    return changes


def _is_rubric(data: dict[str, Any]) -> bool:
    """A rubric has the key `tasks` too. It holds the tasks themselves, where a config names their file."""
    names_tasks = isinstance(data.get("tasks"), str)
    return not names_tasks and data.keys().isdisjoint(["samples", "rubric", "prompts", "judges"])


def _beside(path: Path, text: str) -> str:
    """The path of the file of that name beside the variant. If there is none, the text as it is."""
    return str(file) if os.path.isfile(file := path.parent / text) else text  # noqa: PTH113


def _complete_judges(project: Project, entries: object) -> None:
    """An entry without a provider changes some keys of the project's judge of that name."""
    if isinstance(entries, dict):
        for name, entry in entries.items():
            if name in project.judges and isinstance(entry or {}, dict) and "provider" not in (entry or {}):
                judge = project.judges[name]
                own = judge.model_dump(exclude_unset=True, by_alias=True) | judge.secret_settings()
                entries[name] = own | (entry or {})
