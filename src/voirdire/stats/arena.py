"""Ratings on the Elo scale, for the models that a chain of battles connects."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from voirdire.stats.bradley_terry import Games, Strengths, fit, imaginary_ties, strengths_of
from voirdire.stats.intervals import TAIL, Flags, Floats, Ints

MEAN_RATING, POINTS = 1000, 400 / math.log(10)
"""A gap of 400 points is odds of ten to one."""
_CLEARLY_LONGER = 8
"""With this, the second covariate is near its end once one answer is half as long again as the other."""


@dataclass(frozen=True)
class Battles:
    """The rated battles of one judge on one criterion, among models that are numbered from 0."""

    games: Games
    tasks: Ints
    lengths: Floats
    """A row for each battle: the length of a's answer, and that of b's."""
    identical: Flags

    def among(self, models: Ints) -> "Battles":
        """With the models numbered anew. They are in rising order, and have no other opponents."""
        games, kept = self.games, np.isin(self.games.a, models)
        a, b = (np.searchsorted(models, side[kept]) for side in (games.a, games.b))
        own = Games(len(models), a, b, games.score[kept], games.weight[kept])
        return Battles(own, self.tasks[kept], self.lengths[kept], self.identical[kept])


@dataclass(frozen=True)
class League:
    """The ratings of some connected models. Each estimate is a value, its low end and its high end."""

    models: Ints
    rating: Floats
    equal_length: Floats
    standing: Floats
    """Each one's rating if it had lost its unrated battles, and every model its forfeits."""
    ahead: Flags
    """Whether the model of each row is surely ahead of that of each column, for all pairs at once."""
    equal_length_gaps: Floats
    """In log odds, on answers that differ."""

    def places(self, ranked: Flags) -> tuple[Ints, Ints, Ints]:
        """Each model's rank, and the best and the worst that it could have.

        As on the leaderboard, a model that is not `ranked` takes a place only from those it surely beats.
        """
        standing = self.standing.round(3)
        beaten = np.where(self.ahead & ranked, standing, -np.inf).max(1)
        rank = 1 + ((standing > standing[:, None]) & (ranked | (beaten >= standing[:, None]))).sum(1)
        best, worst = 1 + self.ahead.sum(0), len(rank) - self.ahead.sum(1)
        return rank, np.minimum(best, rank), np.maximum(worst, rank)


def leagues(battles: Battles, forfeits: Floats, unrated: Floats) -> Iterator[League]:
    """The largest first. A model without battles is in none.

    `forfeits` counts the battles that the model of each row had no answer for against that of each column.
    `unrated` counts those between them that have no verdict for another reason.
    """
    _, league = connected_components(battles.games.wins() > 0, directed=False)
    sizes = np.bincount(league)
    for number in np.argsort(-sizes, kind="stable")[: (sizes > 1).sum()]:
        models = np.flatnonzero(league == number)
        within = np.ix_(models, models)
        yield _league(models, battles.among(models), forfeits[within], unrated[within])


def _league(models: Ints, battles: Battles, forfeits: Floats, unrated: Floats) -> League:
    games, n = battles.games, len(models)
    prior = imaginary_ties(games)
    plain, equal = fit(games, battles.tasks, prior), _at_equal_length(battles, prior)
    worst = _worst_cases(games.wins() + prior.wins() + forfeits.T, unrated)
    least_gaps = np.minimum(np.subtract.outer(plain.value, plain.value), worst.diagonal()[:, None] - worst)
    level = _with_identical(equal, battles, prior)
    return League(
        models=models,
        rating=_elo(_with_ends(plain.value, plain.margins())),
        equal_length=_elo(_with_ends(level.value, np.maximum(level.margins(), plain.margins()))),
        standing=_elo(worst.diagonal()),
        ahead=least_gaps > plain.gap_margins(TAIL / math.comb(n, 2)),
        equal_length_gaps=_with_ends(np.subtract.outer(equal.value, equal.value), equal.gap_margins()),
    )


def _at_equal_length(battles: Battles, prior: Games) -> Strengths:
    """A judge may reward any extra length, only a clear excess, or more of it, as a share or in characters.

    Identical answers are left out. They would pass for proof that the models tie at equal length.
    """
    excess = battles.lengths[:, 0] - battles.lengths[:, 1]
    share, usual = excess / battles.lengths.sum(1).clip(1), max(float(np.sqrt(np.mean(excess**2))), 1)
    shapes = np.sign(excess), np.tanh(_CLEARLY_LONGER * share), share, np.tanh(excess / (2 * usual))
    games = replace(battles.games, weight=battles.games.weight * ~battles.identical)
    return fit(games, battles.tasks, prior, np.column_stack(shapes))


def _with_identical(differing: Strengths, battles: Battles, prior: Games) -> Strengths:
    """From the strengths on answers that differ, those on all battles, in which identical answers tie.

    So a copy of a model gets that model's rating. The errors are carried over by the delta method.
    """
    same = replace(battles.games, weight=battles.games.weight * battles.identical).wins()
    all_wins = battles.games.wins() + prior.wins()
    met, chance = all_wins + all_wins.T, expit(np.subtract.outer(differing.value, differing.value))
    open_ = met - same - same.T
    value = strengths_of(open_ * chance + (same + same.T) / 2)
    fitted = expit(np.subtract.outer(value, value))
    pull, stiffness = _laplacian(open_ * chance * (1 - chance)), _laplacian(met * fitted * (1 - fitted))
    slope = np.linalg.solve(stiffness + 1, pull)
    return Strengths(value, slope @ differing.covariance @ slope.T, differing.tasks)


def _laplacian(weights: Floats) -> Floats:
    return np.asarray(np.diag(weights.sum(1)) - weights)


def diluted(win_rate: Floats, identical: Floats) -> Floats:
    """The win rate on all battles, from that on answers which differ and the share of the others."""
    return (identical / 2 + (1 - identical) * win_rate).clip(1e-12, 1 - 1e-12)


def _worst_cases(wins: Floats, unrated: Floats) -> Floats:
    """For each model, all strengths if it had lost its unrated battles."""
    strengths = np.tile(strengths_of(wins), (len(wins), 1))
    for model in np.flatnonzero(unrated.any(0)):
        lost = wins.copy()
        lost[:, model] += unrated[:, model]
        strengths[model] = strengths_of(lost)
    return strengths


def _with_ends(value: Floats, half: Floats) -> Floats:
    return np.stack([value, value - half, value + half])


def _elo(strengths: Floats) -> Floats:
    return MEAN_RATING + POINTS * strengths
