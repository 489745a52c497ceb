"""The differences between models, with intervals that hold at 95 % for all pairs at once (Bonferroni)."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from voirdire.stats.completeness import LEAST_SHARED
from voirdire.stats.intervals import TAIL, Flags, Floats, half_width, normal

MOST_MODELS_COMPARED = 300
_TASKS_AT_ONCE = 20_000


@dataclass
class Differences:
    """Square matrices, each entry being the row's model less the column's."""

    mean: Floats
    half: Floats
    tasks: Floats
    """How many both have a score on."""
    paired: Flags
    ahead: Flags
    holds: Flags
    """It is ahead even in its own worst case, which is above the other's best."""


def score_matrix(
    scores: pl.DataFrame, models: list[str], tasks: pl.Series, column: str = "score", absent: float = np.nan
) -> Floats:
    """Models by tasks. A null is NaN, and a cell that has no row is `absent`."""
    known = scores.filter(pl.col("model").is_in(models), pl.col("task").is_in(tasks.implode()))
    rows = known["model"].cast(pl.Enum(models)).to_physical().to_numpy()
    columns = known["task"].cast(pl.Enum(tasks)).to_physical().to_numpy()
    matrix = np.full((len(models), len(tasks)), absent)
    matrix[rows, columns] = known[column].to_numpy()
    return matrix


def differences(scores: pl.DataFrame, board: pl.DataFrame, lowest: float = 0) -> Differences:
    """`scores` has a row for each task that a model has, and `board` one for each model to compare.

    Pairing by task takes the tasks' own difficulty out of the comparison.
    """
    models = board["model"].to_list()
    tail = _tail(len(models))
    tasks = scores["task"].unique().sort()
    seen, worst = np.zeros((2, 3, len(models), len(models)))
    for start in range(0, len(tasks), _TASKS_AT_ONCE):
        some = tasks[start : start + _TASKS_AT_ONCE]
        matrix = score_matrix(scores, models, some)
        seen += _moments(matrix, matrix)
        worst += _moments(score_matrix(scores, models, some, "worst_case", absent=float(lowest)), matrix)
    own = board["tasks"].to_numpy()
    paired = seen[0] >= LEAST_SHARED * np.minimum.outer(own, own)
    mean, half = np.where(paired, _paired(seen, tail), _unpaired(board, "score", tail))
    least, margin = np.where(paired, _paired(worst, tail), _unpaired(board, "worst_case", tail))
    ahead = _without_circles(mean > half)
    out_of_reach = np.greater.outer(board["worst_case"].to_numpy(), board["best_case"].to_numpy())
    return Differences(mean, half, seen[0], paired, ahead, ahead & (least > margin) & out_of_reach)


def paired_difference(gaps: Floats, models: int = 2) -> tuple[float, float]:
    """The mean of the tasks' differences, and half of its interval, as `differences` has them."""
    moments = np.array([len(gaps), gaps.sum(), gaps @ gaps])
    mean, half = np.asarray(_paired(moments, _tail(models)))
    return float(mean), float(half)


def _tail(models: int) -> float:
    return TAIL / max(1, models * (models - 1) // 2)


def _moments(a: Floats, b: Floats) -> Floats:
    """For each row of `a` less each row of `b`: the number of differences, their sum and their squares'."""
    has_a, has_b = np.isfinite(a).astype(float), np.isfinite(b).astype(float)
    a, b = np.nan_to_num(a), np.nan_to_num(b)
    squares = a**2 @ has_b.T + has_a @ (b**2).T - 2 * a @ b.T
    return np.stack([has_a @ has_b.T, a @ has_b.T - has_a @ b.T, np.maximum(squares, 0)])


def _paired(moments: Floats, tail: float) -> ArrayLike:
    """The mean difference, and half of its t interval.

    A t test errs too often on scores with few values. So the interval also reaches zero wherever
    flipping the differences' signs at random could give such a sum: six wins of six are needed.
    """
    n, sums, squares = moments
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = sums / n
        half = half_width((squares - sums * mean) / (n - 1), n, tail)
        by_chance = abs(sums) <= (normal(tail) + 1 / np.sqrt(n)) * np.sqrt(squares)
    return mean, np.where(by_chance, np.maximum(half, abs(mean)), half)


def _unpaired(board: pl.DataFrame, column: str, tail: float) -> ArrayLike:
    """Each model's mean in the column less each model's score, and half of Banerjee's interval."""

    def half(name: str) -> Floats:
        tasks = board["tasks"].cast(pl.Float64).to_numpy()
        return half_width(board[f"{name}_variance"].to_numpy(), tasks, tail)

    mean = np.subtract.outer(board[column].to_numpy(), board["score"].to_numpy())
    return mean, np.hypot.outer(half(column), half("score"))


def _without_circles(ahead: Flags) -> Flags:
    """On different tasks, A can beat B, B beat C and C beat A. No order honours that, so they tie."""
    reaches = ahead
    for _ in range(len(ahead).bit_length()):
        reaches = reaches | (reaches * 1.0 @ reaches > 0)
    return ahead & ~reaches.T
