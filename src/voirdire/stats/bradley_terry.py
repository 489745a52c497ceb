"""Bradley-Terry strengths, in log odds: the logistic regression of who won on who played.

The task is the unit of sampling, so the errors are those of a sandwich estimator clustered by task.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, sparse
from scipy.special import expit

from voirdire.stats.intervals import TAIL, Floats, Ints, student

IMAGINARY_TIES = 0.5
"""What each model gets beside its battles, spread over its opponents. It keeps an unbeaten model finite."""
_RIDGE = 0.01
"""On the slopes. It is so weak that a lead which the covariates could explain goes to them."""


@dataclass(frozen=True)
class Games:
    """Battles among models that are numbered from 0, and that a chain of battles connects."""

    models: int
    a: Ints
    b: Ints
    score: Floats
    """1 if `a` won, 0 if `b` did, and 0.5 for a tie."""
    weight: Floats

    def wins(self) -> Floats:
        """What the model of each row won against that of each column."""
        wins = np.zeros((self.models, self.models))
        np.add.at(wins, (self.a, self.b), self.weight * self.score)
        np.add.at(wins, (self.b, self.a), self.weight * (1 - self.score))
        return wins

    @classmethod
    def of(cls, wins: Floats) -> "Games":
        """One for each pair of models that met."""
        met = wins + wins.T
        a, b = np.nonzero(np.triu(met, 1))
        return cls(len(wins), a, b, wins[a, b] / met[a, b], met[a, b])

    def count(self, values: Floats) -> Floats:
        """For each model, the sum of the values of its games."""
        return np.asarray(np.bincount(np.r_[self.a, self.b], np.tile(values, 2), self.models), float)


@dataclass(frozen=True)
class Strengths:
    """Each model's strength, with a mean of 0."""

    value: Floats
    covariance: Floats
    tasks: Ints
    """How many each model played on."""

    def margins(self) -> Floats:
        """Half of each strength's interval. A strength is a share of the model's gap to the others."""
        share = 1 - 1 / len(self.value)
        return share * _half_width(self.covariance.diagonal() / share**2, self.tasks, TAIL)

    def gap_margins(self, tail: float = TAIL) -> Floats:
        """Half of the interval of each row's strength less each column's."""
        own = self.covariance.diagonal()
        variance = np.add.outer(own, own) - 2 * self.covariance
        return _half_width(variance, np.minimum.outer(self.tasks, self.tasks), tail)


def _half_width(variance: Floats, tasks: Ints, tail: float) -> Floats:
    """Wilson's interval in log odds, which stays sound for lopsided results. NaN under two tasks."""
    freedom = np.where(tasks > 1, tasks - 1, np.nan)
    error = np.sqrt(np.maximum(variance, 0) * tasks / freedom)
    return np.asarray(2 * np.arcsinh(student(freedom, tail) * error / 2))


def imaginary_ties(games: Games) -> Games:
    met = Games.of(games.wins())
    played = met.count(met.weight)
    share = met.weight * (1 / played[met.a] + 1 / played[met.b]) / 2
    return replace(met, score=np.full(len(share), 0.5), weight=IMAGINARY_TIES * share)


def strengths_of(wins: Floats) -> Floats:
    """From a matrix of wins alone, and so without errors."""
    games = Games.of(wins)
    return _Regression(games, np.zeros((len(games.a), 0))).solve()


def fit(games: Games, tasks: Ints, prior: Games, covariates: Floats | None = None) -> Strengths:
    """With `covariates`, a row for each game, the strengths are those at which all of them are 0."""
    n, real = games.models, len(games.a)
    covariates = np.zeros((real, 0)) if covariates is None else covariates
    both = Games(n, *(np.r_[getattr(games, x), getattr(prior, x)] for x in ("a", "b", "score", "weight")))
    regression = _Regression(both, np.pad(covariates, ((0, len(prior.a)), (0, 0))))
    solution = regression.solve()

    by_task = sparse.csr_array((np.ones(real), (tasks, np.arange(real))))
    played, imagined = regression.design[:real], regression.design[real:]
    sums = by_task.multiply(regression.residuals(solution)[:real]) @ played
    met = (by_task @ abs(played[:, :n]) > 0).sum(0)
    # Where all tasks agree, the residuals vanish. So the imaginary ties vary as much as results can.
    repeats = games.count(np.ones(real)) / met
    doubt = prior.weight * np.minimum(repeats[prior.a], repeats[prior.b]) / 2
    spread = (sums.T @ sums + (imagined.T * doubt) @ imagined).toarray() + np.diag(regression.ridge)
    inverse = np.linalg.inv(regression.curvature(solution))[:n]
    return Strengths(solution[:n], inverse @ spread @ inverse.T, met)


class _Regression:
    """Its parameters are the strengths, and then a slope for each covariate."""

    def __init__(self, games: Games, covariates: Floats) -> None:
        self._games, models = games, sparse.eye_array(games.models, format="csr")
        sides = models[games.a] - models[games.b]
        self.design = sparse.csr_array(sparse.hstack([sides, sparse.csr_array(covariates)]))
        is_strength = np.arange(self.design.shape[1]) < games.models
        self.ridge = np.where(is_strength, 0, _RIDGE)
        # Only gaps decide a game, so a penalty on the sum of the strengths sets it to 0 and costs nothing.
        self._penalty = np.diag(self.ridge) + np.outer(is_strength, is_strength)

    def residuals(self, at: Floats) -> Floats:
        return np.asarray(self._games.weight * (expit(self.design @ at) - self._games.score))

    def curvature(self, at: Floats) -> Floats:
        chance = expit(self.design @ at)
        weighted = self.design.T * (self._games.weight * chance * (1 - chance))
        return np.asarray((weighted @ self.design).toarray() + self._penalty)

    def _loss(self, at: Floats) -> tuple[float, Floats]:
        odds, pull = self.design @ at, self._penalty @ at
        misfit = self._games.weight @ (np.logaddexp(0, odds) - self._games.score * odds)
        return float(misfit + at @ pull / 2), self.design.T @ self.residuals(at) + pull

    def solve(self) -> Floats:
        start = np.zeros(len(self.ridge))
        found = optimize.minimize(
            self._loss, start, method="trust-exact", jac=True, hess=self.curvature, tol=1e-8
        )
        return np.asarray(found.x)
