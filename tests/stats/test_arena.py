"""Ratings and win rates, against independent libraries and simulated truth."""

import choix
import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.special import expit
from statsmodels.stats.proportion import proportion_confint

from benchmarks.arena import LIKES_LENGTH, bought, recovered
from voirdire.stats.arena import MEAN_RATING, POINTS, Battles, leagues
from voirdire.stats.bradley_terry import Games, fit, imaginary_ties
from voirdire.stats.win_rates import win_rates


def games_of(models, a, b, score):
    return Games(models, np.array(a), np.array(b), np.array(score, float), np.ones(len(a)))


def rated(games, longer=None, identical=None, forfeits=None, unrated=None):
    n, nothing = len(games.a), np.zeros((games.models,) * 2)
    battles = Battles(
        games,
        np.arange(n),
        100 + 100 * np.outer(np.zeros(n) if longer is None else longer, [1, -1]),
        np.zeros(n, bool) if identical is None else identical,
    )
    return list(leagues(battles, *(nothing if x is None else np.array(x) for x in (forfeits, unrated))))


def simulated(models, battles, ties=0.0):
    rng = np.random.default_rng(models)
    strength, a = rng.normal(0, 0.7, models), rng.integers(models, size=battles)
    b = (a + rng.integers(1, models, battles)) % models
    won = rng.random(battles) < expit(strength[a] - strength[b])
    return games_of(models, a, b, np.where(rng.random(battles) < ties, 0.5, won))


@pytest.mark.parametrize("models", [2, 12])
def test_ratings_match_choix_with_a_tie_as_half_a_win(models):
    games = simulated(models, 300 * models, ties=0.2)
    doubled = [
        pair
        for a, b, score in zip(games.a, games.b, games.score, strict=True)
        for pair in [(a, b)] * int(2 * score) + [(b, a)] * int(2 - 2 * score)
    ]
    theirs = choix.ilsr_pairwise(models, doubled)
    assert rated(games)[0].rating[0] == pytest.approx(
        MEAN_RATING + POINTS * (theirs - theirs.mean()), abs=0.5
    )


def test_errors_match_the_clustered_ones_of_statsmodels():
    games, tasks = simulated(4, 2000), np.arange(2000) // 5
    design = (np.eye(4)[games.a] - np.eye(4)[games.b])[:, 1:]
    theirs = sm.Logit(games.score, design).fit(disp=0, cov_type="cluster", cov_kwds={"groups": tasks})
    own = fit(games, tasks, imaginary_ties(games))
    assert own.gap_margins()[1:, 0] == pytest.approx(1.96 * theirs.bse, rel=0.02)


def test_a_win_rate_has_wilsons_interval_and_repeats_of_a_task_add_nothing():
    once = pl.DataFrame({"task": range(400), "score": [1.0] * 240 + [0.0] * 160, "group": 0})
    for battles in (once, pl.concat([once] * 5)):
        (row,) = win_rates(battles, ["group"]).to_dicts()
        ends = row["win_rate_low"], row["win_rate_high"]
        assert ends == pytest.approx(proportion_confint(240, 400, method="wilson"), abs=0.001)


def test_an_unbeaten_model_is_finite_and_surely_first():
    (league,) = rated(games_of(2, [0] * 12, [1] * 12, [1] * 12))
    assert np.isfinite(league.rating).all() and 1200 < league.rating[0, 0] < 1500
    assert [part.tolist() for part in league.places(np.ones(2, bool))] == [[1, 2]] * 3


def test_models_that_never_meet_are_in_leagues_of_their_own():
    found = rated(games_of(6, [0, 1, 3], [4, 2, 1], [1, 1, 0]))
    assert [league.models.tolist() for league in found] == [[1, 2, 3], [0, 4]]


def test_a_loss_that_goes_missing_still_counts_in_the_rank():
    whole = rated(games_of(2, [0] * 40, [1] * 40, [1] * 18 + [0] * 22))[0]
    fewer = games_of(2, [0] * 20, [1] * 20, [1] * 18 + [0] * 2)
    (forfeited,), (unrated,) = (
        rated(fewer, forfeits=[[0, 20], [0, 0]]),
        rated(fewer, unrated=[[0, 20], [20, 0]]),
    )
    assert forfeited.rating[0, 0] > 1100 and forfeited.standing == pytest.approx(whole.rating[0])
    assert forfeited.places(np.ones(2, bool))[0].tolist() == [2, 1]
    assert unrated.standing[0] == pytest.approx(whole.rating[0, 0]) and not unrated.ahead.any()


def test_a_true_lead_outlasts_equal_length_and_identical_answers():
    rng = np.random.default_rng(0)
    longer, identical = rng.uniform(-0.3, 0.6, 3000), np.arange(3000) % 2 == 0
    score = np.where(identical, 0.5, rng.random(3000) < expit(1 + 3 * longer))
    (league,) = rated(games_of(2, [0] * 3000, [1] * 3000, score), longer * ~identical, identical)
    truth = MEAN_RATING + POINTS * np.log((0.5 + expit(1)) / (1.5 - expit(1))) / 2
    assert MEAN_RATING < league.equal_length[1, 0] < truth < league.equal_length[2, 0]


def test_a_copy_has_its_originals_rating_at_equal_length_and_is_no_surer():
    rng, copied = np.random.default_rng(0), np.arange(200) % 2 == 0
    longer = rng.uniform(-0.3, 0.6, 200) * ~copied
    score = np.where(copied, 0.5, rng.random(200) < expit(1 + 3 * longer))
    (league,) = rated(games_of(3, 1 + copied, [0] * 200, score), longer, copied)
    assert league.equal_length[:, 2] == pytest.approx(league.equal_length[:, 0], abs=2)
    assert (np.ptp(league.equal_length, axis=0) >= np.ptp(league.rating, axis=0) - 1e-9).all()


def test_a_model_without_a_rank_takes_a_place_only_from_those_it_surely_beats():
    scores = [1, 0] * 49 + [1, 1] + [1] * 95 + [0] * 5
    (league,) = rated(games_of(3, [0] * 200, [1] * 100 + [2] * 100, scores))
    assert league.places(np.array([False, True, True]))[0][1:].tolist() == [1, 3]


@pytest.mark.parametrize("times_as_long", [1.5, 10])
def test_a_judge_that_only_likes_length_gives_no_lead_at_equal_length(times_as_long):
    for judge in LIKES_LENGTH.values():
        wins, at_equal_length, leads, called_ahead = bought(2, judge, times_as_long)
        assert wins > 0.6 and abs(at_equal_length - 0.5) < 0.1 and not leads and not called_ahead


def test_intervals_cover_the_true_ratings():
    covered, error = recovered(8, 50, 30, 2, "all")
    assert covered >= 0.92 and error < 50
