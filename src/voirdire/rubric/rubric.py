"""The rules for each task."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from voirdire.errors import InputError, nearest
from voirdire.files.columns import field_name
from voirdire.files.rows import column_name
from voirdire.row import Row
from voirdire.rubric.carried import carried_criteria, items_in
from voirdire.rubric.placeholders import AS_TEXT
from voirdire.rubric.rule import Rule, rules_of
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
    files: list[Path] = field(default_factory=list)
    """The rubric's file, and those that it extends."""
    task_columns: dict[str, Row] = field(default_factory=dict)
    """The other columns that a task gives its samples."""
    carried: dict[str, int] = field(default_factory=dict)
    """For each task whose samples brought criteria: how many. Their rules come last."""
    recorded: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each judge whose verdicts are in the samples: the column, by criterion."""
    whole: set[str] = field(default_factory=set)
    """The judges that give one score for a whole answer."""
    only_whole: bool = False
    """There are no others, so it takes no criteria."""
    has_judges: bool = True

    @property
    def _written(self) -> list[Rule]:
        return self.rules[: len(self.rules) - sum(self.carried.values())]

    @property
    def is_written(self) -> bool:
        """Whether a rubric or a tasks file has criteria."""
        return any(rule.kind != "recorded" for rule in self._written)

    def reads(self, column: str) -> bool:
        """Whether the rubric shows, fills in or requires the column."""
        return column in self.requires or any(column in rule.needs for rule in self._written)

    def carry(self, task: str, cell: str) -> None:
        """Adds the criteria that a sample brought for its task, once. Raises ValueError."""
        if task in self.carried:
            return
        criteria = carried_criteria(items_in(cell))
        own = [rule for criterion in criteria for rule in rules_of(criterion, task, self.templates)]
        rules, seen = [*self.rules_for(task), *own], set[str]()
        for rule in rules:
            if rule.criterion.casefold() in seen:
                raise ValueError(f"the criterion id {rule.criterion!r} is repeated")
            seen.add(rule.criterion.casefold())
        if not self.has_judges and any(rule.judged for rule in own):
            raise ValueError("its criteria need a judge, but the config has none")
        self._has_pairwise = self._has_pairwise or any(rule.pairwise for rule in own)
        self.rules += own
        self._by_task[task], self.carried[task] = rules, len(own)

    def covers(self, task: str) -> bool:
        """Whether the judges have something to rate on the task."""
        return len(self.rules_for(task)) > (bool(self.whole) and not self.only_whole)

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

    def rules_named(self, names: Collection[str]) -> list[Rule]:
        """Those of these criteria. A name is a criterion's id, one fact's, `task/id`, or else a group's."""
        known: dict[str, list[Rule]] = {}
        groups: dict[str, list[Rule]] = {}
        for rule in self.rules:
            groups.setdefault(rule.group, []).append(rule)
            whole = rule.criterion.rpartition(".")[0] if rule.fact else rule.criterion
            for name in dict.fromkeys((rule.id, rule.criterion, whole)):
                known.setdefault(name, []).append(rule)
        known = groups | known
        for name in sorted(set(names) - known.keys()):
            raise InputError(f"There is no criterion {name!r}. {nearest(name, known)}")
        return [rule for name in names for rule in known[name]]

    def rules_of(self, task: str, pairing: str | None) -> list[Rule]:
        """Those that are asked of a sample with this task and `Sample.pairing`."""
        return [rule for rule in self.rules_for(task) if rule.is_for(pairing)]

    @property
    def opponents(self) -> list[str]:
        """Each value of `against`."""
        return list(dict.fromkeys(rule.against for rule in self.rules if rule.against))

    def needs_pairs(self, rules: Sequence[Rule]) -> bool:
        """Whether a row must bring two answers."""
        return self._has_pairwise and any(rule.pairwise and not rule.against for rule in rules)

    def is_pairwise(self, rules: Sequence[Rule]) -> bool:
        return self._has_pairwise and any(rule.pairwise for rule in rules)

    @cached_property
    def _has_pairwise(self) -> bool:
        return any(rule.pairwise for rule in self.rules)

    @cached_property
    def asks_about_conversations(self) -> bool:
        return any(rule.whole for rule in self._written)

    def needs(self) -> object:
        """All that the reading of samples depends on."""
        shapes = {(rule.task or "", rule.pairwise, rule.reads, rule.fills) for rule in self._written}
        judges = self.recorded, self.has_judges, self.only_whole
        return (
            self.tasks,
            self.task_columns,
            self.requires,
            sorted(shapes),
            judges,
            [(rule.task, rule.against, rule.show, rule.fills) for rule in self._written if rule.against],
            self.asks_about_conversations,
        )

    def unknown_columns(self, known: Collection[str]) -> list[tuple[Rule, str]]:
        """Those that a rule needs beyond the `known` ones. Samples may all lack a reference to show."""
        return [
            (rule, name)
            for rule in self.rules
            for name in rule.reads
            if name not in known and field_name(name) not in known
            if name != "reference" or name in rule.fills
        ]

    def check_columns(self, known: Collection[str]) -> None:
        for judge, columns in self.recorded.items():
            for name in (name for name in columns.values() if column_name(name) not in known):
                problem = f"The judge {judge!r} reads the column {name!r}, which no sample has"
                raise InputError(f"{problem}. {nearest(name, sorted(known))}")
        for rule, name in self.unknown_columns(known):
            hint = nearest(name, sorted(name for name in known if name != "model"))
            if name in rule.fills:
                problem = f"The criterion {rule.id!r} uses {{{{ {name} }}}}, a column which no sample has"
                raise InputError(f"{problem}. {hint} {AS_TEXT}.")
            verb = "reads" if rule.check else "shows"
            problem = f"The criterion {rule.id!r} {verb} the column {name!r}, which no sample has"
            raise InputError(f"{problem}. {hint}")
