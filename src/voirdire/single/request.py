"""From the arguments of `voirdire.judge` to a project, a rubric and a sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from voirdire.errors import InputError, nearest
from voirdire.files.cells import cell_name
from voirdire.files.columns import MESSAGES, SOURCES, field_name
from voirdire.files.yaml import read_yaml
from voirdire.rubric.load import load_rubric
from voirdire.rubric.rubric import Rubric
from voirdire.samples.read import SampleReader
from voirdire.samples.sample import Sample
from voirdire.settings.gates import HUMAN
from voirdire.settings.project import CONFIG_NAME, Project, config_path, project_from
from voirdire.settings.providers import judge_from_flag

Config = str | Path | Mapping[str, Any]
RubricGiven = str | Path | Mapping[str, Any] | Sequence[Mapping[str, Any]]
Judges = str | Sequence[str] | Mapping[str, Mapping[str, Any]]
_KEYWORDS = (*SOURCES, MESSAGES, "criteria", "rubrics", "judges")


@dataclass(frozen=True)
class Request:
    """One answer with all it takes to rate it. The project has just the judges to ask."""

    project: Project
    rubric: Rubric
    sample: Sample


def request_of(
    answer: Any,
    columns: Mapping[str, Any],
    ask: str | None,
    rubric: RubricGiven | None,
    judges: Judges | None,
    config: Config | None,
) -> Request:
    if ask is not None and rubric is not None:
        raise InputError("Give either `ask` or `rubric`, not both.")
    settings, path = _settings(config)
    if ask is not None:  # a plain question may be about an absence, which cannot be quoted
        shown = [name for name in columns if field_name(name) == "reference" and cell_name(columns[name])]
        settings |= {"rubric": [{"id": "ask", "ask": ask, "evidence": "never", "show": shown}], "tasks": None}
    elif rubric is not None:
        is_file = isinstance(rubric, str | Path) and Path(rubric).is_file()
        settings["rubric"] = Path(str(rubric)).absolute() if is_file else rubric
    if judges is not None:
        chosen = _entries(judges, settings.get("judges") or {})
        settings |= {"judges": chosen, "cascade": None, "reference": None}
    project = project_from(settings | {"samples": "(one answer)"}, path)
    project = project.model_copy(update={"judges": _panel(project, named=judges is not None)})
    loaded = load_rubric(project)
    _refuse_misspelt(columns, loaded)
    # Without any answer, the columns may hold a conversation or a pair.
    row = {"answer": answer, **columns} if answer is not None or not columns else dict(columns)
    return Request(project, loaded, SampleReader([], {}, loaded).one(row))


def _refuse_misspelt(columns: Mapping[str, Any], rubric: Rubric) -> None:
    """Any keyword is a column, so a slip would leave the judge without the reference."""
    for name in columns:
        close = get_close_matches(name, _KEYWORDS, n=1, cutoff=0.85)
        if close and field_name(name) not in _KEYWORDS and not rubric.reads(name):
            raise InputError(f"Nothing reads {name!r}. Did you mean {close[0]!r}?")


def _settings(config: Config | None) -> tuple[dict[str, Any], Path | None]:
    """A config in this folder counts unasked, so that its `local_only` and `budget` hold."""
    if isinstance(config, Mapping):
        return dict(config), None
    path = config_path(config or CONFIG_NAME)
    if config is None and not path.exists():
        return {}, None
    if not isinstance(settings := read_yaml(path), dict):
        raise InputError(f"{path}: expected keys with values.")
    return settings, path


def _entries(judges: Judges, known: Mapping[str, Any]) -> dict[str, Any]:
    """A text is the name of a judge in the config, or else is written as for `--judge`."""
    if isinstance(judges, Mapping):
        return {name: dict(entry) if isinstance(entry, Mapping) else entry for name, entry in judges.items()}
    texts = [judges] if isinstance(judges, str) else judges
    for text in texts:
        if known and text not in known and ":" not in text and text != "lexical":
            raise InputError(f"There is no judge {text!r}. {nearest(text, known)}")
    entries = dict((text, known[text]) if text in known else judge_from_flag(text) for text in texts)
    if len(entries) < len(texts):
        raise InputError("Two judges have the same name. Name them: NAME=PROVIDER:MODEL.")
    return entries


def _panel(project: Project, named: bool) -> dict[str, Any]:
    """Those who would decide in a run. One answer is too few to let a cascade's cheap judges do so."""
    last = project.cascade.judges[-1] if project.cascade else HUMAN
    return {
        name: judge.model_copy(update={"batch": False, "panel": True})
        for name, judge in project.judges.items()
        if named or (judge.panel and judge.sample == 1 and last in (name, HUMAN))
        if not judge.recorded
    }
