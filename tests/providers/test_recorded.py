import pytest

from tests.support import score, write_project
from voirdire.errors import InputError

REWARDS = [1.0, 0.0, True, 0.25, None, 7]
ROWS = [
    {"id": n, "answer": "A", "reward": reward, "tone": "AB"[n % 2], "grade": 10 - n}
    for n, reward in enumerate(REWARDS)
]
CRITERIA = [
    {"id": "solved", "ask": "Solved?"},
    {"id": "style", "ask": "How?", "levels": [{"value": "A", "score": 1}, {"value": "B", "score": 0}]},
    {"id": "empty", "check": "word_count", "max": 0},
]


def scores(results, judge):
    return results.sql("SELECT score FROM answer_scores WHERE judge = ? ORDER BY sample_id", [judge])[
        "score"
    ].to_list()


def test_a_column_needs_no_rubric(tmp_path):
    judges = {"env": {"provider": "recorded", "column": "reward"}}
    results = score(write_project(tmp_path, ROWS, rubric=None, judges=judges))[1]
    assert scores(results, "panel") == [1, 0, 1, 0.25, None, None]
    assert results.judgments["cause"].drop_nulls().to_list() == ["not_recorded", "out_of_range"]
    judges["env"]["column"] = "rewards"
    with pytest.raises(InputError, match="Did you mean 'reward'"):
        score(write_project(tmp_path, rubric=None, judges=judges))


def test_whole_scores_stand_beside_the_panel(tmp_path):
    (tmp_path / "old.csv").write_text("id,score\n" + "".join(f"{n},0.{n}\n" for n in range(6)))
    judges = {
        "each": {"provider": "recorded", "column": {"solved": "reward", "style": "tone"}},
        "grade": {"provider": "recorded", "column": "grade", "range": [0, 10]},
        "old": {"provider": "recorded", "path": "old.csv", "whole": True},
    }
    results = score(write_project(tmp_path, ROWS, CRITERIA, judges=judges))[1]
    assert scores(results, "grade") == pytest.approx([1, 0.9, 0.8, 0.7, 0.6, 0.5])
    assert scores(results, "old") == pytest.approx([0, 0.1, 0.2, 0.3, 0.4, 0.5])
    assert scores(results, "panel") == scores(results, "each") == pytest.approx([2 / 3, 0, 2 / 3, 0, 0.5, 0])
