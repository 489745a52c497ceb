"""Ratings files, and the judge that reads them."""

import pytest

from tests.inputs import OK, pairs, recorded, rubric_of, saved
from tests.support import score, write_project
from voirdire.errors import InputError
from voirdire.ratings.match import level_of
from voirdire.ratings.read import read_ratings
from voirdire.rubric.scale import binary_scale

STARS = {"id": "stars", "ask": "How good?", "levels": [1, 2, 3, 4, 5]}


def read(folder, text, name="labels.csv"):
    rows = read_ratings(saved(folder / name, text), ["ok", "stars"], "ok").rows
    return [(row.sample_id, row.criterion, row.rater, row.value) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "sample_id,criterion,rater,value\n007,ok,ann,yes\n007,ok,bob,no\n",
        "Labels of May\n\n Sample ID ;Annotator;LABEL;Remarks\n007;ann;yes;\n;;;\n007;bob;no;rude\n",
        "sample_id,criterion,rater,score\n007,ok,ann,yes\n007,ok,bob,no\n",
        "sample_id,rater,ok\n007,ann,yes\n007,bob,no\n007,bob,no\n",
        "id,answer,ann,bob,Remarks\n007,Hello,yes,no,checked\n",
        "id,topic,ann_rating,ann_reasoning,bob_rating\n007,tax,yes,Fine.,no\n",
        "id,ann_ok,bob_ok\n007,yes,no\n",
    ],
)
def test_long_and_wide_forms_agree(tmp_path, text):
    assert read(tmp_path, text) == [("007", "ok", "ann", "yes"), ("007", "ok", "bob", "no")]


def test_columns_beside_a_rater_are_criteria(tmp_path):
    rows = read(tmp_path, "sample_id,rater,fluency,tone\n1,ann,4,2\n")
    assert rows == [("1", "fluency", "ann", "4"), ("1", "tone", "ann", "2")]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("sample_id,value\n1,yes\n2,no\n1,no\n", "line 4: .* again, unlike in line 2"),
        ("sample_id,value\n,yes\n", "line 2: the sample_id is empty"),
        ("name,value\n1,yes\n", "needs the columns sample_id and value"),
        ("sample_id,label,verdict\n1,yes,no\n", "'label' and 'verdict' could both be the value"),
        ("sample_id,criterion,rater,result\n1,ok,ann,yes\n", "needs the columns sample_id and value"),
        ("sample_id,value,rater_kind\n1,yes,robot\n", "line 2: rater_kind is 'robot'"),
        ("sample_id,value,inclusion_probability\n1,yes,2\n", "line 2: '2' is no weight"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, text, complaint):
    with pytest.raises(InputError, match=f"labels.csv.*{complaint}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["yes", "Ja", "TRUE", "1", "1.0", "1,0", "WAHR", "y", "Yes."], 1),
        (["no", "NEIN", "False", "0", "0.0", "falsch", "n"], 0),
        (["not true", "yes and no", "2", "0.5", "-1", "nope", ""], None),
    ],
)
def test_labels_of_a_binary_criterion(labels, expected):
    assert {(level_of(label, binary_scale()) or (None, None))[1] for label in labels} == {expected}


@pytest.mark.parametrize(
    ("label", "expected"),
    [("5", 1), ("2.0", 0.25), ("2,5", 0.375), ("4.5E+00", 0.875), ("0", None), ("5.01", None), ("4/5", None)],
)
def test_numbers_are_interpolated_and_never_clamped(tmp_path, label, expected):
    scale = rubric_of(tmp_path, [STARS]).rules[0].scale
    assert (level_of(label, scale) or (None, None))[1] == expected


def test_levels_called_yes_and_no_take_other_spellings(tmp_path):
    levels = [{"value": "yes", "score": 1}, {"value": "partly", "score": 0.5}, {"value": "no", "score": 0}]
    scale = rubric_of(tmp_path, [STARS | {"levels": levels}]).rules[0].scale
    assert [level_of(label, scale)[0].value for label in ("WAHR", "Partly", "nein")] == [
        "yes",
        "partly",
        "no",
    ]


def test_a_recorded_judge(tmp_path, said):
    values = {"a": "5", "b": "2,5", "c": "", "d": "9", "e": "n/a"}
    judges = recorded(tmp_path, [(name, "Stars", "old", value) for name, value in values.items()])
    rows = [{"id": name, "answer": "x"} for name in "abcdef"]
    _, results = score(write_project(tmp_path, rows, [STARS], judges=judges))
    assert pairs(results, "SELECT sample_id, score, cause FROM judgments") == {
        "a": (1, None),
        "b": (0.375, None),
        "c": (None, "not_recorded"),
        "d": (None, "out_of_range"),
        "e": (None, "not_recorded"),
        "f": (None, "not_recorded"),
    }
    assert any("ratings.csv, line 5: '9' is no level" in note for note in said)

    recorded(tmp_path, [("a", "stars", "old", "1")])
    assert score(tmp_path)[1].value("SELECT score FROM judgments WHERE sample_id = 'a'") == 0


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        (("a", "ok", "olde", "yes"), "no rater 'old'. Did you mean 'olde'"),
        (("a", "okay", "old", "yes"), "it rates okay, which the rubric does not have. Did you mean 'ok'"),
    ],
)
def test_a_recorded_judge_that_fits_nothing(tmp_path, row, complaint):
    recorded(tmp_path, [row])
    judges = {"j": {"provider": "recorded", "path": "ratings.csv", "rater": "old"}}
    with pytest.raises(InputError, match=complaint):
        score(write_project(tmp_path, [{"id": "a", "answer": "x"}], [OK], judges=judges))


@pytest.mark.parametrize(
    ("gold", "complaint"),
    [
        ("a,yes\nb,no\n", "line 3: there is no sample with the id 'b'"),
        ("a,maybe\n", "line 2: 'maybe' is none"),
    ],
)
def test_broken_gold_stops_the_run_before_any_call(tmp_path, sim, gold, complaint):
    saved(tmp_path / "gold.csv", "sample_id,value\n" + gold)
    rows = [{"id": "a", "answer": "x"}]
    with pytest.raises(InputError, match=f"gold.csv, {complaint}"):
        score(write_project(tmp_path, rows, [OK], judges={"steady": sim.judge()}, gold="gold.csv"))
    assert sim.calls() == 0
