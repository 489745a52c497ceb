"""What the humans would have given: prediction-powered inference with power tuning.

The panel's scores on all answers are corrected by their error on the labelled ones. The labels are
weighted by their inclusion probabilities, and the interval is for these very answers.
"""

import math
from dataclasses import dataclass

import numpy as np

from voirdire.stats.intervals import Floats, Ints, student

LEAST_LABELS = 20


@dataclass(frozen=True)
class Corrected:
    """A mean corrected by labels, with its interval."""

    score: float
    low: float
    high: float
    trust: float
    """Lambda: 0 ignores the panel, 1 takes its scores at face value."""


def corrected_mean(
    labels: Floats,
    predicted: Floats,
    weights: Floats,
    mean_predicted: float,
    parts: Floats | float = 1.0,
    heaviest: float = 0.0,
    lowest: float = 0.0,
) -> Corrected:
    """`predicted` is for the labelled answers, and `mean_predicted` is over all of them.

    `parts` is what each labelled answer counts for in the mean, and `heaviest` the largest share of
    the mean that one unlabelled answer has. Scores run from `lowest` to 1.
    """
    share = weights * parts / (weights * parts).sum()
    y, f = labels - share @ labels, predicted - share @ predicted
    leverage = share**2 * np.clip(1 - 1 / weights, 0, 1)
    spread = leverage @ f**2
    trust = float(np.clip(leverage @ (y * f) / spread, 0, 1)) if spread > 1e-15 else 0.0
    score = float(share @ labels + trust * (mean_predicted - share @ predicted))
    n = max(3.0, 1 / float(share @ share))
    # One imaginary error of a whole point: a few labels can miss the panel's rare mistakes.
    unseen = max(float(share @ leverage), heaviest**2)
    half = float(student(n - 2)) * math.sqrt(leverage @ (y - trust * f) ** 2 * n / (n - 2) + unseen)
    low, middle, high = np.clip([score - half, score, score + half], lowest, 1).tolist()
    return Corrected(middle, low, high, trust)


def absent_tasks_margin(errors: Floats, weights: Floats, tasks: Ints, absent: float) -> float:
    """What to add in squares to half of an interval, if the random share `absent` of the tasks has no labels.

    It is 0 unless the errors on one task resemble each other.
    """
    share = weights / weights.sum()
    terms, count = share * (errors - share @ errors), max(len(np.unique(tasks)), 2)
    sums = np.bincount(tasks, terms)
    between = float(sums @ sums) * count / (count - 1) - float(terms @ terms)
    return float(student(count - 1)) * math.sqrt(absent * max(between, 0))
