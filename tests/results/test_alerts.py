import numpy as np
import pytest

from tests.panels import noisy, recorded_project, world
from tests.support import score


def alerts_of(folder, rows, judges, **options):
    _, results = score(recorded_project(folder, rows, judges, **options))
    return {(row["kind"], row["judge"] or row["model"]) for row in results.rows("FROM alerts")}


@pytest.fixture
def sound():
    rows, truth, rng = world(1200)
    return rows, truth, rng, {name: noisy(truth, 0.08, rng) for name in ("alpha", "beta", "gamma")}


def test_sound_judges_raise_none(tmp_path):
    """They differ in noise and fail now and then, and one's family is much the best model."""
    raised = []
    for seed in range(30):
        rows, _, rng = world([120, 400, 1000][seed % 3], seed)
        truth = rng.random(len(rows)) < np.resize([0.95, 0.7, 0.55, 0.4], len(rows))
        errors = {"alpha": 0.04, "beta": 0.08, "gamma": 0.12}
        judges = {
            name: [None if rng.random() < 0.01 else v for v in noisy(truth, error, rng)]
            for name, error in list(errors.items())[: 2 + seed % 2]
        }
        options = {
            "families": {"m0": "alpha", "m3": "beta"},
            "humans": {"h": noisy(truth, 0.03, rng)[:100]},
            "calibrate": False,
        }
        raised.append(alerts_of(tmp_path / str(seed), rows, judges, **options))
    assert sum(map(bool, raised)) <= 1, raised


def test_a_constant_judge_and_one_far_from_the_others(tmp_path, sound):
    rows, truth, rng, judges = sound
    assert ("constant", "yes") in alerts_of(tmp_path, rows, judges | {"yes": [True] * 1200})
    assert alerts_of(tmp_path, rows, judges | {"coin": noisy(truth, 0.5, rng)}) == {("outlier", "coin")}


def test_failures_that_cluster_on_one_model(tmp_path, sound):
    rows, _, _, judges = sound
    judges["beta"] = [None if n % 8 == 1 else value for n, value in enumerate(judges["beta"])]
    assert alerts_of(tmp_path, rows, judges) == {("many_unrated", "beta"), ("unrated_cluster", "beta")}


def test_favouring_the_own_family_or_long_answers(tmp_path, sound):
    rows, _, _, judges = sound
    own = np.array([row["model"] == "m2" for row in rows])
    long = np.array([len(row["answer"]) > 45 for row in rows])
    assert alerts_of(tmp_path, rows, judges | {"beta": judges["beta"] | own}, families={"m2": "beta"}) == {
        ("self_preference", "beta")
    }
    assert alerts_of(tmp_path, rows, judges | {"gamma": judges["gamma"] | long}) == {("length_bias", "gamma")}


def test_a_panel_of_one_family(tmp_path, sound):
    rows, _, _, judges = sound
    assert alerts_of(tmp_path, rows, judges, entries={name: {"family": "same"} for name in judges}) == {
        ("one_family", None)
    }


@pytest.mark.parametrize("text", ["", "the the " * 60, "\ufffd#\ufffd ]]" * 20])
def test_garbage(tmp_path, sound, text):
    rows, _, _, judges = sound
    rows = [row | {"answer": text} if row["model"] == "m1" else row for row in rows]
    assert alerts_of(tmp_path, rows, judges) == {("garbage", "m1")}


def test_a_rule_that_humans_read_otherwise(tmp_path, sound):
    rows, truth, _, judges = sound
    found = alerts_of(tmp_path, rows, judges, humans={"h": ~truth[:25]})
    assert found == {("suspect_rule", None), ("signed_gap", None)}
