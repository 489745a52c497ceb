"""`tune --suggest`: rubric files with examples from the dev errors, and wording that a judge proposes."""

import logging
import os
import re
from collections import Counter
from importlib.resources import files
from itertools import count, zip_longest
from pathlib import Path
from typing import Any

from voirdire.diagnostics.tuning.comparison import Case, Verdict
from voirdire.diagnostics.tuning.labelled import Labelled
from voirdire.diagnostics.tuning.variants import Variant
from voirdire.errors import InputError, listed
from voirdire.files.write import writing_to
from voirdire.files.yaml import read_yaml, yaml_text
from voirdire.judging.judgments import Cell
from voirdire.judging.shown import shown_columns, shown_texts
from voirdire.limits import INTERRUPTIBLE
from voirdire.providers.base import ModelJudge
from voirdire.providers.pool import JudgePool
from voirdire.rubric.rubric import Rubric
from voirdire.rubric.rule import Rule
from voirdire.rubric.scale import binary_scale
from voirdire.rubric.templates import Templates, inline
from voirdire.rubric.written import BUILT_IN, read_written
from voirdire.samples.sample import Sample
from voirdire.settings.project import Project
from voirdire.wording import counted

log = logging.getLogger(__name__)

_EXAMPLES, _KINDS_OF_ERROR, _ERRORS_SHOWN = 4, 2, 4
_LONGEST_TEXT, _LONGEST_ADVICE = 600, 400
_PLAIN_JUDGE = {"prompt": None, "system": None, "verdicts": None, "one_token": False, "batch": False}
_HEADER = "# Suggested by voirdire tune, from the dev errors. Read it before you use it.\n"
Changes = dict[str, dict[str, Any]]
"""For each criterion's id, the keys that get new values."""


class Adviser:
    """The judge that proposes wording.

    Its request has the form of a judgment, with the advice as the reasoning. So any provider can answer
    it, within the budget and through the journal. A small model is asked for one sentence at a time.
    """

    def __init__(self, project: Project, rubric: Rubric, name: str, labelled: list[Labelled]) -> None:
        judge = project.judge(name)
        if not isinstance(judge, ModelJudge) or judge.in_process:
            raise InputError(f"The judge {name} gives verdicts only. --suggest needs one that writes text.")
        written = read_written(project)
        self._entries = written.entries
        if not any(self._can_change(each.rule) for each in labelled):
            raise InputError(
                "--suggest needs labels on a criterion that all tasks share, and that is no list of facts. "
                "Write variants of the others yourself."
            )
        self._name, path = name, written.files[0]
        self._written: Any = read_yaml(path, project.encoding) if project.rubric_name else project.rubric
        # Beside the user's rubric, its relative paths stay right.
        self._place = path if project.rubric_name else path.with_name("rubric")
        if path.parent == BUILT_IN:
            self._place, self._written = project.path.with_name(path.name), {"extends": path.stem}
        shipped = Path(str(files("voirdire.prompts")), "tuning").glob("*.j2")
        self._templates = Templates(
            rubric.templates.sources | {p.name: p.read_text("utf-8") for p in shipped}
        )
        params = {key: value for key, value in judge.params.items() if key != "response_format"}
        keys = _PLAIN_JUDGE | {"params": params}
        plain = judge.model_copy(update={key: value for key, value in keys.items() if hasattr(judge, key)})
        alone = project.model_copy(update={"judges": {name: plain}})
        self.variant = Variant(name, alone, Rubric([], self._templates))

    def suggest(self, pool: JudgePool, errors: list[Case]) -> tuple[list[Path], list[str]]:
        """The files that it wrote, and what went wrong. The `errors` are all from the dev part."""
        kinds = _by_kind([case for case in errors if self._can_change(case.label.rule)])
        if others := [case.label for case in errors if not self._can_change(case.label.rule)]:
            names = listed(dict.fromkeys(label.rule.group for label in others), 5)
            log.warning(
                "Facts and the tasks' own criteria get no suggestions, so reword those yourself. The judges "
                f"get {counted(len(set(map(id, others))), 'dev label')} wrong there, on {names}."
            )
        if not kinds:
            log.warning(
                "The judges get no dev label wrong that a suggestion could mend, so none was written."
            )
            return [], []
        asked = [(rule, own) for rule, lists in kinds.items() for own in lists[:_KINDS_OF_ERROR]]
        replies = pool.ask(self._name, [self._request(*each) for each in asked]).result(INTERRUPTIBLE)
        wording: Changes = {}
        for (rule, _), reply in zip(asked, replies["reasoning"], strict=True):
            ask = wording.get(rule.id, {}).get("ask", self._entry(rule.id)["ask"])
            if (advice := _as_text(_sentences(reply or ""))) and advice not in ask:
                wording[rule.id] = {"ask": f"{ask.rstrip()}\n{advice}"}
        examples: Changes = {
            rule.id: {"examples": [*(self._entry(rule.id).get("examples") or ()), *new]}
            for rule, lists in kinds.items()
            if (new := _examples(rule, lists))
        }
        both = {id_: wording.get(id_, {}) | examples.get(id_, {}) for id_ in wording | examples}
        found = {"examples": examples, "wording": wording, "both": both if examples and wording else {}}
        why = pool.stopped(self._name) or next(iter(replies["cause"].drop_nulls()), "its replies held none")
        problems = [] if wording else [f"{self._name} proposed no wording: {why}."]
        return [self._write(kind, changes) for kind, changes in found.items() if changes], problems

    def _request(self, rule: Rule, errors: list[Case]) -> Cell:
        shown = [
            {"columns": {name: _cut(text) for name, text in shown_texts(x.sample, rule).items()}}
            | {"note": _cut(x.note)}
            for x in (case.label for case in errors[:_ERRORS_SHOWN])
        ]
        said, right = errors[0].after, errors[0].label.value
        text = self._templates.render("errors.j2", rule=rule, errors=shown, said=said, right=right)
        request = Rule("advice", None, "binary", binary_scale(), "advice", show=(), text=text)
        return Sample("advice", answer=""), request

    def _can_change(self, rule: Rule) -> bool:
        """A task's own criterion lies in one part alone, and facts share their wording."""
        return rule.task is None and not rule.fact and "ask" in self._entry(rule.id)

    def _entry(self, id_: str) -> dict[str, Any]:
        return self._entries.get(id_.casefold(), {})

    def _write(self, kind: str, changes: Changes) -> Path:
        """Under the first name that is free, unless an earlier file says the same."""
        entries = {str(entry["id"]).strip().casefold(): entry for entry in self._written.get("criteria", ())}
        entries |= {id_.casefold(): self._entry(id_) | keys for id_, keys in changes.items()}
        written = self._written | {"criteria": list(entries.values())}
        text = _HEADER + yaml_text(written)
        stem = f"{self._place.stem}-{kind}"
        names = (self._place.with_name(f"{stem}-{n}.yaml" if n > 1 else f"{stem}.yaml") for n in count(1))
        path = next(
            p for p in names if not os.path.lexists(p) or (p.is_file() and p.read_bytes() == text.encode())
        )
        if not path.exists():
            with writing_to(path), path.open("xb") as file:
                file.write(text.encode())
        return path


def _by_kind(errors: list[Case]) -> dict[Rule, list[list[Case]]]:
    """Each rule's errors, in a list for each verdict and label, the longest first.

    In a list, those come first that have a note, that more judges make, and that are short.
    """
    made = Counter(id(case.label) for case in errors)
    kinds: dict[Rule, dict[tuple[Verdict, str], dict[int, Case]]] = {}
    for case in sorted(
        errors, key=lambda c: (not c.label.note, -made[id(c.label)], len(c.label.sample.answer or ""))
    ):
        own = kinds.setdefault(case.label.rule, {}).setdefault((case.after, case.label.value), {})
        own[id(case.label)] = case
    return {
        rule: sorted((list(own.values()) for own in lists.values()), key=len, reverse=True)
        for rule, lists in kinds.items()
    }


def _examples(rule: Rule, lists: list[list[Case]]) -> list[dict[str, str]]:
    """From each kind of error in turn, and one a task where there are enough tasks."""
    labels = [case.label for cases in zip_longest(*lists) for case in cases if case]
    firsts = {label.sample.task: label for label in reversed(labels)}
    labels.sort(key=lambda label: firsts[label.sample.task] is not label)
    found: dict[str, dict[str, str]] = {}
    for label in labels if rule.unit == "answer" else ():
        answer, columns = _as_text(_cut(label.sample.answer)), shown_columns(label.sample, rule)
        about = "; ".join(f"{name}: {_cut(text)}" for name, text in columns.items() if text)
        why = _as_text(f"({about}) {_cut(label.note)}" if about else _cut(label.note))
        if answer:
            found.setdefault(answer, {"answer": answer, "verdict": label.value, "why": why})
    return list(found.values())[:_EXAMPLES]


def _cut(text: object) -> str:
    whole = " ".join(str(text or "").split())
    return whole if len(whole) <= _LONGEST_TEXT else f"{whole[:_LONGEST_TEXT]}…"


def _sentences(reply: str) -> str:
    """On one line. Of a long reply, the whole sentences at its start."""
    text = " ".join(reply.split())
    start = text[:_LONGEST_ADVICE]
    return text if start == text else start[: start.rfind(". ") + 1] or f"{start}…"


def _as_text(text: str) -> str:
    """With a zero-width space in whatever would be read as a placeholder, a tag or a control token."""
    return re.sub(r"\{(?=[{%])", "{\u200b", inline(text)).strip()
