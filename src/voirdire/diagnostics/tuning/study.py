"""A tune from start to end: ask each variant, compare it with the current one, and keep what was found."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from voirdire.calls.journal import Spending
from voirdire.calls.money import Budget
from voirdire.diagnostics.published import problems_of
from voirdire.diagnostics.tuning.comparison import Case, Comparison, tuning_rows
from voirdire.diagnostics.tuning.labelled import asks_anew, cells_under, labelled_answers, panel_verdicts
from voirdire.diagnostics.tuning.suggest import Adviser
from voirdire.diagnostics.tuning.variants import Variant, load_variants
from voirdire.errors import VoirdireError
from voirdire.judging.judgments import Cell
from voirdire.limits import INTERRUPTIBLE
from voirdire.pipeline.estimate import CostEstimate, count_calls
from voirdire.pipeline.provenance import judge_rows, source_rows
from voirdire.providers.pool import JudgePool
from voirdire.results.conclusions.tuning import ASKS_THE_SAME
from voirdire.results.held_out import copied_as_examples, setups
from voirdire.results.votes import PANEL
from voirdire.row import Row
from voirdire.rubric.load import load_rubric
from voirdire.rubric.stored import criteria_rows
from voirdire.samples.extract import extract
from voirdire.settings.project import Project
from voirdire.stats.gain import split
from voirdire.store.tuning import CURRENT, DEV, PARTS, open_tuning
from voirdire.wording import counted

log = logging.getLogger(__name__)


@dataclass
class Tuned:
    """What one tune found."""

    rows: list[Row]
    """Of the table `tuning`."""
    cases: list[Row]
    """The dev answers that were fixed, broken or wrong. Only these hold sample text."""
    problems: list[str]
    suggested: list[Path] = field(default_factory=list)


@contextmanager
def tuning(
    project: Project,
    variants: Sequence[str | Path],
    suggest: str | None = None,
    only: Sequence[str] = (),
    criteria: Sequence[str] = (),
    wait: bool = False,
) -> Iterator["Tuning"]:
    """Holds the output folder. Whatever is wrong with the input shows here, before any call."""
    loaded = load_variants(project, [Path(variant) for variant in variants], only)
    with project.out.locked(wait):
        yield Tuning(project, loaded, suggest, criteria)


def _setups_of(project: Project) -> dict[str, str]:
    """As a run would note them, with all of the project's judges."""
    extract(project, rubric := load_rubric(project))
    with JudgePool(project, rubric) as pool:
        tables = {"judges": judge_rows(pool), "sources": source_rows(pool)}
    return setups(tables | {"criteria": criteria_rows(rubric.rules)}, project)


class Tuning:
    """The steps of one tune. The variants take turns, and share one budget."""

    def __init__(
        self, project: Project, variants: list[Variant], suggest: str | None, criteria: Sequence[str]
    ) -> None:
        self.project, self.current = project, variants[0]
        self.variants = {variant.name: variant for variant in variants}
        self.labelled = labelled_answers(self.current, criteria)
        self._cells: dict[str, list[Cell]] = {}
        self._fair: dict[str, list[bool]] = {}
        self._notes: dict[str, str | None] = {}
        for variant in variants:
            self._prepare(variant)
        self._budget, self._started = Budget(project.budget), datetime.now(UTC)
        self._spent: dict[tuple[str, str], Spending] = {}
        self._problems: dict[str, list[str]] = {}
        self.adviser = Adviser(project, self.current.rubric, suggest, self.labelled) if suggest else None
        for variant in [*variants[1:], *([self.adviser.variant] if self.adviser else [])]:
            JudgePool(variant.project, variant.rubric).close()  # which checks the judges' entries
        self._setups = _setups_of(project)

    def _prepare(self, variant: Variant) -> None:
        """Finds what it is asked and on which labels it counts, and warns of what goes untested."""
        name = variant.name
        self._cells[name], notes = cells_under(variant, self.current, self.labelled)
        copied = copied_as_examples((rule, sample.task, sample.answer) for sample, rule in self._cells[name])
        fair = self._fair.get(CURRENT, [True] * len(copied))
        self._fair[name] = [counts and not example for counts, example in zip(fair, copied, strict=True)]
        if name != CURRENT and not any(self._differs(variant, judge) for judge in [*variant.judges, PANEL]):
            log.warning(" ".join([f"{name} {ASKS_THE_SAME}", *notes]))
        elif notes:
            log.warning(f"{name}: {' '.join(notes)}")
        if examples := sum(fair) - sum(self._fair[name]):
            notes.append(f"Left out, since the answers are its examples: {counted(examples, 'label')}.")
        self._notes[name] = " ".join(notes) or None

    def _against(self, judge: str) -> str:
        """A judge is compared with the current one of its name, or else with the current panel."""
        voters = self.current.voters
        return judge if judge in self.current.judges else voters[0] if len(voters) == 1 else PANEL

    def _differs(self, variant: Variant, judge: str) -> bool:
        """Whether anything sets this judge of the variant apart from the one that it is compared with."""
        new, old = (
            [each.project.judges[name] for name in (each.voters if seat == PANEL else [seat])]
            for each, seat in ((variant, judge), (self.current, self._against(judge)))
        )
        return (
            new != old
            or variant.rubric.templates.sources != self.current.rubric.templates.sources
            or any(map(asks_anew, self._cells[variant.name], self.labelled))
        )

    def all_judges(self) -> Project:
        """The project with every variant's judges, to tell which API keys are needed."""
        variants = [*self.variants.values(), *([self.adviser.variant] if self.adviser else [])]
        judges = {f"{v.name} {name}": judge for v in variants for name, judge in v.project.judges.items()}
        return self.project.model_copy(update={"judges": judges})

    def conduct(self) -> Tuned:
        said = {name: self.ask(name) for name in self.variants}
        tuned = self.compare(said)
        if self.adviser:
            tuned.suggested, problems = self.suggest(said[CURRENT])
            tuned.problems += problems
        return tuned

    def estimate(self) -> list[CostEstimate]:
        """What each variant would ask of each judge. Nobody is asked."""
        found, seen = [], set[bytes]()
        for name, variant in self.variants.items():
            with self._pool(variant) as pool:
                for judge in variant.judges:
                    found.append(total := CostEstimate(f"{name}: {judge}", len(self.labelled)))
                    if caller := pool.caller(judge):
                        count_calls(pool, caller, [(self._cells[name], None)], total, seen)
        return found

    def _pool(self, variant: Variant) -> JudgePool:
        pool = JudgePool(variant.project, variant.rubric)
        pool.dispatcher.budget = self._budget
        return pool

    def ask(self, name: str) -> pl.DataFrame:
        """Each of the variant's judges' judgments on the labelled answers, under the current rules' ids."""
        variant = self.variants[name]
        with self._pool(variant) as pool:
            asked = {judge: pool.ask(judge, self._cells[name]) for judge in variant.judges}
            said = {judge: future.result(INTERRUPTIBLE) for judge, future in asked.items()}
            self._spent |= {(name, judge): state.spent for judge, state in pool.dispatcher.states.items()}
            try:
                self._problems[name] = problems_of(pool, said)
            except VoirdireError as nothing_rated:
                if name == CURRENT:
                    raise
                self._problems[name] = [str(nothing_rated)]
        rules = pl.Series([each.rule.id for each in self.labelled])
        return pl.concat(rows.with_columns(rule=rules, judge=pl.lit(judge)) for judge, rows in said.items())

    def compare(self, said: Mapping[str, pl.DataFrame]) -> Tuned:
        """Stores what it finds, and which labels were used for it."""
        with open_tuning(self.project.out.tuning) as store:
            parts = split((x.sample.task for x in self.labelled), store.parts(), self.project.seed)
            before = self._opinions(self.current, said[CURRENT])
            compared = [
                comparison
                for name, variant in self.variants.items()
                for comparison in self._comparisons(
                    variant, before, self._opinions(variant, said[name]), parts
                )
            ]
            found, tails = tuning_rows(compared, store.tries())
            number = {"tune": store.latest() + 1}
            about = number | {"started": f"{self._started:%F %T}"}
            kind = {"labelled_by": self.project.gold.labelled_by if self.project.gold else "human"}
            rows = [
                about | row | self._cost(each) | kind | {"note": self._notes[each.variant]}
                for each, row in zip(compared, found, strict=True)
            ]
            cases = [number | case for each in compared for case in each.shown()]
            dev = [x for x in self.labelled if parts[x.sample.task] == DEV]
            store.add_use(
                parts, [(x.sample.sample_id, x.rule.id, self._setups[x.rule.id]) for x in dev], tails
            )
            store.add_rows("tuning", rows)
            store.add_rows("cases", cases)
        return Tuned(rows, cases, [f"{name}: {text}" for name, own in self._problems.items() for text in own])

    def suggest(self, said: pl.DataFrame) -> tuple[list[Path], list[str]]:
        """After `compare`: the variants that the current judges' dev errors suggest, and what went wrong."""
        assert self.adviser
        with open_tuning(self.project.out.tuning) as store:
            parts = store.parts()
        opinions = self._opinions(self.current, said)
        compared = self._comparisons(self.current, opinions, opinions, parts)
        dev = [case for each in compared if each.part == DEV and each.judge != PANEL for case in each.cases]
        with self._pool(self.adviser.variant) as pool:
            return self.adviser.suggest(
                pool, [case for case in dev if case.after not in (None, case.label.value)]
            )

    def _opinions(self, variant: Variant, said: pl.DataFrame) -> dict[str, list[Row]]:
        """Each judge's rows and the panel's, in the order of the labels."""
        opinions = {judge: said.filter(judge=judge).to_dicts() for judge in variant.judges}
        decided = {
            (id_, rule): value for id_, rule, value in panel_verdicts(self.current, variant, said).rows()
        }
        panel = []
        for n, label in enumerate(self.labelled):
            rows = (opinions[judge][n] for judge in variant.voters)
            votes = tuple(row["value"] for row in rows if row["status"] != "skipped")
            tie = votes if votes and None not in votes else None
            value = decided.get((label.sample.sample_id, label.rule.id), tie)
            panel.append({"value": value, "status": "" if votes else "skipped", "reasoning": None})
        return opinions | {PANEL: panel}

    def _comparisons(
        self,
        variant: Variant,
        before: Mapping[str, list[Row]],
        after: Mapping[str, list[Row]],
        parts: Mapping[str, str],
    ) -> Iterator[Comparison]:
        fair = self._fair[variant.name]
        has_panel = len(variant.voters) > 1 and not self.project.cascade
        for judge in [*variant.judges, PANEL] if has_panel else variant.judges:
            against, differs = self._against(judge), self._differs(variant, judge)
            cases = [
                Case(label, old["value"], new["value"], new["reasoning"] or new.get("reason"))
                for label, old, new, counts in zip(
                    self.labelled, before[against], after[judge], fair, strict=True
                )
                if counts and not old["status"] == new["status"] == "skipped"
            ]
            for part in PARTS:
                own = [case for case in cases if parts[case.label.sample.task] == part]
                yield Comparison(variant.name, judge, against, part, own, differs)

    def _cost(self, comparison: Comparison) -> Row:
        """Of both parts. The panel's is that of its judges."""
        variant = self.variants[comparison.variant]
        judges = variant.voters if comparison.judge == PANEL else [comparison.judge]
        spent = [self._spent.get((variant.name, judge), Spending()) for judge in judges]
        costs = [each.cost for each in spent if each.cost is not None]
        return {"calls": sum(each.calls for each in spent), "cost": sum(costs) if costs else None}
