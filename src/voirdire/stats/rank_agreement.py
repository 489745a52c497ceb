"""Whether two raters put the models in the same order."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from voirdire.row import Row
from voirdire.stats.differences import MOST_MODELS_COMPARED, score_matrix
from voirdire.stats.intervals import UNDEFINED, Floats, around, named

_REPLICATES, _MOST_BUNDLES = 200, 1000


def correlations(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Spearman's rho and Kendall's tau-b along the last axis, for many replicates at once."""
    both = np.stack([a, b])
    ranks, untied, concordance = np.zeros(both.shape), np.zeros(both.shape[:-1]), np.zeros(a.shape[:-1])
    for model in range(a.shape[-1]):  # one against all, since all pairs at once may not fit into memory
        ahead = np.sign(np.nan_to_num(both[..., model, None] - both).round(12))
        ranks[..., model] = ahead.sum(-1)
        untied += abs(ahead).sum(-1)
        concordance += ahead.prod(0).sum(-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        rho = ranks.prod(0).sum(-1) / np.sqrt((ranks**2).sum(-1).prod(0))
        return np.asarray(rho), np.asarray(concordance / np.sqrt(untied.prod(0)))


def _resampled(scores: pl.DataFrame, models: list[str], tasks: pl.Series, weights: Floats) -> Floats:
    """Each model's score, as it is and under each resampling of the tasks."""
    sums, counts = np.zeros((2, len(models), weights.shape[1]))
    step = 20 * _MOST_BUNDLES
    for start in range(0, len(tasks), step):
        matrix = score_matrix(scores, models, tasks[start : start + step]).T
        bundles = np.arange(len(matrix)) % weights.shape[1]
        np.add.at(sums.T, bundles, np.nan_to_num(matrix))
        np.add.at(counts.T, bundles, np.isfinite(matrix))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray((weights @ sums.T) / (weights @ counts.T))


def rank_agreement(scores: pl.DataFrame, raters: Sequence[str]) -> Iterator[Row]:
    """`scores` has the columns judge, model, task and score."""
    models = scores["model"].unique().sort().to_list()[:MOST_MODELS_COMPARED]
    if len(models) < 2 or len(raters) < 2:
        return
    tasks = scores["task"].unique().sort()
    weights = np.random.default_rng(0).exponential(size=(_REPLICATES + 1, min(len(tasks), _MOST_BUNDLES)))
    weights[0] = 1
    means = {r: _resampled(scores.filter(judge=r), models, tasks, weights) for r in raters}
    for a, b in combinations(raters, 2):
        both = np.isfinite(means[a][0] + means[b][0])
        row: Row = {"rater_a": a, "rater_b": b, "models": int(both.sum()), "reason": None}
        row |= named("spearman", UNDEFINED) | named("kendall", UNDEFINED)
        if both.sum() < 3:
            yield row | {"reason": "they share fewer than three models"}
            continue
        for name, values in zip(
            ("spearman", "kendall"), correlations(means[a][:, both], means[b][:, both]), strict=True
        ):
            row |= named(name, around(float(values[0]), values[1:] if len(tasks) > 1 else values[:0]))
        yield row | ({} if row["kendall"] is not None else {"reason": "one of them scores all models alike"})
