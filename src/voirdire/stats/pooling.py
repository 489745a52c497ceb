"""A corrected mean for each of many groups, such as models, from a few labels on each.

A group's own labels give a noisy estimate. What the judges say of the group, corrected by their error on all
groups, gives a steady one that may be biased. The two are weighed by how far the judges' error seems to
differ between groups (the model of Fay and Herriot). All values run from 0 to 1.
"""

from dataclasses import dataclass

import numpy as np

from voirdire.stats.intervals import Floats, Ints, Z

LEAST_TO_POOL = 50
"""Labels in all. A group with as many of its own does better to go by those alone."""
# What is believed before any label, as standard deviations.
_SLOPE_WITHIN, _SLOPE_BETWEEN, _ONE_JUDGE = 0.5, 0.4, 0.4
_USUAL_OFFSET = 0.05
_OFFSETS = np.geomspace(0.01, 0.6, 30)
"""The standard deviations that are tried for the groups' own offsets."""
_CAUTION = 0.9
"""Intervals take the offsets to be as large as this quantile of what the labels allow."""
_BORROWED_LABELS = 20
"""What the noise of all groups counts for, beside a group's own labels."""


@dataclass(frozen=True)
class Pooled:
    """An entry for each group. The covariance of the scores' errors is `diag(own) + shared @ shared.T`."""

    score: Floats
    low: Floats
    high: Floats
    own: Floats
    shared: Floats
    noise: Floats
    """The variance of one label about what the judges predict for it."""


def pooled_means(groups: Ints, said: Floats, labels: Floats, weights: Floats, parts: Floats) -> Pooled:
    """Each argument has a row for each item, and the groups are numbered from 0 with no gaps.

    `said` has the panel's score in its first column, and each judge's in any others. `labels` is NaN where
    there is none, `weights` are inverse probabilities, and `parts` is what an item counts for in its group.
    """
    parts = parts / np.bincount(groups, parts)[groups]
    features = np.column_stack([said[:, 0], said[:, 1:] - said[:, :1]])
    means = np.column_stack([np.bincount(groups, parts * x) for x in features.T]).astype(float)
    drawn = np.flatnonzero(np.isfinite(labels))
    errors, within = labels[drawn] - said[drawn, 0], features[drawn] - means[groups[drawn]]
    direct, variance, noise = _direct(groups[drawn], errors, within, weights[drawn], parts[drawn], len(means))

    # A group of few items differs from the others by chance too.
    chance = noise * np.bincount(groups, parts**2)
    slopes = [_SLOPE_BETWEEN, *[_ONE_JUDGE] * (features.shape[1] - 1)]
    between = np.column_stack([np.ones(len(means)), (means - means.mean(0)) * slopes])
    fits = [_fit(direct, variance, between, offset**2 + chance) for offset in _OFFSETS]
    belief = np.array([fit.log_likelihood for fit in fits])
    belief = np.exp(belief - belief.max()) * _OFFSETS / (1 + (_OFFSETS / _USUAL_OFFSET) ** 2)
    belief /= belief.sum()
    error = belief @ np.array([fit.error for fit in fits])

    offsets = _OFFSETS[np.searchsorted(belief.cumsum(), _CAUTION)] ** 2 + chance
    usual = _fit(direct, variance, between, offsets)
    low, high = np.minimum(error, usual.error) - usual.half, np.maximum(error, usual.error) + usual.half
    # Any one group may be the exception that the judges favour, with a larger offset and more errors than
    # the others. Its interval reaches out to that, on the side to which its own labels point.
    apart = np.where(np.isfinite(variance), direct - error, 0)
    exception = _fit(direct, variance * (1 + abs(apart) / noise), between, offsets + apart**2)
    low = np.where(apart < 0, np.minimum(low, exception.error - exception.half), low)
    high = np.where(apart > 0, np.maximum(high, exception.error + exception.half), high)
    score, low, high = (means[:, 0] + [error, low, high]).clip(0, 1)
    return Pooled(score, low, high, exception.own, exception.shared, noise)


def _direct(
    groups: Ints, errors: Floats, within: Floats, weights: Floats, parts: Floats, count: int
) -> tuple[Floats, Floats, Floats]:
    """The panel's mean error on each group by its own labels, the variance of that, and that of one label.

    One regression for all groups takes out what is due to which of a group's items were drawn.
    """
    share = weights * parts / np.bincount(groups, weights * parts)[groups]
    labelled = np.bincount(groups, minlength=count)
    stands_for = share * labelled[groups]
    centred = errors - stands_for @ errors / len(errors)
    ridge = np.eye(within.shape[1]) * (centred.var() + 1e-6) / _SLOPE_WITHIN**2
    weighted = within.T * stands_for
    rest = errors - within @ np.linalg.solve(weighted @ within + ridge, weighted @ centred)
    direct = np.bincount(groups, share * rest, count).astype(float)

    squares = np.bincount(groups, stands_for * (rest - direct[groups]) ** 2, count)
    concentration = np.bincount(groups, share**2, count)
    freedom = labelled * (1 - concentration)
    # There may be no group with two labels, so five imaginary ones vary as all labels do. One imaginary
    # error of half a point stands for the rare mistakes that a few labels can miss.
    usual = (squares.sum() + 5 * rest.var() + 0.25) / (freedom.sum() + 5)
    usual *= 1 + within.shape[1] / len(errors)
    noise = (squares + _BORROWED_LABELS * usual) / (freedom + _BORROWED_LABELS)
    unlabelled = np.bincount(groups, share**2 * np.clip(1 - 1 / weights, 0, 1), count)
    return direct, np.where(labelled > 0, noise * unlabelled, np.inf), noise


@dataclass(frozen=True)
class _Fit:
    error: Floats
    own: Floats
    shared: Floats
    log_likelihood: float

    @property
    def half(self) -> Floats:
        return np.asarray(Z * np.sqrt(self.own + (self.shared**2).sum(1)))


def _fit(direct: Floats, variance: Floats, between: Floats, offsets: Floats) -> _Fit:
    """The panel's error on each group, if the groups' own offsets have the variance `offsets`.

    The columns of `between` are scaled so that their coefficients are standard normal before any label.
    """
    precision = 1 / (variance + offsets)
    root = np.linalg.cholesky(np.eye(between.shape[1]) + (between.T * precision) @ between)
    loadings = np.linalg.solve(root, between.T).T
    evidence = loadings.T @ (precision * direct)
    borrowed = 1 - offsets * precision
    misfit = precision @ direct**2 - evidence @ evidence
    volume = 2 * np.log(root.diagonal()).sum() - np.log(precision[precision > 0]).sum()
    return _Fit(
        error=borrowed * (loadings @ evidence) + (1 - borrowed) * direct,
        own=borrowed * offsets,
        shared=borrowed[:, None] * loadings,
        log_likelihood=-float(misfit + volume) / 2,
    )
