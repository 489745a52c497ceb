"""Judgments: the questions that each takes, and their outcomes as one row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import polars as pl

from voirdire.judging.protocol import AskOptions, Outcome, Provider, Question, Rated, Skipped, Unrated
from voirdire.judging.units import UNITS
from voirdire.rubric.rule import Rule
from voirdire.samples.sample import Sample

Cell = tuple[Sample, Rule]
"""One rule about one sample. Each judge makes one judgment of it."""
CellFilter = Callable[[Sample, Rule], Skipped | None]

SCHEMA: dict[str, Any] = {
    "sample_id": pl.String,
    "rule": pl.String,
    "status": pl.String,
    "value": pl.String,
    "score": pl.Float64,
    "probability": pl.Float64,
    "reasoning": pl.String,
    "quote": pl.String,
    "quote_start": pl.Int32,
    "quote_end": pl.Int32,
    "repaired": pl.String,
    "missed": pl.String,
    "orders": pl.String,
    "cause": pl.String,
    "reason": pl.String,
    "raw": pl.String,
}
NO_GENERATION = "generation"
_NOT_ITS_CRITERION = Skipped(
    "not_applicable", "a judge gives one score for a whole answer, or rates criteria"
)


def cells_of(samples: Iterable[Sample], rules_for: Callable[[str], list[Rule]], checks: bool) -> list[Cell]:
    return [
        (sample, rule)
        for sample in samples
        for pairing in [sample.pairing]
        for rule in rules_for(sample.task)
        if bool(rule.check) == checks and rule.is_for(pairing)
    ]


def nothing_to_judge(sample: Sample, rule: Rule) -> Unrated | Skipped | None:
    """Why neither a judge nor a labeller can be asked."""
    if sample.error:
        return Unrated(NO_GENERATION, f"the answer was not generated ({sample.error[:200]})")
    for name in rule.answers:
        if getattr(sample, name) is None:
            return Unrated(NO_GENERATION, "the answer is missing")
    if rule.needs and (lacking := rule.lacking(sample.for_turn(None) if rule.whole else sample)):
        return Skipped("not_applicable", f"the sample has no {lacking}")
    return None


def questions_of(cell: Cell, provider: Provider, cell_filter: CellFilter | None) -> list[Question] | Outcome:
    """What to ask, or the outcome where there is nothing to ask."""
    sample, rule = cell
    if cell_filter and (skipped := cell_filter(sample, rule)):
        return skipped
    if (rule.kind == "recorded") != getattr(provider, "scores_whole_answers", False):
        return _NOT_ITS_CRITERION
    if outcome := nothing_to_judge(sample, rule):
        return outcome
    if rule.whole:  # each turn may have a reference of its own to fill in
        asked = UNITS[rule.unit].questions(sample.for_turn(None), rule, provider)
        return [replace(question, rule=rule.about(question.sample)) for question in asked]
    return UNITS[rule.unit].questions(sample, rule.about(sample), provider)


async def judge_cells(
    provider: Provider,
    cells: Sequence[Cell],
    options: AskOptions,
    cell_filter: CellFilter | None = None,
    progress: Callable[[float], None] = lambda _: None,
) -> pl.DataFrame:
    plans = [questions_of(cell, provider, cell_filter) for cell in cells]
    questions = [question for plan in plans if isinstance(plan, list) for question in plan]
    share = len(cells) / max(len(questions), 1)
    answered = await provider.answer(questions, options, lambda n: progress(n * share))
    progress(0 if questions else len(cells))
    return pl.DataFrame(list(_rows(cells, plans, iter(answered))), SCHEMA, orient="row")


def _rows(
    cells: Sequence[Cell], plans: list[list[Question] | Outcome], answered: Iterator[Outcome]
) -> Iterator[tuple[Any, ...]]:
    for (sample, rule), plan in zip(cells, plans, strict=True):
        outcome, orders = (
            UNITS[rule.unit].fold(plan, list(islice(answered, len(plan))))
            if isinstance(plan, list)
            else (plan, None)
        )
        yield sample.sample_id, rule.id, *_columns(outcome, rule, orders)


def _columns(o: Outcome, rule: Rule, orders: str | None) -> tuple[Any, ...]:
    if isinstance(o, Rated):
        score = rule.scale.by_value[o.value].score if o.score is None else o.score
        said = o.value, score, o.chance_of_passing(rule), o.reasoning, o.quote, *(o.span or (None, None))
        return "rated", *said, o.repaired, o.missed, orders, None, None, None
    status, missed, raw = ("unrated", o.missed, o.raw) if isinstance(o, Unrated) else ("skipped", None, None)
    return status, *[None] * 8, missed, orders, o.cause, f"{o.cause}: {o.detail}", raw
