"""95 % intervals."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Estimate = tuple[float | None, float | None, float | None]
"""A value, and the low and the high end of its interval."""

Z, TAIL = 1.959963984540054, 0.025
UNDEFINED: Estimate = (None, None, None)
_CLUSTERS_TO_TRUST = 10


def student(freedom: Any, tail: float = TAIL) -> Any:
    from scipy.special import stdtrit

    return stdtrit(freedom, 1 - tail)


def normal(tail: float) -> float:
    return NormalDist().inv_cdf(1 - tail)


def half_width(variance: Any, tasks: Any, tail: float = TAIL) -> Floats:
    """Half of a t interval. Where all tasks agree exactly, the share of others that may have gone unseen."""
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = student(tasks - 1, tail) * np.sqrt(np.maximum(variance, 0) / tasks)
        return np.where(tasks < 2, np.nan, np.where(variance > 1e-12, spread, 1 - tail ** (1 / tasks)))


def wilson(share: float, n: float) -> tuple[float, float]:
    middle = (share + Z * Z / (2 * n)) / (1 + Z * Z / n)
    half = Z * math.sqrt(max(share * (1 - share), 0) / n + Z * Z / (4 * n * n)) / (1 + Z * Z / n)
    return max(0.0, min(share, middle - half)), min(1.0, max(share, middle + half))


def effective_size(hits: Flags, weights: Floats, clusters: Ints) -> float:
    """How many independent, equally weighted items would pin this share down as well."""
    total = weights.sum()
    share = weights @ hits / total
    kish = float(total**2 / (weights @ weights))
    count = np.count_nonzero(np.bincount(clusters))
    if count < _CLUSTERS_TO_TRUST or not 1e-12 < share < 1 - 1e-12:
        return kish
    sums = np.bincount(clusters, weights * (hits - share))
    variance = sums @ sums / total**2
    return min(kish, float(share * (1 - share) / max(variance, 1e-300)))


def proportion(hits: Flags, weights: Floats, clusters: Ints) -> Estimate:
    if not len(hits):
        return UNDEFINED
    share = min(1.0, float(weights @ hits / weights.sum()))
    return share, *wilson(share, effective_size(hits, weights, clusters))


def around(point: float, replicates: Floats) -> Estimate:
    """The middle 95 % of the replicates, widened to hold the point."""
    defined = np.sort(replicates[np.isfinite(replicates)])
    if not math.isfinite(point):
        return UNDEFINED
    if not len(defined):
        return point, None, None
    tail = int(0.025 * len(defined))
    return point, min(point, float(defined[tail])), max(point, float(defined[-1 - tail]))


def named(name: str, estimate: Estimate) -> dict[str, float | None]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
