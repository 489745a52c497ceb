"""Which way the judges err."""

import numpy as np
import pytest

from tests.browsing import client
from tests.gold.test_gold import judged, label
from tests.panels import noisy, recorded_project, world
from tests.results.test_conclusions import UNIFORM, said
from tests.support import score, write_project
from voirdire.gold.draw import draw_gold
from voirdire.results.alerts.leaning import without_cells
from voirdire.results.text_tables import text_tables
from voirdire.web.access import Access
from voirdire.web.browsing import viewer

SCALE = {"id": "ok", "ask": "How good?", "levels": [1, 2, 3, 4]}


def letters(folder, by_group, strict=0.6):
    """Forty tasks with a rule each. On the ten e-mails, both judges often give a level less."""
    rows, _, rng = world(480, models=12)
    mail = np.arange(480) < 120
    human = rng.integers(2, 5, 480)
    lower = mail & (np.arange(480) // 4 % 5 < 5 * strict)
    judges = {
        name: (human - lower + ~mail * rng.choice([-1, 0, 1], 480, p=[0.1, 0.8, 0.1])).clip(1, 4)
        for name in "ab"
    }
    recorded_project(
        folder, rows, judges, {"h": [v if n % 4 == 0 else None for n, v in enumerate(human)]}, [SCALE]
    )
    kinds = ["e-mails"] * 10 + ["summaries"] * 30
    tasks = {
        f"t{t}": {"criteria": [SCALE | ({"group": kind, "tags": [kind]} if by_group else {})]}
        for t, kind in enumerate(kinds)
    }
    rows = rows if by_group else [row | {"kind": kinds[n // 12]} for n, row in enumerate(rows)]
    seats = {name: {"provider": "recorded", "path": "ratings.csv"} for name in judges}
    return score(write_project(folder, rows, {"tasks": tasks}, judges=seats, gold=UNIFORM, calibrate=False))[
        1
    ]


@pytest.mark.parametrize("by_group", [True, False])
def test_judges_that_are_stricter_on_one_kind_of_task(tmp_path, by_group):
    results = letters(tmp_path, by_group)
    told = [text for text in said(tmp_path) if "stricter" in text]
    assert told[0].startswith("On e-mails the judges are 0.6 levels stricter than you. The 30 labelled")
    assert not any("summaries" in text or " a is " in text for text in told)
    for_prefect = without_cells(told[0], results.rows("FROM signed_gaps WHERE sure"))
    assert for_prefect.startswith("On e-mails the" if by_group else "On one value of kind the judges")
    alerts = results.rows("FROM alerts WHERE kind IN ('signed_gap', 'suspect_rule')")
    assert len(alerts) == 1 + by_group
    assert all("Read these rules again: t" in x["message"] and "t10/" not in x["message"] for x in alerts)
    assert results.value("SELECT count(*) FROM signed_gaps WHERE dimension = 'task' AND judge = 'a'") >= 40

    web = client(viewer(results.path, Access()))
    assert web.get("/labels?task=t0").text.count("/answer?id=") == 3
    assert web.get("/labels?task=t1&judge=a").text.count("/answer?id=") == 1
    assert "stricter</td>" in web.get("/judges").text


def test_chance_gaps_among_many_groups_are_not_told(tmp_path):
    results = letters(tmp_path, by_group=False, strict=0)
    assert results.value("SELECT count(*) FROM signed_gaps WHERE gap <> 0") > 20
    assert not results.rows("FROM signed_gaps WHERE sure")


def test_the_gap_is_weighted_as_the_labels_were_drawn(tmp_path):
    project, truth = judged(tmp_path, calibrate=False)
    draw_gold(project, 200, disputed=0.7)
    results = label(project, truth)
    (row,) = results.rows("FROM signed_gaps WHERE judge = 'a' AND dimension IS NULL")
    real = results.value("SELECT avg(score) FROM judgments WHERE judge = 'a'") - np.mean(list(truth.values()))
    assert row["gap_low"] < real < row["gap_high"] < 0.3 and row["sure"] and row["levels"] is None


def test_self_preference_is_a_figure_without_an_alert_too(tmp_path):
    rows, truth, rng = world(400)
    judges = {name: noisy(truth, 0.05, rng) for name in ("alpha", "beta")}
    _, results = score(recorded_project(tmp_path, rows, judges, families={"m0": "alpha"}))
    (row,) = results.rows("FROM self_preference")
    assert row["gain_low"] < 0 < row["gain_high"] and (row["judge"], row["answers"]) == ("alpha", 100)
    (table,) = [table for table in text_tables(results) if table.key == "self-preference"]
    assert table.rows[0][-1] == "no"


def test_self_preference_that_is_short_of_an_alert_is_a_conclusion_still(tmp_path):
    rows, truth, _ = world(400, good=0.4)
    judges = {"alpha": truth | (np.arange(400) % 4 == 0)}
    _, results = score(recorded_project(tmp_path, rows, judges, {"h": truth[:100]}, families={"m0": "alpha"}))
    assert results.value("SELECT alert FROM self_preference") is False
    text = results.value("SELECT text FROM conclusions WHERE kind = 'self_preference'")
    assert text.startswith("alpha seems to favour its own family, alpha: it scores 25 such answers")


def test_a_lone_judge_shows_its_self_preference_against_the_labels(tmp_path):
    rows, truth, rng = world(400, good=0.4)
    judge = noisy(truth, 0.05, rng) | (np.arange(400) % 4 == 0)
    config = recorded_project(tmp_path, rows, {"alpha": judge}, {"h": truth[:200]}, families={"m0": "alpha"})
    (row,) = score(config)[1].rows("FROM self_preference")
    assert (row["against"], row["answers"], row["alert"]) == ("labels", 50, True)
    assert row["gain_low"] < 1 - truth[::4].mean() < row["gain_high"]
