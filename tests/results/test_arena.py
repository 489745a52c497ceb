"""Pairs from ordinary rows, and what the results say of them."""

import csv
import json
import re

import pytest

from tests.browsing import client
from tests.inputs import ANY_JUDGE, pairs, results_of
from tests.mock import serving
from tests.support import score, write_project
from voirdire.diagnostics.trial import try_out
from voirdire.errors import InputError
from voirdire.gold.draw import draw_gold
from voirdire.gold.sheet import blind_sheet
from voirdire.pipeline.restate import restate
from voirdire.results.passing import sort_out
from voirdire.rubric.load import load_rubric
from voirdire.samples.extract import extract
from voirdire.settings.project import load_project
from voirdire.store.results import Results
from voirdire.web.access import Access
from voirdire.web.browsing import viewer

BETTER = {"id": "better", "ask": "Which is better?", "pairwise": True}
VOTES = {"votes": {"provider": "recorded", "column": {"better": "winner"}}}


def by_quality(call):
    """Picks the answer with the higher number, and the first of two with the same."""
    first, second = map(int, re.findall(r"Quality (\d+)", call.text))
    return call.verdict("A" if first >= second else "B")


def answer(model, task, quality=0, **more):
    text = f"Quality {quality} on {task} by {sum(map(ord, model)) % 89:02}."
    return {"model": model, "task": f"t{task}", "question": f"Question {task}?", "answer": text} | more


def said(results):
    return "\n".join(row["text"] for row in results.rows("FROM conclusions"))


def battles_of(folder, rows, against="all", criterion=None, **config):
    criteria = [BETTER | {"against": against} | (criterion or {})]
    project = load_project(write_project(folder, rows, criteria, judges=ANY_JUDGE, **config))
    samples = extract(project, load_rubric(project))
    return [sample for sample in samples.rows(0, 10**6) if sample.pairing]


@pytest.fixture(scope="module")
def ab_test(tmp_path_factory):
    """Two files without a column `model`, where `candidate` wins 42, ties 6 and loses 12."""
    folder = tmp_path_factory.mktemp("ab")
    for name, qualities in {"incumbent": [5] * 60, "candidate": [7] * 42 + [5] * 6 + [3] * 12}.items():
        rows = [answer(name, task, quality) | {"model": None} for task, quality in enumerate(qualities)]
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    criteria = [{"id": "short", "check": "word_count", "max": 9}, BETTER | {"against": "incumbent"}]
    with serving() as server:
        server.reply = by_quality
        settings = {"samples": "*.jsonl", "judges": {"j": server.judge()}, "gate": {"min_win_rate": 0.8}}
        config = write_project(folder, None, criteria, **settings)
        tried = try_out(load_project(config), n=2).judgments
        summary, results = score(config)
        yield config, summary, results, server.calls, tried


def test_two_files_give_a_win_rate_beside_their_scores(ab_test):
    _, summary, results, *_ = ab_test
    record = "SELECT model, rank, win_rate, wins, ties, losses FROM arena WHERE judge = 'panel'"
    assert pairs(results, record) == {"candidate": (1, 0.75, 42, 6, 12), "incumbent": (2, 0.25, 12, 6, 42)}
    text = said(results)
    assert "candidate wins 75% (63 to 84) against incumbent: 42 wins, 6 ties and 12 losses. So cand" in text
    assert "candidate wins 80% when it is shown first and 70% when it is shown second" in text
    assert (
        "j changes its verdict with the order in 6 of 60 pairs, 6 times for the answer that it sees" in text
    )
    board = "SELECT model, score, answers, coverage FROM leaderboard WHERE judge = 'panel'"
    assert pairs(results, board) == {"candidate": (1, 60, 1), "incumbent": (1, 60, 1)}
    assert summary.samples == 120 == len(sort_out(results).rows["passing"])
    assert summary.problems == ["A gate failed: min_win_rate is 0.8, and candidate on better has 0.750."]
    assert "candidate" in (results.path.parent / "report.html").read_text().partition("Head to head")[2]
    assert results.export(wide=True)["j_better"].count() == 60


def test_the_viewer_shows_the_arena_and_a_models_losses_first(ab_test):
    site = client(viewer(ab_test[2].file, Access()))
    assert "75% (63 to 84)" in site.get("/").text.partition("Arena: better")[2]
    listed = site.get("/battles?model=candidate").text
    assert re.findall(r'<td class="name">(\w+)', listed)[11:13] == ["incumbent", "tie"]
    assert " is <a" in site.get(re.search(r'href="(/answer\?id=pair-\w+)', listed)[1]).text
    assert listed.count("<b>candidate</b>") == listed.count("<b>incumbent</b>") > 0
    assert "pair-" not in site.get("/answers?model=candidate").text


def test_both_orders_are_asked_and_nobody_sees_a_name(ab_test):
    config, _, results, calls, tried = ab_test
    assert len(calls) == 120 and tried["rule"].to_list().count("better") == 2
    assert 15 < results.value("SELECT count(*) FROM pairs WHERE model_a = 'candidate'") < 45
    draw_gold(project := load_project(config), 10, models=["candidate"])
    seen = "".join(call.text for call in calls) + blind_sheet(project).write_csv()
    assert "tie" in seen and "candidate" not in seen and "incumbent" not in seen


def test_labels_validate_and_correct_a_win_rate(ab_test):
    config, _, results, *_ = ab_test
    with (config.parent / "labels.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["sample_id", "criterion", "value"])
        for row in results.rows("FROM pairs"):
            winner = "candidate" if int(row["task"][1:]) < 15 else "incumbent"
            writer.writerow([row["sample_id"], "better", "A" if row["model_a"] == winner else "B"])
    gold = {"path": "labels.csv", "sampling": "uniform", "labelled_by": "model"}
    config.write_text(json.dumps(json.loads(config.read_text()) | {"gold": gold, "gate": None}))
    restate(project := load_project(config))
    with Results(project.out.results) as labelled:
        (row,) = labelled.rows("FROM matchups WHERE judge = 'panel'")
        assert row["corrected"] == pytest.approx(0.25) and 0.1 < row["corrected_low"] < 0.2
        assert "But the labels put incumbent ahead." in said(labelled) and "fault" not in said(labelled)
        assert "Faults" not in project.out.report.read_text() and row["win_rate"] == 0.75
        assert "It matches 45% of 60 labels" in said(labelled)


def test_dropping_lost_answers_does_not_pay(tmp_path):
    rows = [answer(m, task, q) for task in range(40) for m, q in (("old", 5), ("new", 7 if task < 16 else 3))]
    rows = [row for row in rows if "Quality 3" not in row["answer"]] + [answer("new", 39, error="timeout")]
    rows += [answer("apart", task) for task in range(50, 53)]
    with serving() as server:
        server.reply = by_quality
        config = {"judges": {"j": server.judge()}, "gate": {"min_score": 0.5, "models": "new"}}
        results = results_of(tmp_path, rows, [BETTER | {"against": "old"}], **config)
    query = (
        "SELECT model, position, rank, forfeits, failed_answers, worst_case FROM arena WHERE judge = 'panel'"
    )
    expected = {"old": (1, 1, 0, 0, 0), "new": (2, None, 24, 1, 0.4), "apart": (3, None, 0, 0, 0)}
    assert pairs(results, query) == expected
    assert "anything from 40% to 100%. So new is not surely ahead." in said(results)
    assert "apart has no rating" in said(results)
    assert pairs(results, "SELECT subject, value, passed FROM gates") == {"new on better": (0.4, False)}


def test_rows_that_are_battles_with_names_and_without(tmp_path):
    def battle(task, a, b, winner):
        texts = {"answer_a": "Word " * (1 + task % 3), "answer_b": "More " * (1 + task % 4)}
        return {"task": task, "model_a": a, "model_b": b, "winner": winner} | texts

    met = [("x", "y", "model_a"), ("y", "z", "A"), ("p", "q", "tie (bothbad)"), (None, None, "B")]
    rows = [battle(task, *one) for task in range(30) for one in met] + [battle(0, "x", "x", "A")]
    results = results_of(tmp_path, rows, [BETTER], judges=VOTES)
    places = pairs(results, "SELECT model, league, rank FROM arena WHERE judge = 'panel'")
    assert places == {"x": (1, 1), "y": (1, 2), "z": (1, 3), "p": (2, 1), "q": (2, 1)}
    text = said(results)
    assert "x leads among x, y, z" in text.replace(" and z", ", z")
    assert "no chain of battles connects these 2 groups" in text and "meets itself: 1 battle." in text
    assert "The panel prefers A in 0 and B in 30 of 30 pairs, with 0 ties. So answer B is ahead." in text
    assert not results.rows("FROM position_bias") and results.judgments["orders"].is_null().all()
    assert "By position" not in text and not results.value("SELECT count(*) FROM leaderboard")
    assert "unknown" not in text + (results.path.parent / "report.html").read_text()


def test_the_schedule_is_balanced_and_a_new_model_brings_only_its_own_battles(tmp_path):
    def played(models, **config):
        rows = [answer(f"m{model}", task) for model in models for task in range(20)]
        return {(x.task, x["model_a"], x["model_b"]) for x in battles_of(tmp_path, rows, **config)}

    before, after = played(range(9)), played(range(9, -1, -1))
    assert (len(before), len(after)) == (9 * 20, 10 * 20)
    assert {sum(f"m{model}" in battle for battle in after) for model in range(10)} == {2 * 20}
    assert all("m9" in battle for battle in after - before)
    assert played(range(9), seed=1) != before


def test_answers_meet_by_task_question_and_repetition(tmp_path):
    rows = [
        answer(m, 0, n, repetition=n) for m, numbers in (("a", (1, 2, 3)), ("b", (3, 1))) for n in numbers
    ]
    rows += [
        answer(m, 1, n, question=f"{n}?") for m, numbers in (("a", (4, 5)), ("b", (5,))) for n in numbers
    ]
    rows += [answer(m, 2, 6, context=f"Found by {m}.") | {"task": None} for m in "ab"]
    met = [re.findall(r"Quality (\d)", x.answer_a + x.answer_b) for x in battles_of(tmp_path, rows, "a")]
    assert sorted(met) == [["1", "1"], ["3", "3"], ["5", "5"], ["6", "6"]]


def test_conversations_without_a_task_do_not_meet_by_their_last_question(tmp_path):
    def talk(model, *texts):
        roles = ["user", "assistant"] * 2
        return {
            "model": model,
            "messages": [{"role": r, "content": x} for r, x in zip(roles, texts, strict=True)],
        }

    rows = [talk("a", "Hi.", "Hello.", "Why?", "So."), talk("b", "Bye.", "No.", "Why?", "Thus.")]
    (battle,) = battles_of(
        tmp_path, [*rows, *(talk(model, "Yo.", "Yes?", "How?", "Like so.") for model in "ab")]
    )
    assert battle.question == "How?"


def test_what_two_rows_do_not_share_stays_with_each_answer(tmp_path):
    def talk(model, *texts):
        roles = ["system", "user", "assistant", "user", "assistant"]
        messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]
        return {"model": model, "task": "talk", "messages": messages}

    rows = [
        talk("a", "You are Alpha.", "Hi.", "Hello.", "Why?", "Because."),
        talk("b", "You are Beta.", "Hi.", "Hello.", "Why?", "No idea."),
        answer("a", 1, context="One passage.", reference="Right."),
        answer("b", 1, context="Another passage."),
    ]
    talked, retrieved = battles_of(tmp_path, rows, criterion={"show": ["reference"]})
    assert {talked.answer_a, talked.answer_b} == {"Because.", "No idea."} and talked["_apart"] == "system"
    assert talked.transcript == "[user]\nHi.\n\n[assistant, turn 1]\nHello.\n\n[user]\nWhy?"
    own = {retrieved["model_a"]: retrieved.answer_a, retrieved["model_b"]: retrieved.answer_b}
    assert own["a"] == f"[context]\nOne passage.\n\n[answer]\n{rows[2]['answer']}"
    assert retrieved.reference == "Right." and "passage" not in retrieved.context


@pytest.mark.parametrize(
    ("rows", "criterion", "problem"),
    [
        ([answer("v1", 0), answer("v2", 0)], {"against": "v11"}, "there is no model 'v11'"),
        ([answer("v1", 0), answer("v1", 1)], {}, "all answers are by 'v1'"),
        ([answer("v1", 0), answer("v2", 1)], {}, "no two models have an answer to the same task"),
        ([answer("v1", 0), answer("v2", 0, error="503")], {}, "no answer of v2 is usable"),
        ([{"id": 1, "model": m, "answer": "x"} for m in "ab"], {}, "set `columns: {task: id}`"),
        ([answer("v1", 0)], {"pairwise": False}, "goes with `pairwise: true`"),
        ([answer("v1", 0)], {"show": ["Model A"]}, "no judge may see the model"),
        ([answer("v1", 0)], {"ask": "Is {{ model_b }} better?"}, "would tell the judge"),
        ([{"answer_a": "x", "answer_b": "y", "model_a": "v1"}], {}, "line 1: names only one of its two"),
    ],
)
def test_what_cannot_be_paired_is_refused(tmp_path, rows, criterion, problem):
    with pytest.raises(InputError, match=problem):
        battles_of(tmp_path, rows, criterion=criterion)
