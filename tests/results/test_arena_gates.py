"""Battles in the gates, in `diff`, on the pages and in a cascade."""

import json
import re

import pytest

from tests.browsing import client
from tests.inputs import pairs, results_of
from tests.mock import serving
from tests.results.test_arena import BETTER, VOTES, answer, by_quality, said
from tests.support import score, write_project
from voirdire.errors import InputError
from voirdire.releases.diff import compare
from voirdire.releases.freeze import freeze
from voirdire.releases.layout import Release
from voirdire.releases.site import export_site
from voirdire.settings.project import load_project
from voirdire.web.access import Access
from voirdire.web.browsing import viewer
from voirdire.wording import sentence

MIXED = [BETTER | {"against": "v1"}, {"id": "short", "check": "word_count", "max": 99}]


@pytest.fixture(scope="module")
def server():
    with serving() as server:
        server.reply = by_quality
        yield server


def answers(model, qualities):
    return [answer(model, task, quality) for task, quality in enumerate(qualities)]


def gates_of(results):
    return {(row["gate"], row["subject"]): row for row in results.rows("FROM gates")}


@pytest.fixture(scope="module")
def fallen(tmp_path_factory, server):
    """Since r1, v2 went from all wins to all losses, v3 lacks its five losses, and v1 is as it was."""
    folder, judges = tmp_path_factory.mktemp("fallen"), {"j": server.judge()}
    then = answers("v1", [5] * 20) + answers("v2", [9] * 20) + answers("v3", [9] * 15 + [1] * 5)
    score(config := write_project(folder, then, MIXED, judges=judges))
    release = freeze(load_project(config), "r1")
    now = answers("v1", [5] * 20) + answers("v2", [1] * 20) + answers("v3", [9] * 15)
    criteria, gate = [*MIXED, BETTER | {"id": "ring", "against": "all"}], {"max_drop": 0.02, "since": "r1"}
    return config, release, results_of(folder, now, criteria, judges=judges, gate=gate)


def test_max_drop_holds_for_the_win_rate_against_a_baseline(fallen):
    gates = {subject: row for (_, subject), row in gates_of(fallen[2]).items()}
    falls = {subject: row["value"] for subject, row in gates.items()}
    assert falls == {"v1": 0, "v2": 0, "v3": 0.25, "v2 on better": 1, "v3 on better": 0}
    assert len(gates["v3 on better"]["missing_tasks"]) == 5 and not gates["v2 on better"]["passed"]
    assert "does not cover the battles on ring. Set `min_win_rate`" in gates["v2"]["message"]


def test_diff_names_who_moved_in_the_arena_and_who_won(fallen):
    found = compare(fallen[1] / "results.duckdb", fallen[2].path)
    moved = {row["model"]: row for row in found.arena if row["criterion"] == "better"}
    assert [moved["v2"][name] for name in ("win_rate_a", "win_rate_b", "rank_a")] == [1, 0, 1]
    assert moved["v2"]["causes"] == ["battles changed"]
    assert {(row["before"], row["after"]) for row in found.flips} == {("v2 wins", "v1 wins")}
    changes = {row["change"]: row["n"] for row in found.changes}
    assert (changes["samples changed"], changes["samples removed"], found.flipped) == (20, 5, 20)


def test_the_pages_lead_from_a_model_to_its_battles(fallen, tmp_path):
    page = client(viewer(fallen[2].path, Access())).get("/compare?a=v2&b=v2&release_a=r1").text
    assert re.search(r"criterion better. On it, v2 now wins 0% .* v2 in r1 wins 100%", page)
    assert "By model_a" not in page and 'href="/battles"' in page
    export_site(Release.named(load_project(fallen[0]).out, "r1"), site := tmp_path / "site")
    assert len(list((site / "models").iterdir())) == 3
    (link,) = set(
        re.findall(r'"../(answers/\d+.html)">won against v1', (site / "models/1-1.html").read_text())[:1]
    )
    assert "Battle v" in (site / link).read_text()
    assert "lost to v2 on better" in (site / "answers/0.html").read_text()


def test_a_cut_off_baseline_passes_no_gate(tmp_path, server):
    rows = answers("v1", [5] * 3) + answers("v2", [9, 9] + [1] * 35)
    rows += [answer("v2", task, error="503") for task in (37, 38)] + [
        answer("v1", t, error="503") for t in (38, 39)
    ]
    config = {"judges": {"j": server.judge()}, "gate": {"min_win_rate": 0.5, "models": "v2"}}
    results = results_of(tmp_path, rows, MIXED[:1], **config)
    (gate,) = gates_of(results).values()
    assert (gate["value"], gate["passed"]) == (0.05, False) and "missing in 34 battles" in gate["message"]
    assert (
        "3 battles in which neither has an answer. With those, it could be anything from 5% to 98%"
        in said(results)
    )


def battle(task, a, b, winner, **more):
    texts = {"answer_a": "Word.", "answer_b": "More."}
    return {"id": f"{a}{b}{task}", "task": task, "model_a": a, "model_b": b, "winner": winner} | texts | more


@pytest.fixture(scope="module")
def disowned(tmp_path_factory):
    """The judge has x beat y, which the labels mostly deny. `z` beats y by length, and meets x twice."""
    folder = tmp_path_factory.mktemp("disowned")
    rows = [battle(task, "x", "y", "A") for task in range(40)]
    rows += [battle(task, "z", "y", "A", answer_a="Long " * 99) for task in range(30)]
    rows += [battle(task, "z", "x", "A", answer_a="Long " * 99) for task in range(2)]
    labels = [
        f"{row['id']},better,{'B' if row['task'] % 4 else 'A'}" for row in rows if row["id"][:2] != "zy"
    ]
    (folder / "labels.csv").write_text("\n".join(["sample_id,criterion,value", *labels]))
    gold = {"path": "labels.csv", "sampling": "uniform", "labelled_by": "model"}
    gate = {"min_win_rate": 0.5, "min_corrected_win_rate": 0.5, "models": ["x", "z"]}
    return results_of(folder, rows, [BETTER], judges=VOTES, gold=gold, gate=gate)


def test_a_gate_that_passes_says_what_speaks_against_it(disowned):
    gates = gates_of(disowned)
    assert "But the labels correct that to 2" in gates["min_win_rate", "x on better"]["message"]
    assert "Length could explain its lead over y." in gates["min_win_rate", "z on better"]["message"]
    assert disowned.value("SELECT list(DISTINCT severity) FROM conclusions WHERE kind = 'gate_passed'") == [
        "warning"
    ]
    corrected, unlabelled = (gates["min_corrected_win_rate", f"{model} on better"] for model in "xz")
    assert 0.2 < corrected["value"] < 0.3 and not corrected["passed"] and not unlabelled["passed"]


def test_two_battles_are_no_surer_at_equal_length(disowned):
    (row,) = disowned.rows("FROM matchups WHERE judge = 'panel' AND battles = 2")
    assert row["equal_length_high"] - row["equal_length_low"] > 0.8


def test_a_gate_that_no_run_could_measure_is_refused_before_any_call(disowned, tmp_path):
    folder = disowned.path.parent.parent
    settings = json.loads((folder / "voirdire.yaml").read_text()) | {"output": tmp_path / "out"}
    for gate, told in (
        ({"min_win_rate": 0.5, "models": "X"}, "no model 'X'. Did you mean 'x'"),
        ({"max_drop": 0, "since": "results"}, "only battles, on better.* `min_win_rate`"),
    ):
        with pytest.raises(InputError, match=told):
            score(write_project(folder, **settings | {"gate": gate}))


def test_a_cascade_on_battles(tmp_path):
    """The cheap judge gives `new` every fifth battle that it lost, and the dear one is right."""

    def reply(call):
        first, second = map(int, re.findall(r"Quality (\d+)", call.text))
        if call.body["model"] == "cheap" and 1 in (first, second):
            first, second = second, first
        return call.verdict("A" if first > second else "B")

    rows = answers("old", [5] * 200) + answers("new", [9, 9, 3, 3, 1] * 40)
    with serving() as server:
        server.reply = reply
        judges = {name: server.judge() | {"model": name} for name in ("cheap", "dear")}
        cascade = {"judges": list(judges), "error": 0.4, "sample": 80}
        results = results_of(tmp_path, rows, [BETTER | {"against": "old"}], judges=judges, cascade=cascade)
    assert pairs(results, "SELECT judge, asked, decided FROM cascade") == {
        "cheap": (200, 120),
        "dear": (80, 80),
    }
    rates = pairs(results, "SELECT judge, win_rate, shown_first FROM matchups")
    assert rates["cheap"][0] == 0.6 and 0.45 < rates["panel"][0] == rates["panel"][1] < 0.6
    assert "cheap gives new a win rate on better that is" in said(results)
    assert "mean scores" not in said(results)


def test_a_question_gets_no_full_stop():
    assert [sentence(text) for text in ("Is it up?", "Down", "Down.")] == ["Is it up?", "Down.", "Down."]
