"""`compare` tells raters from criteria and counters, or asks."""

import pytest

from tests.inputs import saved
from voirdire.errors import InputError
from voirdire.ratings.compare import compare_files
from voirdire.ratings.read import read_ratings

ROWS = "ada,t1,No,Yes\nada,t2,Yes,No\nada,t3,No,No\nbo,t1,No,Yes\nbo,t2,Yes,No\nbo,t3,No,No\n"
TWO = "1,yes,no\n2,no,no\n"


def compared(folder, *texts, **told):
    files = [saved(folder / f"{name}.csv", text) for name, text in zip(("ada", "bo"), texts, strict=False)]
    rows = compare_files(files, **told).agreement
    return [(row["criterion"], row["rater_a"], row["rater_b"], row["n"], row["agreement"]) for row in rows]


@pytest.mark.parametrize("rater", ["annotator_name", "WorkerId", "reviewer", "completed_by"])
@pytest.mark.parametrize("suffix", ["", "_rating"])
def test_a_rater_column_beside_several_criteria(tmp_path, rater, suffix):
    text = f"{rater},task_id,broke_something{suffix},went_in_circles{suffix}\n{ROWS}"
    criteria = ["broke_something", "went_in_circles"]
    assert compared(tmp_path, text) == [(name, "ada", "bo", 3, 1) for name in criteria]
    read = read_ratings(saved(tmp_path / "gold.csv", text.replace("task_id", "id")), criteria, None).rows
    assert {(row.rater, row.criterion) for row in read} == {(r, c) for r in ("ada", "bo") for c in criteria}


def test_what_stands_beside_the_criteria_is_left_out_and_named(tmp_path, said):
    header = "id,annotator,rating,stars,topic,duration,turns\n"
    rows = "1,0,4,5,tax,3,2\n1,1,4,4,tax,4,2\n2,0,2,1,law,5,4\n2,1,2,1,law,2,4\n"
    assert compared(tmp_path, header + rows) == [("rating", "0", "1", 2, 1), ("stars", "0", "1", 2, 0.5)]
    assert "topic, duration, turns" in said[0]


@pytest.mark.parametrize(
    "text",
    [
        "id,ann,bob,comment_count,updated_by\n1,1,1,0,1\n2,0,1,0,1\n",
        "id,ann,n_turns,bob\n1,3,3,3\n2,2,3,3\n",
    ],
)
def test_counters_are_no_raters(tmp_path, text):
    assert compared(tmp_path, text) == [("rating", "ann", "bob", 2, 0.5)]


def test_columns_named_like_raters_are_raters_beside_a_name_that_compares_nobody(tmp_path):
    text = "id,annotator,human_rating,gpt_rating\n1,ada,3,3\n2,bo,2,1\n"
    assert compared(tmp_path, text) == [("rating", "human", "gpt", 2, 0.5)]
    assert len(compared(tmp_path, "id,gpt_4,gpt_5,human_4,human_5\n1,1,1,1,2\n2,2,2,2,1\n")) == 6


def test_a_dimension_is_a_criterion(tmp_path):
    text = "id,annotator,dimension,score\n1,a,c,1\n1,b,c,1\n1,a,d,1\n1,b,d,2\n"
    assert compared(tmp_path, text) == [("c", "a", "b", 1, 1), ("d", "a", "b", 1, 0)]


def test_a_column_called_judge_may_hold_verdicts(tmp_path):
    assert compared(tmp_path, f"id,human,judge\n{TWO}") == [("rating", "human", "judge", 2, 0.5)]


@pytest.mark.parametrize(
    "header", ["ann_tone,bob_tone,ann_zest,bob_zest", "tone_ann,tone_bob,zest_ann,zest_bob"]
)
def test_a_column_for_each_rater_and_criterion(tmp_path, header):
    found = compared(tmp_path, f"id,{header}\n1,1,1,1,2\n2,2,2,2,1\n")
    assert found == [("tone", "ann", "bob", 2, 1), ("zest", "ann", "bob", 2, 0)]


def test_a_file_for_each_rater_with_a_column_for_each_criterion(tmp_path):
    found = compared(tmp_path, f"id,polite,zest\n{TWO}", "id,polite,zest\n1,yes,yes\n2,no,no\n")
    assert found == [("polite", "ada", "bo", 2, 1), ("zest", "ada", "bo", 2, 0.5)]


@pytest.mark.parametrize(
    ("texts", "told", "pair"),
    [
        ([f"who,item,zest,vim\n{ROWS}"], {"rater_column": "who"}, ("zest", "ada", "bo")),
        ([f"user_id,chat_id,zest,vim\n{ROWS}"], {"rater_column": "user_id"}, ("zest", "ada", "bo")),
        ([f"who,case,zest,vim\n{ROWS}"], {"rater_column": "who", "key": ["case"]}, ("zest", "ada", "bo")),
        ([f"id,florence,constance\n{TWO}"], {"raters": ["florence", "constance"]}, ("rating", "florence")),
        ([f"id,zest,vim\n{TWO}"] * 2, {"criteria": ["zest", "vim"]}, ("zest", "ada", "bo")),
        (["id,a_x,b_x,a_y,b_y\n1,1,1,1,2\n2,2,2,2,1\n"], {"criteria": ["x", "y"]}, ("x", "a", "b")),
        ([f"id,fluency_rating,accuracy_rating\n{TWO}"], None, None),
        ([f"task_id,broke_something,went_in_circles\n{TWO}"], None, None),
    ],
)
def test_it_asks_where_it_cannot_tell_and_takes_the_answer(tmp_path, texts, told, pair):
    with pytest.raises(InputError, match=r"Which is it\?.*--raters.*--criteria.*--rater-column"):
        compared(tmp_path, *texts)
    if told:
        assert compared(tmp_path, *texts, **told)[0][: len(pair)] == pair
