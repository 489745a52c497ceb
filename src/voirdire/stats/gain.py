"""Whether a variant of a judge matches the labels more often than the current one."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from voirdire.digest import stable_random
from voirdire.stats.intervals import TAIL, Floats, Ints, normal

_FALSE_CLAIMS = 0.05
_ENOUGH_FOR_A_COIN = 30


def split(tasks: Iterable[str], earlier: Mapping[str, str], seed: int) -> dict[str, str]:
    """Each task's part, `dev` or `test`, by a seeded coin. A task keeps its `earlier` part.

    A coin could put all of a few tasks into one part, so each of those goes to the smaller.
    """
    parts, sizes = dict(earlier), Counter(earlier.values())
    coins = {task: stable_random(seed, "tuning", task) for task in tasks if task not in earlier}
    few = len(parts) + len(coins) < _ENOUGH_FOR_A_COIN
    for task in sorted(coins, key=coins.__getitem__):
        is_dev = sizes["dev"] <= sizes["test"] if few else coins[task] < 0.5
        parts[task] = "dev" if is_dev else "test"
        sizes[parts[task]] += 1
    return parts


def share_out(keys: Sequence[str], earlier: Mapping[str, float]) -> dict[str, float]:
    """For each comparison, earlier or new, the chance of a false "better" that it may take.

    The first k comparisons share k / (k + 1) of 5 %, so that the sum stays under 5 % however many follow.
    Nor does any get more than Bonferroni's share of a 95 % interval's tail.
    """
    new = [key for key in dict.fromkeys(keys) if key not in earlier]
    before, total = len(earlier), len(earlier) + len(new)
    fresh = _FALSE_CLAIMS * (total / (total + 1) - before / (before + 1))
    tails = {**earlier, **{key: fresh / len(new) for key in new}}
    return {key: min(tail, TAIL / total) for key, tail in tails.items()}


def luck_of_the_best(candidates: int) -> float:
    """How many standard errors the best of equal, independent candidates lies above the truth (Blom)."""
    return normal(0.625 / (candidates + 0.25))


def least_tasks(tail: float) -> int:
    """With fewer tasks, no gain is sure, even if every task gains alike."""
    square = normal(tail) ** 2
    return math.floor((square + math.sqrt(square**2 + 4 * square)) / 2) + 1


def paired_gain(
    changes: Floats, weights: Floats, tasks: Ints, tail: float = TAIL
) -> tuple[float, float, float]:
    """The weighted mean of changes from -1 to 1, with the ends of its interval.

    The interval holds each gain that a score test on the tasks' sums accepts. One imaginary task, which
    changes as much as the others that changed, keeps a few changes in one direction from looking sure.
    """
    shares = weights / weights.sum()
    sums, sizes = np.bincount(tasks, shares * changes), np.bincount(tasks, shares)
    gain, changed = float(sums.sum()), sums[abs(sums) > 1e-12]
    imaginary = max(float(changed @ changed) / max(len(changed), 1), float(np.mean(shares**2)))
    # The test accepts g where (gain - g)^2 <= z^2 * (sum((sums - g * sizes)^2) + imaginary).
    square = normal(tail) ** 2
    a, b = 1 - square * float(sizes @ sizes), gain - square * float(sums @ sizes)
    c = gain**2 - square * (float(sums @ sums) + imaginary)
    if a <= 0:
        return gain, -1.0, 1.0
    half = math.sqrt(b * b - a * c)
    return gain, max(-1.0, (b - half) / a), min(1.0, (b + half) / a)
