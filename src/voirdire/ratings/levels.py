"""Working out a criterion's scale from the values that its raters used."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from voirdire.errors import InputError
from voirdire.ratings.match import level_of, outcome
from voirdire.rubric.scale import PAIRWISE, Level, Scale, binary_scale
from voirdire.text.labels import folded, number

_MOST_LEVELS = 101


def judged_scales(results: Path) -> dict[str, Scale]:
    """The scale of each criterion of a run, unless its tasks differ in that."""
    from voirdire.rubric.stored import stored_rules
    from voirdire.store.results import Results

    with Results(results) as opened:
        rules = stored_rules(opened.rows("FROM criteria"))
    scales: dict[str, set[Scale]] = {}
    for rule in rules:
        scales.setdefault(rule.criterion, set()).add(rule.scale)
    return {criterion: own.pop() for criterion, own in scales.items() if len(own) == 1}


def infer_scale(
    criterion: str,
    used: Mapping[str, Counter[str]],
    levels: Sequence[str],
    passing: Sequence[str],
    judged: Scale | None,
) -> tuple[Scale, bool]:
    """The scale, and whether its levels have an order. `used` counts each rater's values.

    `judged` is the scale that a run had for it. Values do not say which of them are faults, so all pass
    unless `judged`, `levels` or `passing` tells.
    """
    every = sum(used.values(), Counter[str]())
    scale, ordered = binary_scale(), False
    if judged and not levels and all(level_of(value, judged) for value in every):
        scale, ordered = judged, not judged.binary and judged != PAIRWISE
    elif levels or all(map(outcome, every)) or not all(level_of(value, scale) for value in every):
        values, ordered = (list(levels), True) if levels else _levels(used, every)
        if len(values) > _MOST_LEVELS:
            raise InputError(
                f"{criterion!r} has {len(values):,} different values. Name its levels with --levels."
            )
        scale = _scale(values, ordered)
    if not levels and scale is not judged:
        scale = replace(scale, levels=tuple(replace(level, passes=True) for level in scale.levels))
    # In `--pass no,1`, the 1 is for another criterion, though it can also mean yes.
    own = [value for value in passing if scale.find(value)] or passing
    chosen = {found[0].value for value in own if (found := level_of(value, scale))}
    if chosen:
        marked = [replace(level, passes=level.value in chosen) for level in scale.levels]
        scale = Scale(
            tuple(marked if ordered else (replace(v, score=float(v.passes)) for v in marked)), scale.binary
        )
    return scale, ordered


def _levels(used: Mapping[str, Counter[str]], every: Counter[str]) -> tuple[list[str], bool]:
    """From best to worst, where that can be told."""
    numbers = [{number(value) for value in values} for values in used.values() if values]
    if not any(None in own for own in numbers):
        known = [{n for n in own if n is not None} for own in numbers]
        # Raters who gave whole numbers show the range. Others' averages may lie between or beyond.
        whole = set().union(*(own for own in known if all(n.is_integer() for n in own)))
        distinct = sorted(set().union(*known))
        if (
            len(whole) > 1
            and max(whole) - min(whole) < _MOST_LEVELS
            and (whole == set(distinct) or len(distinct) > 11)
        ):
            distinct = list(range(int(min(whole)), int(max(whole)) + 1))
        return [f"{n:g}" for n in distinct], True
    spellings = {folded(value): value.removesuffix(".") for value, _ in reversed(every.most_common())}
    if spellings.keys() <= set("abcdef"):  # grades
        return sorted(label.upper() for label in spellings), True
    return list(reversed(spellings.values())), False


def _scale(values: list[str], ordered: bool) -> Scale:
    numbers = [n for value in values if (n := number(value)) is not None]
    places = (
        numbers
        if len(numbers) == len(values)
        else [-n if ordered else -min(n, 1) for n in range(len(values))]
    )
    low, span = min(places), (max(places) - min(places)) or 1
    scores = [(place - low) / span if len(values) > 1 else 1.0 for place in places]
    return Scale(
        tuple(Level(value, score, score >= 0.5) for value, score in zip(values, scores, strict=True))
    )
