"""Each estimator that is written here, against an independent one."""

import krippendorff
import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, confusion_matrix
from statsmodels.stats.proportion import proportion_confint

from voirdire.stats import coefficients, sampling
from voirdire.stats.correction import corrected_mean
from voirdire.stats.intervals import around, effective_size, wilson
from voirdire.stats.rank_agreement import correlations
from voirdire.stats.risk import within_population


@pytest.mark.parametrize("levels", [2, 3, 5])
def test_kappa_and_alpha(levels):
    rng = np.random.default_rng(levels)
    a = rng.integers(levels, size=80)
    b = np.where(rng.random(80) < 0.5, a, rng.integers(levels, size=80))
    matrix = confusion_matrix(a, b).astype(float)
    for power, weights in enumerate([None, "linear", "quadratic"]):
        assert coefficients.kappa(matrix, power) == pytest.approx(cohen_kappa_score(a, b, weights=weights))
    for kind in ("nominal", "ordinal"):
        expected = krippendorff.alpha([a, b], level_of_measurement=kind)
        assert coefficients.alpha(matrix, kind == "ordinal") == pytest.approx(expected)
    assert coefficients.distance(matrix) == pytest.approx(abs(a - b).mean())


def test_kappa_intervals_cover():
    shares = np.array([[0.6, 0.1], [0.1, 0.2]])
    truth, rng, hits = coefficients.kappa(shares), np.random.default_rng(0), []
    for _ in range(400):
        matrix = rng.multinomial(80, shares.ravel()).reshape(2, 2).astype(float)
        _, low, high = around(
            coefficients.kappa(matrix), coefficients.kappa(coefficients.replicates(matrix, 80))
        )
        hits.append(low <= truth <= high)
    assert 0.92 <= np.mean(hits) <= 0.98


@pytest.mark.parametrize(("hits", "n"), [(0, 2), (18, 20), (50, 50), (300, 1000)])
def test_wilson(hits, n):
    assert wilson(hits / n, n) == pytest.approx(proportion_confint(hits, n, method="wilson"), abs=1e-9)


def test_copies_within_a_task_count_once():
    hits = np.repeat(np.arange(40) % 3 == 0, 10)
    assert effective_size(hits, np.ones(400), np.repeat(np.arange(40), 10)) == pytest.approx(40)


def test_rank_correlations_with_ties():
    a, b = np.random.default_rng(0).integers(6, size=(2, 15)).astype(float)
    rho, tau = correlations(a, b)
    assert (rho, tau) == pytest.approx((stats.spearmanr(a, b).statistic, stats.kendalltau(a, b).statistic))


def test_the_correction_equals_ppi_python():
    import ppi_py

    rng = np.random.default_rng(0)
    truth = (rng.random(200_000) < 0.6) * 1.0
    predicted = np.clip(truth * 0.7 + rng.normal(0.2, 0.25, len(truth)), 0, 1)
    arguments = truth[:1000], predicted[:1000], predicted[1000:]
    found = corrected_mean(truth[:1000], predicted[:1000], np.full(1000, 200.0), predicted.mean())
    assert found.score == pytest.approx(ppi_py.ppi_mean_pointestimate(*arguments)[0], abs=3e-4)
    assert [found.low, found.high] == pytest.approx(
        np.ravel(ppi_py.ppi_mean_ci(*arguments, alpha=0.05)), abs=1e-3
    )


@pytest.mark.parametrize("share", [None, 0.5])
def test_corrected_intervals_cover_a_biased_panel(share):
    rng = np.random.default_rng(1)
    human = rng.random(2000) < 0.6
    votes = np.array([human | (rng.random(2000) < lenience) for lenience in (0.1, 0.3, 0.5)])
    predicted, disputed, every = votes.mean(0), votes.any(0) != votes.all(0), np.ones(2000, bool)
    chances = sampling.chances(sampling.odds(disputed, every, share), every, 100)
    found = []
    for _ in range(600):
        rows = sampling.systematic(chances, [predicted], rng)
        found.append(corrected_mean(human[rows] * 1.0, predicted[rows], 1 / chances[rows], predicted.mean()))
    assert predicted.mean() - human.mean() > 0.1
    assert np.mean([f.score for f in found]) == pytest.approx(human.mean(), abs=0.005)
    assert np.mean([f.low <= human.mean() <= f.high for f in found]) >= 0.93


def test_answers_are_drawn_as_often_as_their_probability_says():
    rng, every = np.random.default_rng(0), np.ones(40, bool)
    chances = sampling.chances(sampling.odds(np.arange(40) < 4, every, 0.5), every, 12)
    draws = [sampling.systematic(chances, [np.arange(40) % 3], rng) for _ in range(3000)]
    assert {len(set(rows)) for rows in draws} == {12}
    assert (chances[:4] == 1).all()
    assert np.bincount(np.concatenate(draws)) / 3000 == pytest.approx(chances, abs=0.03)


def test_a_policy_just_over_the_bound_is_rarely_accepted():
    holds, rng = within_population(1000, 100, 0.1, 0.9), np.random.default_rng(0)
    assert holds(0)
    for errors in (105, 110, 115, 130):
        seen = np.bincount(rng.hypergeometric(errors, 1000 - errors, 100, 20_000))
        assert sum(n for k, n in enumerate(seen) if holds(k) and errors - k > 100) / 20_000 <= 0.1
