"""Reading rubrics and tasks files."""

import json
import shutil

import pytest

from tests.inputs import OK, pairs, rubric_of, samples_of, saved
from tests.support import ROOT, program, score, write_project
from voirdire.errors import InputError
from voirdire.rubric.load import load_rubric
from voirdire.settings.project import load_project

RUBRIC = """
criteria:
  - {id: polite, ask: "Is the tone polite?"}
  - {id: no_price, ask: "Does it avoid naming a price?", evidence: when_false, weight: 2}
  - {id: supported, ask: "Does the context support this?", per: sentence}
  - id: fit
    ask: Does it fit?
    levels:
      - {value: yes, score: 1.0, means: "Wholly."}
      - {value: 007, score: 0.5}
      - {value: no, score: 0.0}
    pass: yes
  - {id: invents, ask: "Does it invent a fact?", want: no, weight: 0}
  - {id: short, check: word_count, max: 120}
tasks:
  007:
    - {id: facts, facts: ["The amount is 1,200 euros", "It is due on 3 May"], weight: 3}
"""


def test_defaults_of_each_kind(tmp_path):
    rubric = rubric_of(tmp_path, RUBRIC)
    assert [(r.criterion, r.kind, r.weight, r.evidence, r.group) for r in rubric.rules_for("007")] == [
        ("polite", "binary", 1, "when_true", "polite"),
        ("no_price", "binary", 2, "when_false", "no_price"),
        ("supported", "binary", 1, "never", "supported"),
        ("fit", "scale", 1, "never", "fit"),
        ("invents", "binary", 0, "when_true", "invents"),
        ("short", "check", 1, "never", "short"),
        ("facts.1", "facts", 1.5, "when_true", "facts"),
        ("facts.2", "facts", 1.5, "when_true", "facts"),
    ]
    assert len(rubric.rules_for("7")) == 6
    fit, invents = (rule.scale.levels for rule in rubric.rules[3:5])
    assert [(level.value, level.passes) for level in fit] == [("yes", True), ("007", False), ("no", False)]
    assert [(level.value, level.score) for level in invents] == [("true", 0), ("false", 1)]


@pytest.mark.parametrize(
    ("criterion", "complaint"),
    [
        ("{id: b, ask: x, wieght: 2}", "line 3: .*unknown key 'wieght'. Did you mean 'weight'"),
        ("{id: b}", "line 3: .*needs `ask`, `facts` or `check`"),
        ("{id: b, ask: Is it short, and polite}", "line 3: .*unknown key 'and polite'"),
        ("{id: A, ask: x}", "the criterion id 'A' is repeated"),
        ("{id: b, ask: x, weight: -1}", "line 3: .*weight"),
        ("{id: b, ask: x, weight: nan}", "line 3: .*weight"),
        ("{id: b, ask: x, levels: [good, bad]}", "every level needs a score"),
        ("{id: b, ask: x, levels: [1,1]}", "all different"),
        ("{id: b, ask: x, levels: [1,2], pass: 3}", "`pass: 3` is not one of the levels"),
        ("{id: b, ask: x, levels: [1,2], per: sentence}", "is for yes-or-no criteria"),
        ("{id: b, ask: x, show: [Model Name]}", "no judge may see the model"),
        ("{id: b, ask: x, show: [answer], quote_from: context}", "`show` leaves it out"),
        ("{id: b, ask: x, examples: [{answer: y, verdict: maybe}]}", "unknown verdict 'maybe'"),
        ("{id: b, check: wordcount, max: 2}", "line 3: .*Did you mean 'word_count'"),
        ("{id: b, check: word_count, maximum: 2}", "line 3: .*Did you mean 'max'"),
        ("{id: b, check: word_count, max: few}", "line 3: .*max: .*integer"),
        ("{id: b, check: {word_count: 2}}", "line 3: .*`check` takes a name"),
    ],
)
def test_a_wrong_criterion_is_named(tmp_path, criterion, complaint):
    with pytest.raises(InputError, match=f"rubric.yaml.*{complaint}"):
        rubric_of(tmp_path, f"criteria:\n  - {{id: a, ask: x}}\n  - {criterion}\n")


def test_tasks_share_ids_with_each_other_but_not_with_the_rubric(tmp_path):
    assert len(rubric_of(tmp_path, {"tasks": {"a": [OK], "b": [OK]}}).rules) == 2
    with pytest.raises(InputError, match="'ok' is repeated for the task 'a'"):
        rubric_of(tmp_path, {"criteria": [OK], "tasks": {"a": [OK]}})


def test_only_checks_do_without_a_judge(tmp_path):
    with pytest.raises(InputError, match="'ok' needs a judge"):
        rubric_of(tmp_path, [OK], judges={})


TASK = {"question": "Wie viel?", "reference": 42, "criteria": [OK]}
TASKS = {
    "mapping.yaml": json.dumps({"007": TASK}),
    "wrapped.yaml": json.dumps({"tasks": {"007": TASK}}),
    "list.yaml": json.dumps([{"id": "007"} | TASK]),
    "lines.jsonl": json.dumps({"task": "007"} | TASK),
    "mapping.json": json.dumps({"007": TASK}),
    "table.csv": f"Task;Frage;Musterlösung;Criteria\n007;Wie viel?;42;{json.dumps([OK])}\n",
}


@pytest.mark.parametrize("name", TASKS)
def test_forms_of_a_tasks_file(tmp_path, name):
    saved(tmp_path / name, TASKS[name])
    rubric = rubric_of(tmp_path, None, rubric=None, tasks=name)
    assert rubric.tasks == {"007": {"question": "Wie viel?", "reference": "42"}}
    assert [rule.id for rule in rubric.rules] == ["007/ok"]


@pytest.mark.parametrize(
    "text", ["a:\n  criteria:\n    - {id: x}\n", "a:\n  - {id: y, ask: z}\n  - {id: x}\n"]
)
def test_a_fault_in_a_tasks_file_has_its_line(tmp_path, text):
    saved(tmp_path / "tasks.yaml", text)
    with pytest.raises(InputError, match=r"tasks\.yaml, line 3: .*needs `ask`"):
        rubric_of(tmp_path, [OK], tasks="tasks.yaml")


def test_a_task_gives_its_question_to_answers_that_have_none(tmp_path):
    path = saved(tmp_path / "a.csv", "task,question,answer\n007,,x\n007,Mine?,y\n")
    assert [s["question"] for s in samples_of(path, {"tasks": {"007": TASK}})] == ["Wie viel?", "Mine?"]
    with pytest.raises(InputError, match="line 2: the rubric has no criteria for the task '007'"):
        samples_of(path, {"tasks": {"7": TASK}})


def test_the_built_in_rubrics(tmp_path):
    rating, hallucination = rubric_of(tmp_path, None, rubric="qa-abc").rules
    assert [(level.value, level.passes) for level in rating.scale.levels] == [
        ("A", True),
        ("B", True),
        ("C", False),
    ]
    assert (hallucination.weight, hallucination.scale.by_value["true"].passes) == (0, False)
    (supported,) = rubric_of(tmp_path, None, rubric="grounded").rules
    assert (supported.id, supported.per_sentence, supported.evidence) == ("supported", True, "never")
    with pytest.raises(InputError, match="Did you mean 'qa-abc'"):
        rubric_of(tmp_path, None, rubric="qa_abc")


def test_the_benchmark_template(tmp_path, sim):
    program("bwrap")
    folder = shutil.copytree(ROOT / "config" / "templates" / "benchmark", tmp_path / "project")
    rules = load_rubric(load_project(folder)).rules
    assert {rule.kind for rule in rules} == {"binary", "facts", "scale", "check"}

    judges = {"yes": sim.judge("yes")}
    config = write_project(folder, samples="answers/*.jsonl", tasks="tasks.yaml", judges=judges, retries=0)
    query = """SELECT model, list(criterion ORDER BY criterion) FILTER (NOT passed), count(score)
               FROM judgments JOIN samples USING (sample_id) WHERE judge = 'check' GROUP BY model"""
    assert pairs(score(config)[1], query) == {
        "model-a": (None, 7),
        "model-b": (["ergebnis", "schema", "siezt", "tests"], 7),
    }
