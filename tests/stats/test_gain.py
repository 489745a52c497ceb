"""The split into dev and test, and the claim that a variant is better."""

from collections import Counter

import numpy as np
import pytest

from benchmarks.tuning import Setting, covered, false_claims, found
from voirdire.stats.gain import least_tasks, luck_of_the_best, paired_gain, share_out, split

TASKS = [f"t{n}" for n in range(400)]


def test_the_split_is_seeded_about_even_and_blind_to_order():
    parts = split(TASKS, {}, 0)
    assert parts == split(TASKS[::-1] * 2, {}, 0) != split(TASKS, {}, 1)
    assert 170 < Counter(parts.values())["test"] < 230


def test_a_few_tasks_are_halved_and_keep_their_parts_as_more_arrive():
    few = split(TASKS[:8], {}, 0)
    assert Counter(few.values()) == {"dev": 4, "test": 4}
    assert few.items() <= split(TASKS, few, seed=5).items()


@pytest.mark.parametrize("sizes", [[1] * 200, [10] * 20, [1, 50, 1, 3]])
def test_any_number_of_tunes_share_five_percent(sizes):
    tries = {}
    for tune, size in enumerate(sizes):
        tries = share_out([f"{tune} {n}" for n in range(size)], tries) | tries
    assert len(tries) == sum(sizes) and 0.02 < sum(tries.values()) < 0.05


@pytest.mark.parametrize("tail", [0.025, 0.001])
def test_a_gain_is_sure_from_the_least_tasks_on(tail):
    def low(tasks):
        return paired_gain(
            np.ones(tasks * 50, int), np.ones(tasks * 50), np.arange(tasks * 50) % tasks, tail
        )[1]

    assert low(least_tasks(tail) - 1) <= 0 < low(least_tasks(tail))


@pytest.mark.parametrize(
    "setting",
    [Setting(), Setting(100, 100, variants=10), Setting(100, 30, variants=10, in_turn=True)],
    ids=str,
)
def test_a_variant_that_is_no_better_is_rarely_called_better(setting):
    assert false_claims(80, setting) <= 0.05


def test_a_rise_from_72_to_95_percent_is_found_with_300_labels():
    assert found(40, Setting(), 0.95) >= 0.95


def test_corrected_intervals_allow_for_the_tasks_that_were_set_aside():
    plain, wider = covered(200, tasks=20, labels=400)
    assert plain < 0.9 <= wider


@pytest.mark.parametrize("candidates", [2, 10, 100])
def test_the_luck_of_the_best_candidate(candidates):
    best = np.random.default_rng(0).standard_normal((5000, candidates)).max(1)
    assert luck_of_the_best(candidates) == pytest.approx(best.mean(), abs=0.05)
