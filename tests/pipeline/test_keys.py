"""Earlier judgments are used again only where all that went into them is the same."""

import pytest

from tests.inputs import recorded, results_of, saved
from tests.support import score, write_project
from voirdire.pipeline.inputs import read_inputs
from voirdire.pipeline.judge import assignments
from voirdire.pipeline.run import Run
from voirdire.settings.project import load_project

ROW = {"id": "1", "question": "Why?", "answer": "So.", "rule_a": "Be brief.", "rule_b": "Be kind.", "n": "1"}
ONE = {"id": "one", "ask": "Does it follow the rule?", "show": ["rule_a", "n"]}
TWO = {"id": "two", "ask": "Is it true?"}
JUDGE = {"provider": "vllm", "model": "m", "base_url": "http://localhost/v1"}
RENAMED = {{"rule_a": "rule_b", "rule_b": "rule_a"}.get(name, name): text for name, text in ROW.items()}


def key(folder, rows=(ROW,), criteria=(ONE, TWO), judge=None, language="en", **config):
    """That of the first assignment. No judge is called."""
    rubric = {"criteria": list(criteria), "language": language}
    path = write_project(folder, rows, rubric, judges={"j": JUDGE | (judge or {})}, **config)
    with Run(load_project(path)) as run:
        return assignments(run, read_inputs(run), "j")[0].key


CHANGES = {
    "a column's name": {"rows": [RENAMED]},
    "a column's value": {"rows": [ROW | {"rule_a": "Be long."}]},
    "a column's type": {"rows": [ROW | {"n": 1.0}]},
    "two fields' values": {"rows": [ROW | {"question": "So.", "answer": "Why?"}]},
    "the id": {"rows": [ROW | {"id": "2"}]},
    "the error": {"rows": [ROW | {"error": "timeout"}]},
    "which column is the answer": {"columns": {"answer": "rule_b"}},
    "the order of the criteria": {"criteria": [TWO, ONE]},
    "a criterion's question": {"criteria": [ONE, TWO | {"ask": "Is it false?"}]},
    "what it wants": {"criteria": [ONE, TWO | {"want": False}]},
    "what it shows": {"criteria": [ONE | {"show": ["rule_b", "n"]}, TWO]},
    "its evidence": {"criteria": [ONE, TWO | {"evidence": "never"}]},
    "its examples": {"criteria": [ONE, TWO | {"examples": [{"answer": "No.", "verdict": "false"}]}]},
    "the language": {"language": "de"},
    "the model": {"judge": {"model": "other"}},
    "the address": {"judge": {"base_url": "http://localhost/v2"}},
    "a parameter": {"judge": {"params": {"temperature": 0.5}}},
    "the prompt": {"judge": {"prompt": "Be strict."}},
    "one_token": {"judge": {"one_token": True}},
    "probability": {"judge": {"probability": False}},
    "the window": {"judge": {"context_window": 512}},
    "the judge's sample": {"judge": {"sample": 0.5}},
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_one_change_gives_another_key(tmp_path, change):
    assert key(tmp_path) != key(tmp_path, **CHANGES[change])


def test_the_order_of_samples_and_the_text_of_prompt_files_count(tmp_path):
    rows = [ROW, ROW | {"id": "2"}]
    assert key(tmp_path, rows) != key(tmp_path, rows[::-1])
    keys = set()
    for name, text in (("own.txt", "A."), ("own.txt", "B."), ("answer.j2", "{{ answers }}")):
        saved(tmp_path / name, text)
        keys.add(key(tmp_path, judge={"prompt": "own.txt"}, prompts="." if "j2" in name else None))
    assert len(keys) == 3


def test_what_no_judge_sees_changes_no_key(tmp_path):
    same = {"rows": [dict(reversed(ROW.items()))], "criteria": [ONE | {"weight": 3}, TWO]}
    assert key(tmp_path) == key(tmp_path, judge={"concurrency": 2, "timeout": 5}, **same)


def test_a_corrected_header_is_judged_anew_and_nothing_is_paid_twice(tmp_path, sim):
    calls = [
        score(write_project(tmp_path, [row], [ONE | {"evidence": "never"}], judges={"j": sim.judge()}))[
            0
        ].calls
        for row in (ROW, RENAMED, ROW)
    ]
    assert calls[0] == calls[1] > calls[2] == 0


def test_a_cascade_matches_its_judges_after_the_criteria_are_reordered(tmp_path):
    rows = [ROW | {"id": str(n)} for n in range(200)]
    said = [(n, c, j, c == "one") for n in range(200) for c in ("one", "two") for j in ("cheap", "dear")]
    config = {"judges": recorded(tmp_path, said), "cascade": {"judges": ["cheap", "dear"], "sample": 100}}
    results_of(tmp_path, rows, [ONE, TWO], judges=config["judges"])
    results = results_of(tmp_path, rows, [TWO, ONE], **config)
    assert results.value("SELECT decided FROM cascade WHERE judge = 'cheap'") == 300
