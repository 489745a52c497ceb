"""Alerts from comparing verdicts: a constant judge, and one far from the others."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from voirdire.ratings.grid import NO_LEVEL, Grid
from voirdire.results.alerts.alert import LEAST_ITEMS, SURE, Alert
from voirdire.results.votes import GOLD, Votes
from voirdire.stats.intervals import Floats

_CONSTANT, _FAR, _POOR_KAPPA = 0.95, 0.15, 0.2


def alerts(votes: Votes) -> Iterator[Alert]:
    groups = {rule.group for rule in votes.rules}
    for grid in votes.grids():
        judges = grid.rated_by(votes.judges)
        if grid.name in groups:
            yield from _constant(grid, judges, alone=len(groups) == 1)
            yield from _far(grid, judges)


def _surely_over(values: Floats, least: float) -> bool:
    if len(values) < LEAST_ITEMS:
        return False
    return bool(values.mean() > least and values.mean() > SURE * values.std() / math.sqrt(len(values)))


def _constant(grid: Grid, judges: list[str], alone: bool) -> Iterator[Alert]:
    """Where nearly every answer does pass, saying so is no fault. So others must see more variety."""
    for judge in judges:
        codes = grid.of(judge)[grid.of(judge) >= 0]
        usual = int(np.bincount(codes).argmax())
        share = float((codes == usual).mean())
        if len(codes) < LEAST_ITEMS or share < _CONSTANT:
            continue
        pairs = [grid.pair(judge, other, False) for other in grid.rated_by([*judges, GOLD]) if other != judge]
        gaps = [(pair.a == usual) * 1.0 - (pair.b == usual) for pair in pairs]
        if any(_surely_over(gap, 0.1) for gap in gaps) or (not pairs and (alone or share == 1)):
            message = (
                f"{judge} says {grid.levels[usual].value} for {share:.0%} on {grid.name}. It may not "
                "be telling answers apart."
            )
            yield Alert("constant", message, judge, grid.name)


def _far(grid: Grid, judges: list[str]) -> Iterator[Alert]:
    scores = np.array([*(level.score for level in grid.levels), *[np.nan] * len(NO_LEVEL)], np.float32)
    given = {judge: scores[grid.of(judge)] for judge in judges}
    if len(judges) == 2:
        yield from _apart(grid, given)
    if len(judges) < 3:
        return
    apart, pairs = (np.zeros((len(judges), len(grid.codes)), np.float32) for _ in range(2))
    for a, b in combinations(range(len(judges)), 2):
        gap = abs(given[judges[a]] - given[judges[b]])
        apart[[a, b]] += np.nan_to_num(gap)
        pairs[[a, b]] += np.isfinite(gap)
    all_apart, all_pairs = apart.sum(0) / 2, pairs.sum(0) / 2
    for number, judge in enumerate(judges):
        known = pairs[number] > 1
        own = apart[number][known] / pairs[number][known]
        others = (all_apart - apart[number])[known] / (all_pairs - pairs[number])[known]
        if _surely_over(own - others, _FAR):
            message = (
                f"On {grid.name}, {judge}'s scores are {own.mean():.2f} from the others' on average; "
                f"theirs are {others.mean():.2f} from each other."
            )
            yield Alert("outlier", message, judge, grid.name)


def _apart(grid: Grid, given: dict[str, Floats]) -> Iterator[Alert]:
    """Of two judges, either could be the wrong one."""
    from voirdire.ratings.agreement import measures

    (a, one), (b, two) = given.items()
    gaps = (one - two)[np.isfinite(one - two)]
    if not _surely_over(abs(gaps), _FAR):
        return
    found = measures(grid.pair(a, b, False), grid)
    kappa = found["kappa_quadratic_high" if grid.ordered else "kappa_high"]
    if _surely_over(gaps, _FAR) or _surely_over(-gaps, _FAR) or (kappa is not None and kappa < _POOR_KAPPA):
        means = f"mean scores {np.nanmean(one):.2f} and {np.nanmean(two):.2f}"
        if grid.pairwise:  # its scores are those of answer A, which chance may have chosen
            means = f"the same verdict on {(gaps == 0).mean():.0%} of the pairs"
        message = (
            f"{a} and {b} are far apart on {grid.name}: {means}, kappa {found['kappa']:.2f}. Labels "
            "would tell which to trust."
        )
        yield Alert("outlier", message, a if gaps.mean() > 0 else b, grid.name)
