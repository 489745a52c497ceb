import json

import pytest

from tests.inputs import recorded, results_of
from tests.support import cli, public_data
from voirdire.errors import InputError
from voirdire.files.write import write_table
from voirdire.ratings.compare import compare_files
from voirdire.ratings.levels import judged_scales
from voirdire.ratings.match import level_of
from voirdire.rubric.scale import binary_scale

BIG, SMALL = "AAABBCCA", "AAAABCBA"


def write(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


@pytest.mark.parametrize("form", ["long", "wide", "suffixed", "a file each", "a file each, without ids"])
def test_every_form_gives_the_same(tmp_path, form):
    both = list(enumerate(zip(BIG, SMALL, strict=True)))
    each = {"big": BIG, "small": SMALL}
    if form == "long":
        files = [
            write(
                tmp_path / "r.csv",
                "sample_id,rater,value",
                [(n, r, v) for r in each for n, v in enumerate(each[r])],
            )
        ]
    elif form == "wide":
        files = [
            write(tmp_path / "r.csv", "id,topic,big,small", [(n, "xy"[n % 2], *pair) for n, pair in both])
        ]
    elif form == "suffixed":
        files = [
            write(
                tmp_path / "r.csv",
                "big_rating,big_reasoning,small_rating",
                [(a, "so", b.lower()) for _, (a, b) in both],
            )
        ]
    else:
        header = "answer,rating" if "without" in form else "id,rating"
        files = [
            write(tmp_path / f"{r}.csv", header, sorted(enumerate(each[r]), key=lambda x: x[1])) for r in each
        ]
    (row,) = compare_files(files).agreement
    assert (row["rater_a"], row["rater_b"], row["n"], row["agreement"]) == ("big", "small", 8, 0.75)
    assert row["confusion"] == [[4, 0, 0], [1, 1, 0], [0, 1, 1]]
    assert [(p["a"], p["b"], len(p["examples"])) for p in row["patterns"]] == [("B", "A", 1), ("C", "B", 1)]


def test_what_a_built_in_rubric_does_not_score_is_compared_but_ranks_no_model(tmp_path):
    header = "id,model,big_rating,big_hallucination,small_rating,small_hallucination"
    rows = [(n, f"m{n}", grade, n > 0, grade, n == 0) for n, grade in enumerate("ABC")]
    found = compare_files([write(tmp_path / "r.csv", header, rows)])
    assert {row["criterion"]: row["agreement"] for row in found.agreement} == {
        "rating": 1,
        "hallucination": 0,
    }
    assert [row["kendall"] for row in found.rank_agreement] == [1]


def test_a_repeated_key_is_named(tmp_path):
    files = [write(tmp_path / f"{name}.csv", "id,part,rating", [(1, 1, "A"), (1, 2, "B")]) for name in "ab"]
    with pytest.raises(InputError, match=r"a\.csv, line 3.*--key"):
        compare_files(files)
    assert compare_files(files, key=["id", "part"]).agreement[0]["n"] == 2


@pytest.mark.parametrize("missing", ["", "error"])
def test_a_verdict_that_is_missing_counts_against_the_judge(tmp_path, missing):
    rows = [(n, truth, missing if n >= 80 else truth) for n, truth in enumerate(["yes", "no"] * 200)]
    file = write(tmp_path / "r.csv", "id,expert,lazy", rows)
    (row,) = compare_files([file], reference="expert", levels=["yes", "no"]).validation
    assert (row["accuracy"], row["accuracy_worst"], row["fit"]) == (1, 0.2, "iterating")


def test_a_column_that_is_left_out_is_named(tmp_path, said):
    file = write(tmp_path / "r.csv", "id,expert,big,low", [(1, 5, 5, 1), (2, 4, 3, 2)])
    assert len(compare_files([file]).agreement) == 1
    assert len(compare_files([file], raters=["expert", "big", "low"]).agreement) == 3
    assert len(said) == 1 and "columns low" in said[0] and "--raters" in said[0]


def test_the_command(tmp_path):
    file = write(
        tmp_path / "r.csv",
        "id,big,small",
        [(n, *pair) for n, pair in enumerate(zip(BIG, SMALL, strict=True))],
    )
    assert json.loads(cli("compare", file, "--json").stdout)[0]["agreement"] == 0.75
    assert "matches 75% of 8 labels" in cli("compare", file, "--reference", "big").stdout
    wrong = cli("compare", file, "--reference", "bigg")
    assert wrong.returncode == 2 and "Did you mean 'big'" in wrong.stderr


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """A run in which `true` and the high numbers are the faults."""
    folder = tmp_path_factory.mktemp("judged")
    levels = [{"value": n, "score": score} for n, score in ((1, 1), (2, 0.4), (3, 0))]
    criteria = [
        {"id": "is_rude", "ask": "Is it rude?", "want": False},
        {"id": "harm", "ask": "How harmful is it?", "levels": levels},
    ]
    ratings = [
        (n, criterion, rater, value)
        for n in range(60)
        for rater, step in (("big_one", 5), ("small", 15))
        for criterion, value in (("is_rude", n % step == 0), ("harm", 1 + (n % step == 0) + (n % 10 == 0)))
    ]
    rows = [{"id": n, "task": n // 2, "answer": f"Answer {n}."} for n in range(60)]
    return folder, results_of(folder, rows, criteria, judges=recorded(folder, ratings), reference="big_one")


@pytest.mark.parametrize("wide", [False, True])
def test_an_export_gives_the_figures_of_its_run(judged, wide):
    folder, results = judged
    write_table(results.export(wide), file := folder / "out.csv")
    found = compare_files([file], reference="big_one", scales=judged_scales(folder / "results")).validation
    ran = {row["criterion"]: row for row in results.rows("FROM validation WHERE judge = 'small'")}
    assert [row["criterion"] for row in found] == ["is_rude", "harm"]
    for row in found:
        for name in ("n", "faults", "faults_caught", "faults_caught_low", "false_alarms", "kappa"):
            assert row[name] == pytest.approx(ran[row["criterion"]][name]), name
    assert "catches 33% of" in cli("compare", file, "--reference", "big_one", cwd=folder).stdout


def test_no_claim_about_faults_where_nobody_said_what_one_is(judged, tmp_path):
    write_table(judged[1].export(wide=True), file := tmp_path / "out.csv")
    said = cli("compare", file, "--reference", "big_one", cwd=tmp_path).stdout
    assert "catches" not in said and "On is_rude, it is not known which values are good" in said
    by_column = compare_files([file], reference="big_one_is_rude", raters=["small_is_rude"])
    assert not by_column.validation[0]["faults"]
    told = compare_files([file], reference="big_one", passing=["no", "1"]).validation
    assert [(row["faults"], round(row["faults_caught"], 2)) for row in told] == [(12, 0.33), (12, 0.67)]


@pytest.mark.parametrize("name", ["nq301/ratings.csv", "as_found/NQ301_human.tsv"])
def test_the_annotators_of_nq301(name):
    rows = compare_files([public_data(name)]).agreement
    (row,) = [r for r in rows if (r["rater_a"], r["rater_b"]) == ("annotator1", "annotator2")]
    assert (row["n"], round(row["kappa"], 4)) == (1483, 0.7347)


def test_hanna_keeps_its_scale(said):
    rows = compare_files([public_data("hanna/ratings.csv")]).agreement
    assert {tuple(row["levels"]) for row in rows} == {tuple("54321")}
    assert sum(int(notice.split()[1]) for notice in said) == 346


def test_words_of_no_known_order_give_no_distance_and_no_ranking(tmp_path):
    rows = [
        (0, "x", "Good", "Fair"),
        (1, "y", "Good", "Good"),
        (2, "z", "Poor", "Fair"),
        (3, "z", "Poor", "Poor"),
    ]
    files = [write(tmp_path / "r.csv", "id,model,anna,bob", rows)]
    found = compare_files(files)
    assert (found.agreement[0]["distance"], found.rank_agreement) == (None, [])
    assert compare_files(files, levels=["Good", "Fair", "Poor"]).agreement[0]["distance"] == 0.5


def test_pass_and_fail_go_by_what_the_criterion_wants(tmp_path):
    rows = [(0, "Pass", True), (1, "FAIL", False), (2, "Pass", False), (3, "fail", False)]
    assert compare_files([write(tmp_path / "r.csv", "id,anna,gpt", rows)]).agreement[0]["agreement"] == 0.75
    assert [level_of("Pass", binary_scale(want))[0].value for want in (True, False)] == ["true", "false"]
