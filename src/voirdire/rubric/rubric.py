"""The rules for each task."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from voirdire.errors import InputError, nearest
from voirdire.files.columns import field_name
from voirdire.rubric.placeholders import AS_TEXT
from voirdire.rubric.rule import Rule
from voirdire.rubric.templates import Templates


@dataclass
class Rubric:
    """All rules of a project, with the templates that word them."""

    rules: list[Rule]
    templates: Templates
    tasks: dict[str, dict[str, str]] = field(default_factory=dict)
    """The question, context and reference that a task gives its samples."""
    requires: list[str] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)
    """The files that it was read from, by name."""

    @cached_property
    def _by_task(self) -> dict[str | None, list[Rule]]:
        shared = [rule for rule in self.rules if rule.task is None]
        found: dict[str | None, list[Rule]] = {None: shared}
        for rule in self.rules:
            if rule.task is not None:
                found.setdefault(rule.task, shared.copy()).append(rule)
        return found

    def rules_for(self, task: str) -> list[Rule]:
        return self._by_task.get(task) or self._by_task[None]

    def is_pairwise(self, rules: Sequence[Rule]) -> bool:
        return self._has_pairwise and any(rule.pairwise for rule in rules)

    @cached_property
    def _has_pairwise(self) -> bool:
        return any(rule.pairwise for rule in self.rules)

    @cached_property
    def asks_about_conversations(self) -> bool:
        return any(rule.whole for rule in self.rules)

    def needs(self) -> object:
        """All that the reading of samples depends on."""
        shapes = {(rule.task or "", rule.pairwise, rule.needs, rule.fills) for rule in self.rules}
        return self.tasks, self.requires, sorted(shapes), self.asks_about_conversations

    def unknown_columns(self, known: Collection[str]) -> list[tuple[Rule, str]]:
        """Those that a rule needs beyond the `known` ones. Samples may all lack a reference to show."""
        return [
            (rule, name)
            for rule in self.rules
            for name in rule.needs
            if name not in known and field_name(name) not in known
            if name != "reference" or name in rule.fills
        ]

    def check_columns(self, known: Collection[str]) -> None:
        for rule, name in self.unknown_columns(known):
            hint = nearest(name, sorted(name for name in known if name != "model"))
            if name in rule.fills:
                problem = f"The criterion {rule.id!r} uses {{{{ {name} }}}}, a column which no sample has"
                raise InputError(f"{problem}. {hint} {AS_TEXT}.")
            problem = f"The criterion {rule.id!r} shows the column {name!r}, which no sample has"
            raise InputError(f"{problem}. {hint}")
