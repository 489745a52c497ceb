"""Pooled scores, the ranking by them, and the advice on more labels."""

import re
import shlex

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.gold.test_gold import judged, label
from tests.panels import noisy, recorded_project, world
from tests.results.test_conclusions import UNIFORM, contest, passing, said
from tests.support import score, write_project
from voirdire.cli.main import app
from voirdire.gold.draw import draw_gold
from voirdire.gold.sheet import blind_sheet
from voirdire.results.text_tables import text_tables
from voirdire.settings.project import load_project


def advice(results):
    return [
        row["text"] for row in results.rows("FROM conclusions WHERE section = 'next' AND text LIKE '%gold %'")
    ]


def test_every_model_gets_a_pooled_score_but_passes_no_gate_by_it(tmp_path):
    rows, _, rng = world(1200, models=12)
    truth = rng.random(1200) < np.resize(np.linspace(0.1, 0.9, 12), 1200)
    judges = {"kind": truth | (rng.random(1200) < 0.4), "fair": noisy(truth, 0.05, rng)}
    labels = [value if n % 12 != 5 else None for n, value in enumerate(truth[:120])]
    gate = {"min_corrected": 0.1, "models": ["m11"]}
    summary, results = score(recorded_project(tmp_path, rows, judges, {"h": labels}, gold=UNIFORM, gate=gate))
    found = {row["model"]: row for row in results.rows("FROM corrected WHERE pooled")}
    assert len(found) == 12 and found["m5"]["labels"] == 0
    assert all(found[f"m{n}"]["ci_low"] < truth[n::12].mean() < found[f"m{n}"]["ci_high"] for n in range(12))
    assert found["m11"]["rank_best"] == 1 < found["m11"]["rank_worst"] < 12 and found["m0"]["rank_best"] > 1
    assert any(
        "12 models, the corrected score and its interval are pooled" in text for text in said(tmp_path)
    )
    board = next(table for table in text_tables(results) if table.key == "leaderboard")
    assert board.rows[0][-2].endswith("pooled") and "–" in board.rows[0][-1]
    assert summary.exit_code == 3 and "20 labelled answers of its own" in summary.problems[0]


def test_no_model_leads_while_the_corrected_ranking_has_it_tied(tmp_path):
    judged = {"x": passing(80), "y": passing(65)}
    labels = {
        model: [v ^ (t % 20 == 0) if t % 4 == 0 else None for t, v in enumerate(own)]
        for model, own in judged.items()
    }
    _, results = contest(tmp_path, judged, labels, gold=UNIFORM, calibrate=False)
    assert results.value("SELECT holds FROM differences") and results.value(
        "SELECT tie FROM corrected_differences"
    )
    assert "leads" not in said(tmp_path)[0] and "it ties with y" in said(tmp_path)[0]
    (step,) = [text for text in advice(results) if "`voirdire gold draw -n 50 --models x --models y`" in text]
    assert "all that are left" not in step


def test_labels_can_give_a_lead_that_the_judges_do_not_see(tmp_path):
    judged, labels = {"x": passing(91), "y": passing(90)}, {"x": passing(91), "y": passing(30)}
    contest(tmp_path, judged, labels, gold=UNIFORM, calibrate=False)
    assert said(tmp_path)[0].startswith("x leads once the labels correct the scores, with 0.91")


def test_the_advice_counts_what_is_drawn_and_works_as_printed(tmp_path, monkeypatch):
    project, truth = judged(tmp_path, calibrate=False)
    draw_gold(project, 40)
    results = label(project, truth, rows=1)
    reason = results.value("SELECT reason FROM corrected WHERE model = 'all'")
    assert reason == "it needs 19 more labelled answers"  # with no command, as the public site shows it
    (step,) = advice(results)
    assert "beside the 39 drawn and still open, run `voirdire gold draw -n 10`" in step
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(app, shlex.split(re.search("`voirdire (.*?)`", step)[1])).exit_code == 0
    assert label(project, truth).value("SELECT count(score) FROM corrected") == 5


def test_a_draw_from_some_models_claims_no_lead_over_the_rest_and_one_more_draw_covers_them(
    tmp_path, monkeypatch
):
    rows, _, rng = world(600, models=6)
    truth = rng.random(600) < np.resize([0.95, 0.2, 0.5, 0.5, 0.5, 0.5], 600)
    score(config := recorded_project(tmp_path, rows, {"a": noisy(truth, 0.03, rng)}, calibrate=False))
    project, labels = load_project(config), dict(zip((row["id"] for row in rows), truth, strict=True))
    draw_gold(project, 60, models=["m0", "m1"])
    results = label(project, labels)
    ranking = results.value("SELECT text FROM conclusions WHERE kind = 'corrected_ranking'")
    assert ranking.endswith("surely ahead of m1. That leaves out 4 models with no corrected score.")
    (step,) = [step for step in advice(results) if step.startswith("Correcting")]
    assert "`voirdire gold draw -n 20 --models m2,m3,m4,m5`" in step
    assert not results.rows("FROM conclusions WHERE section <> 'next' AND text LIKE '%gold draw%'")
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(app, shlex.split(re.search("`voirdire (.*?)`", step)[1])).exit_code == 0
    assert label(project, labels).value("SELECT count(score) FROM corrected") == 7


def test_a_group_that_few_answers_have_is_drawn_for_by_name(tmp_path):
    rows = [row | {"task": "mail" if n % 4 == 0 else "sum"} for n, row in enumerate(world(100, models=1)[0])]
    tasks = {
        task: {"criteria": [{"id": "ok", "ask": "Right?", "group": f"{task} tasks"}]}
        for task in ("mail", "sum")
    }
    recorded_project(tmp_path, rows, {"a": [True] * 100}, {"h": [None, True] * 30})
    judges = {"a": {"provider": "recorded", "path": "ratings.csv"}}
    config = write_project(tmp_path, rows, {"tasks": tasks}, judges=judges, gold="gold.csv")
    (step,) = [step for step in advice(score(config)[1]) if "--group 'mail tasks'`" in step]
    assert "about 30 more" in step and "-n 25" in step and "all that are left" in step
    draw_gold(project := load_project(config), 25, group="mail tasks")
    assert [int(name[1:]) % 4 for name in blind_sheet(project)["sample_id"]] == [0] * 25


@pytest.mark.parametrize("faults", [2, 12])
def test_too_few_labels_says_how_many_more_would_tell(tmp_path, faults):
    truth = np.resize(np.arange(40) >= faults, 800)
    judge = truth ^ (np.arange(800) % 4 == 1) if faults > 5 else truth

    def validated(labels):
        config = recorded_project(
            tmp_path, world(800)[0], {"a": judge}, {"h": truth[:labels]}, calibrate=False
        )
        return score(config)[1].rows("FROM validation WHERE judge = 'panel'")[0]

    row = validated(40)
    assert f"That takes about {row['labels_needed']} more." in row["summary"]
    assert validated(40 + row["labels_needed"])["fit"] != row["fit"] == "too few labels to tell"


def test_with_penalties_the_worst_case_of_what_is_lost_is_below_0(tmp_path):
    """Each answer that is there scores 1. Of 40, m0 lacks two and two failed, each worth -2 at worst."""
    rows = world(80, models=2)[0]
    rows = [row | {"error": row["id"] in ("s0", "s2")} for row in rows if row["id"] not in ("s4", "s6")]
    criteria = [
        {"id": "ok", "ask": "Right?"},
        {"id": "n", "check": "char_count", "min": 1, "penalty": True, "weight": 2},
    ]
    said, labels = {"a": [True] * 78}, {"h": [None if row["error"] else True for row in rows]}
    _, results = score(
        recorded_project(tmp_path, rows, said, labels, criteria, gold=UNIFORM, calibrate=False)
    )
    (row,) = results.rows("FROM corrected WHERE model = 'm0'")
    assert (row["score"], row["worst_case"]) == pytest.approx((1, (36 - 4 * 2) / 40))
