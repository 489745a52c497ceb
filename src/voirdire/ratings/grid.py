"""Ratings as a matrix: a row for each rated item, a column for each rater."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from voirdire.rubric.rule import Rule
from voirdire.rubric.scale import PAIRWISE, Level
from voirdire.stats.intervals import Flags, Floats, Ints

_PASS_OR_FAIL = (Level("pass", 1.0, True), Level("fail", 0.0, False))
_WORTH_A_ROW = 10
"""Items that a task's own criterion needs for statistics of its own, beside its group's."""
NOT_ASKED, OPEN, OPEN_FAILS, OPEN_PASSES = NO_LEVEL = -1, -2, -3, -4
"""The codes that are no level. A verdict is open if it failed or is undecided; a panel that is split
among levels can still agree that they all fail, or all pass."""


@dataclass
class Grid:
    """The ratings on one criterion or group, as a matrix of items by raters."""

    name: str
    scope: str
    levels: Sequence[Level]
    ordered: bool
    raters: list[str]
    codes: Ints
    """Indices into `levels`, or else one of NO_LEVEL."""
    samples: Ints
    clusters: Ints
    weights: Floats
    """The gold labels' weights, and NaN where there is none."""
    sample_id: Callable[[int], str]

    @property
    def pairwise(self) -> bool:
        return {level.value for level in self.levels} == PAIRWISE.by_value.keys() and not self.ordered

    def of(self, rater: str) -> Ints:
        return self.codes[:, self.raters.index(rater)]

    def rated_by(self, raters: Sequence[str]) -> list[str]:
        return [rater for rater in raters if rater in self.raters and (self.of(rater) >= 0).any()]

    def where(self, kept: Flags | Ints) -> "Grid":
        some = {name: getattr(self, name)[kept] for name in ("codes", "samples", "clusters", "weights")}
        return replace(self, **some)

    def at_worst(self, rater: str, reference: str) -> "Grid":
        """With each open verdict of the rater as far from the reference's as it could be."""
        passes = np.array([level.passes for level in self.levels])
        steps = abs(np.subtract.outer(*[np.arange(len(passes))] * 2))
        fits = {OPEN: passes[:, None] != passes, OPEN_FAILS: ~passes, OPEN_PASSES: passes}
        codes, own, truth = self.codes.copy(), self.of(rater), self.of(reference)
        for code, fitting in fits.items():
            rows = (own == code) & (truth >= 0)
            codes[rows, self.raters.index(rater)] = (steps + len(passes) * fitting).argmax(1)[truth[rows]]
        return replace(self, codes=codes)

    def pair(self, a: str, b: str, weighted: bool) -> "Pair":
        one, two = self.of(a), self.of(b)
        both = (one >= 0) & (two >= 0)
        # A label that was not drawn at random stands for itself alone.
        weights = np.nan_to_num(self.weights[both], nan=1.0) if weighted else np.ones(both.sum())
        return Pair(one[both], two[both], weights, self.clusters[both], self.samples[both], len(self.levels))


@dataclass
class Pair:
    """The items that two raters both rated."""

    a: Ints
    b: Ints
    weights: Floats
    clusters: Ints
    samples: Ints
    size: int

    @property
    def weighted(self) -> bool:
        return bool(len(self.weights)) and not np.allclose(self.weights, self.weights[0])

    def matrix(self, weighted: bool = True) -> Floats:
        """Weighted counts are scaled so that they sum to the number of items."""
        weights = self.weights / self.weights.mean() if weighted else None
        cells = np.bincount(self.a.astype(int) * self.size + self.b, weights, self.size**2)
        return cells.reshape(self.size, self.size).astype(float)


def grids(whole: Grid, rule_of_row: Ints, rules: Sequence[Rule]) -> Iterator[Grid]:
    """A grid for each group, and for each criterion that is not a group by itself.

    In `whole`, a code is an index into the levels of the row's own rule.
    """
    order = np.argsort(rule_of_row, kind="stable")
    bounds = np.searchsorted(rule_of_row[order], np.arange(len(rules) + 1))
    rows: dict[Rule, Ints] = {rule: order[bounds[n] : bounds[n + 1]] for n, rule in enumerate(rules)}
    groups: dict[str, list[Rule]] = {}
    for rule in rules:
        if rule.judged and len(rows[rule]):
            groups.setdefault(rule.group, []).append(rule)
    for name, members in groups.items():
        alone = [rule.id for rule in members] == [name]
        yield _pooled(whole, name, "criterion" if alone else "group", members, rows)
        for rule in members:
            if rule.id != name and (rule.task is None or len(rows[rule]) >= _WORTH_A_ROW):
                yield _pooled(whole, rule.id, "criterion", [rule], rows)


def pooled_codes(members: list[Rule]) -> tuple[Sequence[Level], dict[Rule, dict[str, int]]]:
    """Common levels, and the code of each rule's values. Unlike rules are pooled as passes and failures."""
    first = members[0]
    alike = len({tuple((v.value, v.passes) for v in rule.scale.levels) for rule in members}) == 1
    levels = sorted(first.scale.levels, key=lambda level: -level.score) if alike else _PASS_OR_FAIL
    values = [level.value for level in levels]
    return levels, {
        rule: {v.value: values.index(v.value) if alike else int(not v.passes) for v in rule.scale.levels}
        for rule in members
    }


def _pooled(whole: Grid, name: str, scope: str, members: list[Rule], rows: dict[Rule, Ints]) -> Grid:
    levels, codes = pooled_codes(members)
    grid = whole.where(np.concatenate([rows[rule] for rule in members]))
    recoded = []
    for rule in members:
        own = codes[rule].values()
        recoded.append(np.array([*own, *reversed(NO_LEVEL)], np.int8)[whole.codes[rows[rule]]])
    alike = levels is not _PASS_OR_FAIL
    ordered = alike and members[0].kind == "scale" and len({level.score for level in levels}) > 1
    return replace(
        grid, name=name, scope=scope, levels=levels, ordered=ordered, codes=np.concatenate(recoded)
    )
