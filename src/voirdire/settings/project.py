"""`voirdire.yaml`."""

import fnmatch
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from voirdire.errors import InputError, nearest
from voirdire.files.columns import OF_A_RUN, SETTABLE
from voirdire.files.encoding import known_encoding
from voirdire.files.models import Location, Many, Number, Strict, Text, validated
from voirdire.files.yaml import read_yaml
from voirdire.settings.gates import HUMAN, Cascade, Gate
from voirdire.settings.judge import Judge, Weights
from voirdire.settings.locality import refuse_outside_judges
from voirdire.settings.providers import AnyJudge
from voirdire.settings.samples import Sources, files_of
from voirdire.settings.service import Runner, Schedule
from voirdire.store.output import Output

CONFIG_NAME = "voirdire.yaml"
_NO_FILE = Path("(the given settings)")


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: value if isinstance(value, dict) else {key: value})


def _rubric(given: Any) -> Any:
    """A name, a file, or the rubric itself. A list is short for its criteria."""
    if isinstance(given, list | tuple):
        return {"criteria": list(given)}
    return str(given) if isinstance(given, Path) else given


RubricSetting = Annotated[Text | dict[str, Any] | None, BeforeValidator(_rubric)]


class GoldFile(Strict):
    path: Location
    rater: Many[Text] = []
    sampling: Literal["uniform", "unknown"] = "unknown"
    labelled_by: Literal["human", "model"] = "human"


class Project(Strict):
    samples: Sources
    encoding: Annotated[Text, AfterValidator(known_encoding)] | None = None
    rubric: RubricSetting = None
    tasks: Location | None = None
    prompts: Location | None = None
    judges: dict[Text, AnyJudge] = {}
    columns: dict[str, Text | None] = {}
    gold: Annotated[GoldFile, _short_for("path")] | None = None
    reference: Text | None = None
    families: dict[str, Text] = {}
    weights: dict[str, Weights] = {}
    output: Location = Field(Path("results"), validate_default=True)
    local_only: bool = False
    allow_hosts: Many[Text] = []
    retries: int = Field(4, ge=0, le=100)
    min_coverage: Number = Field(0.98, ge=0, le=1)
    budget: Number | None = Field(None, ge=0)
    calibrate: bool = True
    cascade: Annotated[Cascade, _short_for("judges")] | None = None
    gate: Gate | None = None
    schedule: Annotated[Schedule, _short_for("cron")] | None = None
    runner: Runner | None = None
    seed: int = Field(0, ge=0)
    keep_snapshots: int = Field(3, ge=1)

    _path: Path = PrivateAttr()

    @field_validator("columns")
    @classmethod
    def _known_fields(cls, columns: dict[str, str | None], info: ValidationInfo) -> dict[str, str | None]:
        known = [*SETTABLE, *OF_A_RUN]
        for column, _ in (judge.recorded_in() for judge in info.data.get("judges", {}).values()):
            known += column.values() if isinstance(column, dict) else filter(None, [column])
        for name in columns.keys() - known:
            cure = "For a column of your own, use a `query`"
            raise ValueError(f"unknown key {name!r}. {nearest(name, known)} {cure}")
        return columns

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in self.judges.keys() & {"panel", "check", "gold", HUMAN}:
            raise ValueError(f"judges: the name {name!r} is reserved")
        if self.reference and self.reference not in self.judges:
            raise ValueError(f"reference: no such judge. {nearest(self.reference, self.judges)}")
        stages = self.cascade.judges if self.cascade else []
        for name in stages[:-1] if stages[-1:] == [HUMAN] else stages:
            if name not in self.judges:
                raise ValueError(f"cascade: there is no judge {name!r}. {nearest(name, self.judges)}")
            if stages.count(name) > 1 or self.judges[name].sample < 1 or not self.judges[name].panel:
                raise ValueError(f"cascade: {name!r} must appear once, without `sample` or `panel: false`")
        return self

    @property
    def path(self) -> Path:
        """The config file. For a project given by flags, it need not exist."""
        return self._path

    @property
    def origin(self) -> Path:
        """`path` for messages, which name no folder where there is no file."""
        return _NO_FILE if self._path.name == _NO_FILE.name else self._path

    @property
    def out(self) -> Output:
        return Output(self.output)

    @property
    def rubric_name(self) -> str | None:
        """That of its file or of a built-in rubric. One that stands in the config has none."""
        return self.rubric if isinstance(self.rubric, str) else None

    def judge(self, name: str) -> Judge:
        if name not in self.judges:
            raise InputError(f"There is no judge {name!r}. {nearest(name, self.judges)}")
        return self.judges[name]

    def inputs(self) -> list[Path]:
        """The files and globs that it reads."""
        judges = self.judges.values()
        texts = [self.rubric_name, *(text for judge in judges for text in judge.files_or_texts())]
        # A rubric may be built in, and a prompt may be the text itself.
        beside = [self.path.parent / os.path.expanduser(text) for text in texts if text]  # noqa: PTH111
        weights = [*self.weights.values(), *(judge.weights for judge in judges if judge.weights)]
        named = [
            *filter(os.path.isfile, [self.path, *beside]),
            *(
                *files_of(self.samples, self.path.parent),
                self.tasks,
                self.gold and self.gold.path,
                self.prompts and self.prompts / "*.j2",
            ),
            *(path for judge in judges for path in judge.files()),
            *(path for files in weights for path in (*files.path, files.checksums)),
        ]
        return [path for path in named if path]

    def family_of_judge(self, name: str) -> str:
        return self.judges[name].family or name

    def family_of_model(self, model: str) -> str | None:
        """As `families` says, or else that of the judge whose family or model is in the name."""
        name = model.lower()
        for pattern, family in self.families.items():
            if any(fnmatch.fnmatchcase(n, pattern.lower()) for n in (name, name.split("/")[-1])):
                return family
        for judge, entry in self.judges.items():
            marks = (self.family_of_judge(judge), *entry.model_names())
            found = (re.escape(mark.lower()) for mark in marks if len(mark) > 2)
            if any(re.search(rf"(?<![a-z]){mark}(?![a-z])", name) for mark in found):
                return self.family_of_judge(judge)
        return None


def config_path(path: str | Path) -> Path:
    path = Path(path).absolute()
    return path / CONFIG_NAME if path.is_dir() else path


def load_project(path: str | Path = CONFIG_NAME) -> Project:
    path = config_path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file. Name one with -c, or start with `voirdire init`.")
    return project_from(read_yaml(path), path)


def project_from(data: Any, path: Path | None) -> Project:
    """Without a file, paths are relative to the working directory."""
    path = path or _NO_FILE
    project = validated(Project, data, path)
    project._path = path.absolute()
    if project.local_only:
        refuse_outside_judges(project.judges, project.allow_hosts)
    return project
