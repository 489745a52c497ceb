import numpy as np
import pytest

from benchmarks import labels
from tests.panels import noisy, recorded_project, world
from tests.support import public_data, score

GRADES = [
    {
        "id": "grade",
        "ask": "How good?",
        "pass": "B",
        "levels": [{"value": v, "score": s} for v, s in zip("ABC", (1, 0.5, 0), strict=True)],
    }
]


def row_of(results, judge):
    (row,) = results.rows("FROM validation WHERE judge = ?", [judge])
    return row


def test_a_judge_that_always_passes_is_exposed(tmp_path):
    rows, _, _ = world(20)
    _, results = score(
        recorded_project(tmp_path, rows, {"kind": [True] * 20}, {"h": [True] * 18 + [False] * 2})
    )
    row = row_of(results, "kind")
    assert (
        row["accuracy"],
        row["baseline"],
        row["kappa"],
        row["faults"],
        row["faults_caught"],
    ) == pytest.approx((0.9, 0.9, 0, 2, 0))
    assert row["accuracy_low"] < 0.9 < row["accuracy_high"] and row["faults_caught_high"] > 0.5
    assert row["kappa_low"] < 0 < row["kappa_high"]
    assert row["fit"] == "too few labels to tell"
    assert "no better than always saying true" in row["summary"] and "these items only" in row["summary"]


def test_a_small_judge_against_a_reference_model(tmp_path):
    matrix = np.array([[110, 1, 0], [50, 0, 0], [7, 2, 1]])
    big, small = zip(
        *(("ABC"[a], "ABC"[b]) for (a, b), n in np.ndenumerate(matrix) for _ in range(n)), strict=True
    )
    config = recorded_project(
        tmp_path, world(171)[0], {"big": big, "small": small}, criteria=GRADES, reference="big"
    )
    _, results = score(config)
    row = row_of(results, "small")
    assert round(row["kappa"], 3) == 0.027 and row["confusion"] == matrix.tolist()
    assert "no better than always saying A" in row["summary"] and row["reference_kind"] == "model"
    assert [(level["level"], level["caught"]) for level in row["caught_by_level"]] == [
        ("B", 0),
        ("C", pytest.approx(0.1)),
    ]
    assert row_of(results, "panel")["confusion"] == matrix.tolist(), "the reference must not vote on itself"
    assert {"constant", "outlier"} <= {
        alert["kind"] for alert in results.rows("FROM alerts WHERE judge = 'small'")
    }


def test_fitness_follows_quality_and_humans_set_the_ceiling(tmp_path):
    rows, truth, rng = world(1200)
    judges = {"best": noisy(truth, 0.02, rng), "fair": noisy(truth, 0.2, rng), "coin": noisy(truth, 0.5, rng)}
    judges["lenient"] = truth | (rng.random(1200) < 0.55)
    humans = {"h1": truth, "h2": truth, "h3": noisy(truth, 0.15, rng)}
    _, results = score(recorded_project(tmp_path, rows, judges, humans))
    fits = [row_of(results, judge)["fit"] for judge in judges]
    assert fits == ["a final gate", "pre-filtering", "nothing", "iterating"]
    assert row_of(results, "best")["human_agreement"] == pytest.approx(
        (1 + 2 * (humans["h3"] == truth).mean()) / 3
    )
    assert 0 < results.value("SELECT n FROM validation_disputed WHERE judge = 'best'") < 1200


def test_an_undefined_kappa_has_a_reason(tmp_path):
    _, results = score(recorded_project(tmp_path, world(8)[0], {"a": [True] * 8, "b": [True] * 8}))
    (row,) = results.rows("FROM agreement")
    assert (row["agreement"], row["kappa"], row["alpha"]) == (1, None, None)
    assert "both always say true" in row["reason"]


def test_imported_gold_corrects_nothing_unless_it_is_a_random_sample(tmp_path):
    rows, truth, rng = world(800)
    judges = {"lenient": truth | (rng.random(800) < 0.5)}
    _, results = score(recorded_project(tmp_path, rows, judges, {"h": truth[:60]}))
    (row,) = results.rows("FROM corrected WHERE model = 'all'")
    assert row["score"] is None and "sampling: uniform" in row["reason"]
    _, results = score(
        recorded_project(
            tmp_path, rows, judges, {"h": truth[:60]}, gold={"path": "gold.csv", "sampling": "uniform"}
        )
    )
    found = {row["model"]: row for row in results.rows("FROM corrected")}
    assert found["all"]["ci_low"] < truth.mean() < found["all"]["ci_high"] and found["all"]["labels"] == 60
    assert found["m0"]["pooled"] and not found["all"]["pooled"]


def test_nq301(tmp_path):
    data = public_data("nq301")
    gold = {"path": data / "ratings.csv", "rater": "human_final"}
    _, results = score(labels.project(data, tmp_path, gold=gold))
    published = {
        "gpt-4": (1487, 0.8480, 0.6951, 0.867, 0.832),
        "text-davinci-003": (1490, 0.8376, 0.6745, 0.862, 0.817),
        "bem": (1488, 0.8065, 0.6166, 0.894, 0.734),
    }
    for judge, figures in published.items():
        row = row_of(results, judge)
        assert (
            row["n"],
            row["accuracy"],
            row["kappa"],
            row["faults_caught"],
            1 - row["false_alarms"],
        ) == pytest.approx(figures, abs=6e-4)
    assert [row["judge"] for row in results.rows("FROM alerts WHERE kind = 'self_preference'")] == [
        "text-davinci-003"
    ]


def test_realmistake(tmp_path):
    data = public_data("realmistake")
    _, results = score(labels.project(data, tmp_path, gold=data / "ratings.csv", calibrate=False))
    row = row_of(results, "gpt-4-0125-preview/p1")
    assert (
        row["n"],
        row["accuracy"],
        row["kappa"],
        row["faults_caught"],
        1 - row["false_alarms"],
    ) == pytest.approx((900, 0.640, 0.3207, 0.550, 0.873), abs=6e-4)


def test_hanna_scores_out_of_range_are_unrated(tmp_path):
    _, results = score(labels.project(public_data("hanna"), tmp_path))
    assert sorted(row["unrated"] for row in results.rows("FROM judges")) == [0, 3, 25, 65, 253]
    assert (
        results.value("SELECT count(*) FROM judgments WHERE cause = 'out_of_range' AND score IS NULL") == 346
    )
    assert (
        results.value("SELECT count(*) FROM rank_agreement WHERE kendall_low < kendall AND spearman > 0")
        == 10
    )
