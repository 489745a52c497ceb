"""Skipped criteria, open labels and picked answers earn no lead and pass no gate."""

import numpy as np
import pytest

from tests.panels import CRITERION, recorded_project, world
from tests.results.test_conclusions import ABSENT, UNIFORM, board, contest, passing, said
from tests.support import score, write_project
from voirdire.releases.freeze import freeze
from voirdire.results.passing import sort_out
from voirdire.settings.project import load_project

SHORT = {"id": "short", "check": "word_count", "max": 9}
EXACT = {"id": "right", "check": "exact"}


def keyed(model, right, keys):
    return [
        {"id": f"{model}{t}", "model": model, "task": f"t{t}", "answer": "Yes" if t < right else "No"}
        | {"reference": "Yes" if t < keys else None}
        for t in range(50)
    ]


def test_a_criterion_that_skips_one_model_more_counts_against_it(tmp_path):
    rows = keyed("whole", 35, 50) + keyed("picky", 20, 20)
    _, results = score(write_project(tmp_path, rows, [EXACT], gate={"min_score": 0.6}))
    picky = board(results)["picky"]
    assert (picky["rank"], picky["coverage"], picky["worst_case"]) == (None, 0.4, pytest.approx(0.4))
    assert results.sql("SELECT subject FROM gates WHERE passed").rows() == [("whole",)]
    assert "right was skipped, as it does not apply, on 30 answers: 30 of picky's." in said(tmp_path)


def test_a_criterion_that_skips_all_models_alike_costs_none_its_rank(tmp_path):
    _, results = score(write_project(tmp_path, keyed("x", 30, 30) + keyed("y", 5, 30), [EXACT]))
    assert [row["coverage"] for row in board(results).values()] == [1, 1] and "x leads" in said(tmp_path)[0]


def test_what_was_judged_in_the_release_and_is_skipped_now_is_a_drop(tmp_path):
    score(config := write_project(tmp_path, keyed("x", 30, 50), [EXACT, SHORT]))
    freeze(load_project(config), "v1")
    gate = {"max_drop": 0.02, "since": "v1"}
    summary, _ = score(write_project(tmp_path, keyed("x", 30, 30), [EXACT, SHORT], gate=gate))
    assert summary.exit_code == 3 and "in 20 tasks" in summary.problems[0]


def test_a_sample_that_escapes_a_must_pass_criterion_is_not_kept(tmp_path):
    rows = [{"id": "a", "answer": "So.", "source": "So."}, {"id": "b", "answer": "So.", "source": ""}]
    criteria = [CRITERION[0] | {"show": ["source"], "must_pass": True}, SHORT]
    _, results = score(recorded_project(tmp_path, rows, {"a": [True, True]}, criteria=criteria))
    assert [[row["id"] for row in own] for own in sort_out(results).rows.values()] == [["a"], [], ["b"]]
    assert board(results)["unknown"]["worst_case"] == 0.5


def test_no_lead_over_a_rival_that_is_mostly_unrated(tmp_path):
    _, results = contest(tmp_path, {"x": passing(60), "y": [False] * 10 + [None] * 90})
    assert "not surely ahead of y" in said(tmp_path)[0] and board(results)["x"]["rank_worst"] == 2
    assert not results.rows("FROM alerts WHERE kind = 'garbage'")


def test_labels_that_equal_the_judges_reverse_nothing(tmp_path):
    models = {"x": passing(40, 60), "y": passing(40, 40) + [ABSENT] * 20}
    contest(tmp_path, models, models, gold=UNIFORM)
    assert not [text for text in said(tmp_path) if "reverse" in text]


@pytest.mark.parametrize("numbered", [True, False])
def test_keeping_the_best_repetitions_of_every_task_shows(tmp_path, numbered):
    cells = [(m, t, r) for m in "xy" for t in range(30) for r in range(5) if m == "x" or (r + t) % 5 < 2]
    rows = [
        {"id": f"{m}{t}-{r}", "model": m, "task": f"t{t}", "answer": f"So {m} {t} {r}."}
        | ({"repetition": r} if numbered else {})
        for m, t, r in cells
    ]
    score(recorded_project(tmp_path, rows, {"a": [(r + t) % 5 < 3 for _, t, r in cells]}))
    assert ("90 missing answers" in said(tmp_path)[0]) == numbered
    assert any("y has 2, and x has 5" in text for text in said(tmp_path))


def test_stale_labels_of_the_weak_model_pass_no_gate(tmp_path):
    rows = world(120, models=2)[0]
    labels, config = [n % 2 == 1 for n in range(120)], {"gold": UNIFORM, "gate": {"min_corrected": 0.8}}
    assert (
        score(recorded_project(tmp_path, rows, {"a": [True] * 120}, {"h": labels}, **config))[0].exit_code
        == 3
    )
    for row in rows[::2]:
        row["answer"] += " Again."
    summary, results = score(recorded_project(tmp_path, rows, {"a": [True] * 120}, {"h": labels}, **config))
    assert (
        summary.exit_code == 3 and results.value("SELECT left_open FROM corrected WHERE model = 'all'") == 60
    )


@pytest.mark.parametrize("way", ["split", "unsure", "reference"])
def test_a_reference_that_leaves_the_hard_cases_open_passes_no_gate(tmp_path, way):
    rows, truth, _ = world(200)
    hard, judges, config = (
        np.arange(200) % 5 < 2,
        {"a": truth},
        {"gate": {"min_kappa": 0.5}, "min_coverage": 0},
    )
    if way == "reference":
        judges["ref"] = np.where(hard, None, truth)
        config |= {"reference": "ref", "entries": {"ref": {"panel": False}}}
    elif way == "split":
        config |= {"humans": {"h": truth, "i": truth ^ hard}, "gold": UNIFORM}
    else:
        config |= {"humans": {"h": np.where(hard, "unsure", truth)}, "gold": UNIFORM}
    summary, results = score(recorded_project(tmp_path, rows, judges, calibrate=False, **config))
    assert summary.exit_code == 3 and "split, unsure or missing on 80 more" in summary.problems[0]
    assert results.value("SELECT fit FROM validation WHERE judge = 'panel'") == "iterating"
    assert ("interval allows" in sort_out(results).faults_left) == (way == "unsure")


def test_a_cascade_that_errs_on_one_model_names_no_leader(tmp_path):
    rows, truth, _ = world(2400, models=8, good=0.6)
    judges = {"cheap": truth | (np.arange(2400) % 8 == 0), "big": truth}
    score(recorded_project(tmp_path, rows, judges, cascade={"judges": ["cheap", "big"], "error": 0.15}))
    assert "m0's score is likely too high" in said(tmp_path)[0]


def test_pairs_say_which_side_is_preferred(tmp_path):
    rows = [{"id": f"s{n}", "answer_a": f"One {n}.", "answer_b": f"Two {n}."} for n in range(10)]
    criteria = [{"id": "better", "ask": "Which is better?", "pairwise": True}]
    entries = {"a": {"rater": "a", "rater_swapped": "a"}}
    score(recorded_project(tmp_path, rows, {"a": list("AAABBBBBBB")}, criteria=criteria, entries=entries))
    assert "The panel prefers A in 3 and B in 7 of 10 pairs, with 0 ties." in said(tmp_path)[0]
