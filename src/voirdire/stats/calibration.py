"""Learning from labels how to combine the judges, and whether that beats the simple ways."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from voirdire.stats import coefficients
from voirdire.stats.intervals import Flags, Floats, Ints

LEAST_LABELS, LEAST_OF_A_CLASS = 30, 5
MAJORITY, SINGLE = "majority", "best single judge"
# With a hundred labels the strong penalty is best. The weak one can tell copies from independents.
_PENALTIES = {"logistic regression": 0.01, "logistic regression, weak penalty": 1.0}
METHODS = (*_PENALTIES, SINGLE, MAJORITY)
_FOLDS = 5


@dataclass
class Features:
    """A row for each judgment. Classes are numbered, and -1 is none."""

    features: Floats
    votes: Ints
    majority: Ints
    labels: Ints
    weights: Floats
    clusters: Ints
    passing: Flags
    """For each class."""


@dataclass
class Calibration:
    """The chosen way to combine the judges, and what it decides."""

    method: str
    judge: int | None
    classes: Ints
    """Out of fold wherever there is a label."""
    p_pass: Floats
    methods: Ints
    """For each row, an index into METHODS."""
    scores: dict[str, tuple[float, float]]
    """Each method's balanced accuracy and kappa, out of fold."""


Predict = Callable[[Ints], tuple[Ints, Floats]]


def can_calibrate(labels: Ints) -> bool:
    counts = np.bincount(labels[labels >= 0])
    return bool(counts.sum() >= LEAST_LABELS and (counts >= LEAST_OF_A_CLASS).sum() > 1)


class Calibrator:
    def __init__(self, evidence: Features, seed: int) -> None:
        from sklearn.model_selection import GroupKFold, KFold

        self.e = evidence
        self.labelled = np.flatnonzero(evidence.labels >= 0)
        labels, clusters = evidence.labels[self.labelled], evidence.clusters[self.labelled]
        self.learnable = np.bincount(labels, minlength=len(evidence.passing)) >= LEAST_OF_A_CLASS
        # Answers to one task stay in one fold, unless there are too few tasks for that.
        grouped = len(np.unique(clusters)) >= 2 * _FOLDS
        splitter = (GroupKFold if grouped else KFold)(_FOLDS, shuffle=True, random_state=seed)
        self.folds = [
            self.labelled[test] for _, test in splitter.split(labels, groups=clusters if grouped else None)
        ]
        self.fit = cache(self._fit)

    def calibrate(self) -> Calibration:
        """The choice of a method is itself cross-validated, so no label helps to decide its own row."""
        everything = frozenset(range(_FOLDS))
        method = self._choose(everything)
        classes, p_pass = self.fit(method, everything)(np.arange(len(self.e.labels)))
        methods = np.full(len(classes), METHODS.index(method))
        for fold, rows in enumerate(self.folds):
            chosen = self._choose(everything - {fold})
            classes[rows], p_pass[rows] = self.fit(chosen, everything - {fold})(rows)
            methods[rows] = METHODS.index(chosen)
        judge = self._best_judge(self.labelled) if method == SINGLE else None
        return Calibration(method, judge, classes, p_pass, methods, {m: self._score(m) for m in METHODS})

    def _rows(self, folds: frozenset[int]) -> Ints:
        return np.concatenate([self.folds[fold] for fold in sorted(folds)])

    def _balanced(self, rows: Ints) -> Floats:
        """Weights that sum to 1, and to the same for each class that can be learnt."""
        labels = self.e.labels[rows]
        weights = self.e.weights[rows] * self.learnable[labels]
        balanced = weights / np.maximum(np.bincount(labels, weights), 1e-12)[labels]
        return np.asarray(balanced / max(balanced.sum(), 1e-12))

    def _credit(self, said: Ints, rows: Ints) -> Floats:
        """No verdict is as good as a guess."""
        return np.asarray(np.where(said < 0, 1 / self.learnable.sum(), said == self.e.labels[rows]), float)

    def _held_out(self, method: str, folds: frozenset[int]) -> Ints:
        return np.concatenate([self.fit(method, folds - {f})(self.folds[f])[0] for f in sorted(folds)])

    def _choose(self, folds: frozenset[int]) -> str:
        """The first method, unless a later one is ahead by two standard errors, or nowhere behind."""
        rows = self._rows(folds)
        weights = self._balanced(rows)
        credit = {method: self._credit(self._held_out(method, folds), rows) for method in METHODS}
        best = METHODS[0]
        for method in METHODS[1:]:
            gains = weights * (credit[method] - credit[best])
            if gains.sum() > 2 * math.sqrt(gains @ gains) or (method not in _PENALTIES and gains.min() >= 0):
                best = method
        return best

    def _score(self, method: str) -> tuple[float, float]:
        everything = frozenset(range(_FOLDS))
        rows, said = self._rows(everything), self._held_out(method, everything)
        matrix = np.zeros((len(self.e.passing),) * 2)
        np.add.at(matrix, (self.e.labels[rows][said >= 0], said[said >= 0]), self.e.weights[rows][said >= 0])
        kappa = float(np.nan_to_num(coefficients.kappa(matrix))) if matrix.sum() else 0.0
        return float(self._balanced(rows) @ self._credit(said, rows)), kappa

    def _best_judge(self, rows: Ints) -> int:
        weights = self._balanced(rows)
        return int(np.argmax([weights @ self._credit(votes, rows) for votes in self.e.votes[rows].T]))

    def _fit(self, method: str, folds: frozenset[int]) -> Predict:
        rows = self._rows(folds)
        known = rows[self.learnable[self.e.labels[rows]]]
        if method in _PENALTIES and len(np.unique(self.e.labels[known])) > 1:
            return self._regression(known, _PENALTIES[method])
        said = self.e.votes[:, self._best_judge(rows)] if method == SINGLE else self.e.majority
        return lambda some: (said[some].astype(int), np.full(len(some), np.nan))

    def _regression(self, rows: Ints, strength: float) -> Predict:
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import StandardScaler

        e = self.e
        with np.errstate(invalid="ignore"):
            scaler = StandardScaler().fit(e.features[rows])

        def scaled(some: Ints) -> Floats:
            return np.asarray(np.nan_to_num(scaler.transform(e.features[some])))  # a gap becomes the mean

        model = LogisticRegression(C=strength, max_iter=1000)
        model.fit(scaled(rows), e.labels[rows], self._balanced(rows) * len(rows))

        # A level with too few labels to learn stands where the majority gives it, unless labels refute that.
        given = e.majority[rows]
        refuted = np.bincount(given[given >= 0], minlength=len(e.passing)) >= LEAST_OF_A_CLASS
        standing = np.append(~self.learnable & ~refuted, False)

        def predict(some: Ints) -> tuple[Ints, Floats]:
            chances, majority = model.predict_proba(scaled(some)), e.majority[some]
            stands = standing[majority]
            said = np.where(stands, majority, model.classes_[chances.argmax(1)])
            return said, np.where(stands, np.nan, chances @ e.passing[model.classes_])

        return predict
