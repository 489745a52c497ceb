import numpy as np
import pytest

from tests.panels import noisy, recorded_project, world
from tests.support import score
from voirdire.stats.calibration import Calibrator, Features


def chosen(results):
    (row,) = results.rows("FROM calibration WHERE chosen")
    return row


def accuracy(results, truth, first):
    verdicts = dict(results.sql("SELECT sample_id, value FROM verdicts").rows())
    return np.mean([verdicts[f"s{n}"] == str(truth[n]).lower() for n in range(first, len(truth))])


@pytest.mark.parametrize("want", [True, False])
def test_one_good_judge_is_no_longer_outvoted(tmp_path, want):
    rows, truth, rng = world(1000)
    judges = {"good": noisy(truth, 0.04, rng)} | {name: truth | (rng.random(1000) < 0.9) for name in "xyz"}
    criteria = [{"id": "ok", "ask": "Is it?", "want": want}]
    _, plain = score(recorded_project(tmp_path, rows, judges, {"h": truth[:120]}, criteria, calibrate=False))
    _, results = score(recorded_project(tmp_path, rows, judges, {"h": truth[:120]}, criteria))
    assert accuracy(plain, truth, 120) < 0.8 and accuracy(results, truth, 120) > 0.93
    assert chosen(results)["method"] != "majority" and "out of fold" in chosen(results)["why"]
    assert results.value("SELECT count(*) FROM verdicts WHERE decided_by LIKE 'calibrated%'") == 1000
    assert results.value("SELECT bool_and(passed = ((value = 'true') = ?)) FROM verdicts", [want])
    query = "SELECT score FROM leaderboard WHERE judge = 'panel' ORDER BY model"
    assert results.sql(query)["score"].to_list() == pytest.approx(plain.sql(query)["score"].to_list())


def test_few_labels_or_a_flawless_majority_leave_the_majority(tmp_path):
    rows, truth, _ = world(200)
    judges = {name: truth ^ (np.arange(200) % 9 == n) for n, name in enumerate("abc")}
    for labels, why in ((20, "needs 30 labels"), (150, "chose the majority")):
        _, results = score(recorded_project(tmp_path, rows, judges, {"h": truth[:labels]}))
        assert why in chosen(results)["why"] and set(results.verdicts["decided_by"]) == {"majority"}


def test_noise_is_not_reported_as_skill():
    """With 60 features and 100 labels, a fit to its own labels would look near perfect."""
    found = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        votes, labels = rng.integers(2, size=(100, 60)), rng.integers(2, size=100)
        evidence = Features(
            votes * 1.0, votes, votes[:, 0], labels, np.ones(100), np.arange(100), np.array([True, False])
        )
        found.append((Calibrator(evidence, seed).calibrate().classes == labels).mean())
    assert np.mean(found) < 0.56


def test_a_scale_is_calibrated_level_by_level(tmp_path):
    rows, _, rng = world(600)
    truth = rng.integers(1, 4, 600)
    criteria = [{"id": "ok", "ask": "How good?", "levels": [1, 2, 3, 4]}]
    _, results = score(recorded_project(tmp_path, rows, {"kind": truth + 1}, {"h": truth[:150]}, criteria))
    assert results.value("SELECT accuracy FROM validation WHERE judge = 'kind'") == 0
    assert accuracy(results, truth, 150) == 1
