"""From samples to judgments: one question or several for each, and their outcomes as one row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from voirdire.judging.protocol import AskOptions, Outcome, Provider, Question, Rated, Skipped, Unrated
from voirdire.rubric.rule import Rule
from voirdire.rubric.scale import OTHER, TIE
from voirdire.samples.read import Sample
from voirdire.text.sentences import sentences

Cell = tuple[Sample, Rule]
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


def cells_of(samples: Iterable[Sample], rules_for: Callable[[str], list[Rule]], checks: bool) -> list[Cell]:
    return [(s, rule) for s in samples for rule in rules_for(s["task"]) if bool(rule.check) == checks]


def nothing_to_judge(sample: Sample, rule: Rule) -> Unrated | Skipped | None:
    """Why neither a judge nor a labeller can be asked."""
    if sample["error"]:
        return Unrated(NO_GENERATION, f"the answer was not generated ({sample['error'][:200]})")
    for name in rule.answers:
        if sample[name] is None:
            return Unrated(NO_GENERATION, "the answer is missing")
    if rule.needs and (lacking := rule.lacking(sample)):
        return Skipped("not_applicable", f"the sample has no {lacking}")
    return None


def questions_of(cell: Cell, provider: Provider, cell_filter: CellFilter | None) -> list[Question] | Outcome:
    """What to ask, or the outcome where there is nothing to ask."""
    sample, rule = cell
    if cell_filter and (skipped := cell_filter(sample, rule)):
        return skipped
    if outcome := nothing_to_judge(sample, rule):
        return outcome
    rule = rule.about(sample)
    if rule.kind == "pairwise":
        return [Question(sample, rule), Question(sample, rule, swapped=True)]
    parts = sentences(sample["answer"]) if rule.per_sentence and provider.splits(rule) else ()
    return [Question(sample, rule, part) for part in parts] or [Question(sample, rule)]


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
        orders = None
        if not isinstance(plan, list):
            outcome = plan
        elif rule.kind == "pairwise":
            outcome, orders = _both_orders(next(answered), next(answered))
        elif plan[0].sentence:
            outcome = _weakest(plan, [next(answered) for _ in plan])
        else:
            outcome = next(answered)
        yield sample["sample_id"], rule.id, *_columns(outcome, rule, orders)


def _columns(o: Outcome, rule: Rule, orders: str | None) -> tuple[Any, ...]:
    if isinstance(o, Rated):
        score = rule.scale.by_value[o.value].score if o.score is None else o.score
        said = o.value, score, _passing(o, rule), o.reasoning, o.quote, *(o.span or (None, None))
        return "rated", *said, o.repaired, o.missed, orders, None, None, None
    status, missed, raw = ("unrated", o.missed, o.raw) if isinstance(o, Unrated) else ("skipped", None, None)
    return status, *[None] * 8, missed, orders, o.cause, f"{o.cause}: {o.detail}", raw


def _passing(rated: Rated, rule: Rule) -> float | None:
    if not rated.odds:
        return None
    return min(1.0, sum(p for value, p in rated.odds.items() if rule.scale.by_value[value].passes))


def _weakest(questions: list[Question], outcomes: list[Outcome]) -> Outcome:
    """One failing sentence decides. A pass needs every sentence rated."""
    rule = questions[0].rule
    rated = [(o, q) for o, q in zip(outcomes, questions, strict=True) if isinstance(o, Rated)]
    failing = [(o, q) for o, q in rated if not rule.scale.by_value[o.value].passes]
    if not failing and len(rated) < len(outcomes):
        return next(outcome for outcome in outcomes if not isinstance(outcome, Rated))
    worst, question = min(failing or rated, key=lambda pair: _passing(pair[0], rule) or 0.0)
    if question.sentence and rule.quote_from == "answer":
        worst = replace(worst, quote=question.sentence.text, span=question.sentence[1:])
    return worst


def _both_orders(first: Outcome, swapped: Outcome) -> tuple[Outcome, str | None]:
    """A verdict that flips with the order is a tie."""
    if isinstance(first, Skipped):
        return first, None
    one = first.value if isinstance(first, Rated) else ""
    two = OTHER.get(swapped.value, TIE) if isinstance(swapped, Rated) else ""
    orders = f"{one}/{two}"
    if not isinstance(first, Rated):
        return first, orders
    if not isinstance(swapped, Rated):
        return swapped, orders
    odds = None
    if first.odds and swapped.odds:
        odds = {value: (first.odds[value] + swapped.odds[other]) / 2 for value, other in OTHER.items()}
    reasoning = first.reasoning
    if swapped.reasoning:
        reasoning = f"{reasoning or ''}\n\nWith the answers swapped: {swapped.reasoning}".strip()
    repaired = first.repaired or swapped.repaired
    return Rated(one if one == two else TIE, reasoning, odds=odds, repaired=repaired), orders
