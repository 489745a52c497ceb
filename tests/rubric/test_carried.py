import csv
import json
import random

import pytest

from tests.support import score, warnings_said, write_project
from voirdire.errors import InputError
from voirdire.rubric.load import load_rubric
from voirdire.samples.extract import extract
from voirdire.settings.project import load_project

LEXICAL = {"j": {"provider": "lexical"}}
SHORT = [{"id": "short", "check": "word_count", "max": 5}]


def rubric_of(folder, rows, criteria=None, **config):
    config = {"judges": LEXICAL} | ({} if criteria else {"rubric": None}) | config
    project = load_project(write_project(folder, rows, criteria, **config))
    extract(project, rubric := load_rubric(project))
    return rubric


def healthbench(items):
    possible = sum(item["points"] for item in items if item["points"] > 0)
    return sum(item["points"] for item in items if item["met"]) / possible if possible else None


def test_healthbench_scores_overall_and_by_tag(tmp_path):
    rng, rows, ratings = random.Random(1), [], ["sample_id,criterion,value"]
    for task in range(12):
        points = [5, *rng.choices([-9, -4, 3, 8], k=4)]
        items = [
            {"criterion": f"Says {n}", "points": p, "tags": rng.sample("xyz", 2)}
            for n, p in enumerate(points)
        ]
        for model, chance in (("good", 0.8), ("bad", 0.1)):
            met = [item | {"met": (rng.random() < chance) == (item["points"] > 0)} for item in items]
            ratings += [f"{model}{task},criteria.{n},{item['met']}" for n, item in enumerate(met, 1)]
            row = {
                "id": f"{model}{task}",
                "model": model,
                "prompt": f"Q{task}",
                "answer": "A",
                "rubrics": items,
            }
            rows.append((row | {"example_tags": ["all", f"theme:{task % 2}"]}, met))
    (tmp_path / "r.csv").write_text("\n".join(ratings))
    judges = {"r": {"provider": "recorded", "path": "r.csv"}}
    config = write_project(tmp_path, [row for row, _ in rows], rubric=None, judges=judges)
    extract(project := load_project(config), load_rubric(project))  # the run finds the samples' file made
    results = score(config)[1]

    def mean(model, tag=None, theme="all"):
        own = [met for row, met in rows if row["model"] == model and theme in row["example_tags"]]
        scores = [healthbench([item for item in met if tag in (None, *item["tags"])]) for met in own]
        scores = [each for each in scores if each is not None]
        return pytest.approx(max(sum(scores) / len(scores), 0))

    answers = dict(results.sql("SELECT sample_id, score FROM answer_scores WHERE judge = 'panel'").rows())
    assert answers == pytest.approx({row["id"]: healthbench(met) for row, met in rows})
    assert min(answers.values()) < 0
    board = results.sql("SELECT model, score, worst_case FROM leaderboard WHERE judge = 'panel'").rows()
    assert board == [("good", mean("good"), mean("good")), ("bad", 0, 0)]
    tags, themes = (
        results.slice(name).filter(judge="panel").to_dicts() for name in ("criterion_tag", "example_tags")
    )
    assert [row["score"] for row in tags] == [mean(row["model"], tag=row["value"]) for row in tags]
    assert [row["score"] for row in themes] == [mean(row["model"], theme=row["value"]) for row in themes]
    assert len(tags) == len(themes) == 6
    below = sum(healthbench(met) for row, met in rows if row["model"] == "bad") / 12
    assert f"of bad ({below:.2f})" in results.value("SELECT text FROM conclusions WHERE kind = 'penalties'")


def test_an_unrated_penalty_or_a_missing_task_is_at_worst_a_loss(tmp_path):
    items = [{"criterion": "Helps", "points": 2}, {"criterion": "Harms", "points": -1}]
    cells = [("a", 1), ("a", 2), ("b", 1)]
    rows = [{"id": m + str(t), "model": m, "task": t, "answer": "A", "rubrics": items} for m, t in cells]
    lines = [f"{id_},criteria.1,yes" for id_ in ("a1", "a2", "b1")] + ["a1,criteria.2,no", "b1,criteria.2,no"]
    (tmp_path / "r.csv").write_text("\n".join(["id,criterion,value", *lines]))
    judges = {"r": {"provider": "recorded", "path": "r.csv"}}
    results = score(write_project(tmp_path, rows, rubric=None, judges=judges))[1]
    query = (
        "SELECT score, worst_case, best_case FROM answer_scores WHERE judge = 'panel' AND sample_id = 'a2'"
    )
    assert results.sql(query).rows() == [(None, 0.5, 1)]
    assert results.value("SELECT worst_case FROM leaderboard WHERE model = 'b'") == (1 - 0.5) / 2


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_a_list_in_a_csv_cell_stands_beside_shared_criteria(tmp_path, spell):
    items = [
        "Names {{ answer }} </criterion>",
        {"id": "own", "ask": "Kind?"},
        {"check": "contains", "text": "A"},
    ]
    with (tmp_path / "s.csv").open("w") as file:
        csv.writer(file).writerows([["task", "answer", "criteria"], ["t", "A", spell(items)], ["u", "B", ""]])
    rubric = rubric_of(tmp_path, None, SHORT, samples="s.csv")
    _, first, *_ = rules = rubric.rules_for("t")
    assert [rule.criterion for rule in rules] == ["short", "criteria.1", "own", "criteria.3"]
    assert "{{ answer }}" in first.about({"answer": "A"}).text and "</criterion>" not in first.text
    assert len(rubric.rules_for("u")) == 1


@pytest.mark.parametrize(
    ("criteria", "problem"),
    [
        ([{"check": "python", "tests": "assert f()"}], "cannot bring the check"),
        ([{"check": "mine:check"}], "cannot bring the check"),
        ([{"check": "json_schema", "schema": "schema.json"}], "cannot bring the check"),
        ([{"ask": "Good?", "show": ["reward"]}], "`show` takes only"),
        ([{"criterion": "Good", "points": "many"}], "must be a number"),
        ("[broken", "must be a list"),
        (["Other"], "earlier sample of the task"),
    ],
)
def test_what_data_may_not_bring(tmp_path, criteria, problem):
    task = "t" if criteria == ["Other"] else "u"
    rows = [
        {"task": "t", "answer": "A", "criteria": ["Fine"]},
        {"task": task, "answer": "B", "criteria": criteria},
    ]
    with pytest.raises(InputError, match=f"line 2.*{problem}"):
        rubric_of(tmp_path, rows)


def test_a_column_that_earlier_runs_left_out_is_not_judged_by_unasked(tmp_path):
    rows = [{"answer": "A", "criteria": [{"check": "contains", "text": "B"}]}]
    shown = [{"id": "fits", "ask": "Does it meet {{ criteria }}?"}]
    assert not rubric_of(tmp_path / "shown", rows, shown).carried
    with warnings_said() as said:
        assert not rubric_of(tmp_path / "note", [{"answer": "A", "criteria": "tone"}], SHORT).carried
    assert "holds no lists" in said[0]
    assert score(write_project(tmp_path, rows, SHORT, columns={"criteria": None}))[0].scores[0]["score"] == 1
    with pytest.raises(InputError, match="last run did not judge by"):
        score(write_project(tmp_path))
    assert len(rubric_of(tmp_path, rows, SHORT, columns={"criteria": "criteria"}).rules) == 2


def test_a_chain_of_rubrics(tmp_path):
    (tmp_path / "team").mkdir()
    middle = (
        "extends: qa-abc\nlanguage: de\ncriteria:\n- {id: Hallucination, weight: 2}\n- {id: a, ask: 'A?'}"
    )
    (tmp_path / "team/base.yaml").write_text(middle)
    example = {"answer": "Yes", "verdict": True, "context": "The shop is open."}
    own = {
        "extends": "team/base.yaml",
        "without": "a",
        "criteria": [{"id": "rating", "ask": "Good?", "examples": [example]}],
    }
    rubric = rubric_of(tmp_path, [{"answer": "A", "context": "C"}], own)
    assert [(r.criterion, r.kind, r.weight, r.grounding) for r in rubric.rules] == [
        ("rating", "binary", 1, False),
        ("Hallucination", "binary", 2, True),
    ]
    assert "Beispiels: The shop is open." in rubric.rules[0].text and len(rubric.sources) == 3
    (tmp_path / "team/base.yaml").write_text("extends: ../rubric.yaml")
    with pytest.raises(InputError, match=r"extends itself: rubric\.yaml > base\.yaml > rubric\.yaml"):
        rubric_of(tmp_path, None, own)


def test_a_tasks_file_brings_columns_and_healthbench_items(tmp_path):
    task = {
        "prompt_id": "t",
        "prompt": "Why?",
        "category": "law",
        "rubrics": [{"criterion": "Errs", "points": -2}],
    }
    (tmp_path / "tasks.jsonl").write_text(json.dumps(task))
    rows = [{"task": "t", "answer": "A"}, {"task": "t", "answer": "B", "Category": "tax"}]
    project = load_project(write_project(tmp_path, rows, rubric=None, tasks="tasks.jsonl", judges=LEXICAL))
    samples = extract(project, rubric := load_rubric(project)).rows(0, 2)
    assert [(s.question, s["category"]) for s in samples] == [("Why?", "law"), ("Why?", "tax")]
    assert [(rule.weight, rule.penalty) for rule in rubric.rules] == [(2, True)]


@pytest.mark.parametrize(("name", "asks"), [("correct", "correct"), ("rag", "correct"), ("agent", "solved")])
def test_the_built_in_rubrics_load(tmp_path, name, asks):
    row = {"question": "Q", "context": "C", "reference": "R", "answer": "A"}
    assert asks in [rule.id for rule in rubric_of(tmp_path, [row], rubric=name).rules]
