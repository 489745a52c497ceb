"""How far two raters agree."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from voirdire.ratings.grid import Grid, Pair
from voirdire.row import Row
from voirdire.stats import coefficients
from voirdire.stats.intervals import UNDEFINED, Floats, around, effective_size, named, wilson

_PATTERNS, _EXAMPLES = 3, 3
_ON_SCALES: dict[str, Callable[[Floats], Floats]] = {
    "kappa_linear": partial(coefficients.kappa, power=1),
    "kappa_quadratic": partial(coefficients.kappa, power=2),
}


def agreement_rows(grid: Grid, raters: Sequence[str], weighted: bool = False) -> Iterator[Row]:
    for a, b in combinations(grid.rated_by(raters), 2):
        pair = grid.pair(a, b, weighted)
        row = {"criterion": grid.name, "scope": grid.scope, "rater_a": a, "rater_b": b}
        yield row | measures(pair, grid) | {"patterns": _patterns(pair, grid)}


def measures(pair: Pair, grid: Grid) -> Row:
    statistics: dict[str, Callable[[Floats], Floats]] = {
        "kappa": coefficients.kappa,
        "alpha": partial(coefficients.alpha, ordinal=grid.ordered),
    }
    if grid.ordered or len(grid.levels) <= 2:
        statistics["distance"] = coefficients.distance
    row: Row = {"n": len(pair.a), "weighted": pair.weighted}
    for name in ("agreement", "kappa", "alpha", "distance", *_ON_SCALES):
        row |= named(name, UNDEFINED)
    row |= {"reason": None, "levels": [level.value for level in grid.levels], "confusion": None}
    if not len(pair.a):
        return row | {"reason": "no item was rated by both"}
    matrix = pair.matrix()
    size = effective_size(pair.a == pair.b, pair.weights, pair.clusters)
    share = min(1.0, float(matrix.trace() / matrix.sum()))
    row |= named("agreement", (share, *wilson(share, size)))
    stack = np.concatenate([matrix[None], coefficients.replicates(matrix, size)])
    for name, statistic in (statistics | (_ON_SCALES if grid.ordered else {})).items():
        values = statistic(stack)
        row |= named(name, around(round(float(values[0]), 12) + 0.0, values[1:]))
    if row["kappa"] is None:
        row["reason"] = f"kappa and alpha are undefined: both always say {grid.levels[pair.a[0]].value}"
    return row | {"confusion": pair.matrix(weighted=False).astype(int).tolist()}


def _patterns(pair: Pair, grid: Grid) -> list[Row]:
    """The commonest ways to disagree, each with some of its samples."""
    if not len(pair.a):
        return []
    counts = pair.matrix(weighted=False)
    np.fill_diagonal(counts, 0)
    patterns = []
    for cell in np.argsort(-counts, axis=None, kind="stable")[:_PATTERNS]:
        a, b = divmod(int(cell), pair.size)
        if counts[a, b]:
            samples = pair.samples[(pair.a == a) & (pair.b == b)][:_EXAMPLES]
            values = {"a": grid.levels[a].value, "b": grid.levels[b].value}
            patterns.append(
                values | {"n": int(counts[a, b]), "examples": [grid.sample_id(s) for s in samples]}
            )
    return patterns
