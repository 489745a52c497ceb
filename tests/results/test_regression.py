"""`max_drop` and `diff` on one pairing: nothing that is missing, unrated or changed hides a drop."""

import json
import shutil

import duckdb
import polars as pl
import pytest

from tests.released import released_project
from tests.support import score, write_project
from voirdire.errors import InputError
from voirdire.flows.score import final_state
from voirdire.releases.diff import compare, results_named
from voirdire.releases.freeze import freeze
from voirdire.results.paired.baseline import baseline
from voirdire.results.paired.drop import drop_of
from voirdire.results.paired.matching import answers_of, match
from voirdire.results.paired.yardstick import Changes
from voirdire.settings.project import load_project

RIGHT, SHORT = {"id": "right", "check": "exact"}, {"id": "short", "check": "word_count", "max": 9}
GATE = {"max_drop": 0.02, "since": "baselines/v1"}
SHAPES = {
    "tasks": lambda t, run: {"task": f"t{t}", "question": f"Question {t}, as worded in {run}?"},
    "one task": lambda t, run: {"task": "all", "question": f"Question {t}?"},
    "retrieved": lambda t, run: {"question": f"Question {t}?", "context": f"Passage {t} of {run}."},
    "repetitions": lambda t, run: {"task": f"t{t % 5}", "repetition": t // 5},
}


def answers(model, tasks, wrong, run, shape=SHAPES["tasks"]):
    return [
        {"model": model, "answer": "No" if t in wrong else "Yes", "reference": "Yes"} | shape(t, run)
        for t in tasks
    ]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A fresh project, whose baseline was frozen elsewhere. Five of each model's 40 answers were wrong."""
    made, fresh = tmp_path_factory.mktemp("made"), tmp_path_factory.mktemp("fresh")
    then = [row for m in ("steady", "trimmed", "swapped") for row in answers(m, range(40), range(5), "v1")]
    now = answers("steady", range(40), range(1, 5), "v2") + answers("trimmed", range(5, 40), (), "v2")
    now += answers("swapped", range(5, 60), (5, 6, 7), "v2")
    for model, shape in SHAPES.items():
        then += answers(model, range(40), range(5), "v1", shape)
        now += answers(model, range(5, 40), (5, 6, 7), "v2", shape)
    score(config := write_project(made, then, [RIGHT]))
    shutil.copytree(freeze(load_project(config), "v1"), fresh / "baselines/v1")
    summary, results = score(write_project(fresh, now, [RIGHT], gate=GATE))
    return fresh, summary, results, {row["subject"]: row for row in results.rows("FROM gates")}


@pytest.mark.parametrize("model", [*SHAPES, "swapped"])
def test_five_failing_answers_that_are_gone_do_not_hide_three_that_broke(checkout, model):
    gate = checkout[3][model]
    assert not gate["passed"] and gate["value"] == pytest.approx(3 / (40 if model == "repetitions" else 35))
    assert len(gate["missing_tasks"]) == (1 if model == "one task" else 5)


def test_a_gate_says_what_it_measured(checkout):
    _, summary, results, gates = checkout
    assert gates["tasks"]["message"] == (
        "max_drop is 0.02, and tasks moved by -0.086 since baselines/v1. On the 35 tasks scored both times "
        "it went from 1.000 to 0.914, better on 0 and worse on 3 tasks (“t5”, “t6”, “t7”). "
        "Missing now, and counted as 0: 5 tasks (“t0”, “t1”, “t2”, “t3”, “t4”)."
    )
    warned, noted = results.rows("FROM conclusions WHERE kind = 'gate_passed'")
    assert warned["severity"] == "warning" and "trimmed moved by +0.000" in warned["text"]
    assert "steady moved by +0.025" in noted["text"] and "40 tasks scored both times" in noted["text"]
    assert "`voirdire view --baseline` shows their questions" in gates["retrieved"]["message"]
    for_prefect = final_state(summary).message
    assert summary.exit_code == 3 and "worse on 3 tasks. Missing" in for_prefect and "“" not in for_prefect


def test_diff_matches_samples_without_ids_as_the_gate_does(checkout, monkeypatch):
    monkeypatch.chdir(checkout[0])
    out = load_project(checkout[0]).out
    found = compare(results_named(out, "baselines/v1"), out.results)
    flips = pl.DataFrame(found.flips).group_by("model", "before", "after").len().rows()
    broken = [(model, "true", "false", 3) for model in (*SHAPES, "swapped")]
    assert sorted(flips) == sorted([*broken, ("steady", "false", "true", 1)])
    changes = {row["change"]: row["n"] for row in found.changes}
    assert (changes["samples removed"], changes["samples added"], len(changes)) == (30, 20, 3)
    moved = next(row for row in found.moved if row["model"] == "tasks")
    assert moved["score_b"] > moved["score_a"] and moved["difference"] == pytest.approx(-3 / 35)
    assert found.verdicts == 40 + 6 * 35


def test_a_rubric_that_lets_more_pass_fails_the_gate(checkout, tmp_path):
    gate = GATE | {"since": checkout[0] / "baselines/v1", "models": "steady"}
    rows = answers("steady", range(40), range(7), "v2")
    summary, results = score(write_project(tmp_path, rows, [RIGHT, SHORT], gate=gate))
    assert summary.exit_code == 3 and "as the rule short was added" in summary.problems[0]
    assert results.value("SELECT avg(score) FROM task_scores WHERE judge = 'panel'") > 0.875


@pytest.mark.parametrize(
    ("edit", "told"),
    [
        ("UPDATE criteria SET rule_hash = 'other'", ["the rule right changed"]),
        ("UPDATE criteria SET must_pass = true", ["the rule right has another weight"]),
        ("UPDATE criteria SET weight = 0", ["the rule right no longer counts"]),
        ("UPDATE criteria SET fingerprint = 'after an upgrade'", []),
        ("UPDATE judges SET judge = 'j', model = 'kind'", ["the panel was no judge and is kind"]),
    ],
)
def test_what_makes_scores_incomparable(checkout, tmp_path, edit, told):
    copy = shutil.copyfile(checkout[2].file, tmp_path / "copy.duckdb")
    with checkout[2].cursor() as before, duckdb.connect(copy) as after:
        assert Changes.between(before, after.execute(edit)).grave_for({"t9"}) == told


def test_a_release_of_the_first_version_is_a_baseline(tmp_path):
    config = released_project(tmp_path)
    shutil.move(tmp_path / "results/releases/v1", tmp_path / "old")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"gate": {"max_drop": 0, "since": "old"}}))
    _, results = score(config)
    assert results.sql("SELECT value, passed FROM gates").rows() == [(0, True)] * 3
    assert compare(tmp_path / "old/results.duckdb", results.path).flipped == 0


@pytest.mark.parametrize(
    ("since", "told"),
    [
        ("v2", "is no folder"),
        (".", "holds no results"),
        ("lfs", "cannot be read"),
        ("results", "output folder"),
    ],
)
def test_a_baseline_that_is_none_is_refused(checkout, tmp_path, since, told):
    shutil.copytree(checkout[0] / "baselines/v1", tmp_path / "results")
    (tmp_path / "lfs").mkdir()
    (tmp_path / "lfs/results.duckdb").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(InputError, match=told):
        baseline(load_project(write_project(tmp_path, [], [RIGHT], gate=GATE | {"since": since})))


def rated(score, worst=None, best=None, skipped=()):
    return score, score if worst is None else worst, score if best is None else best, list(skipped)


UNRATED, HALF_RATED = rated(None, 0, 1), rated(0, 0, 0.5)


@pytest.mark.parametrize(
    ("then", "now", "fall"),
    [
        (rated(1), UNRATED, 1),
        (rated(1), rated(1, 0.5), 0.5),
        (rated(1, 0.5), rated(1, 0.5), 0),
        (HALF_RATED, rated(0.5), 0),
        (HALF_RATED, rated(1), -0.5),
        (rated(0.5), rated(1, skipped=["c"]), 1.5),
        (rated(0, skipped=["c"]), rated(0.5), 0),
        (UNRATED, rated(1), 0),
        (rated(-0.5), None, 0.5),
    ],
)
def test_what_is_unknown_on_either_side_is_no_gain(then, now, fall):
    """Beside a task that stays as it is, and with penalties that allow a score of -1."""
    names = [f"{name}_{side}" for side in "ab" for name in ("score", "worst", "best", "skipped")]
    rows = [
        ("t", "a", now and "b", bool(now), *then, *(now or [None] * 4)),
        ("u", "c", "d", True, *rated(1), *rated(1)),
    ]
    types = {name: pl.List(pl.String) if "skipped" in name else pl.Float64 for name in names}
    schema = dict.fromkeys(("task", "id_a", "id_b"), pl.String) | {"shared": pl.Boolean} | types
    assert drop_of(pl.DataFrame(rows, schema, orient="row"), lowest=-1).fall == pytest.approx(fall / 2)


def matched(a, b):
    def side(rows):
        names = ["sample_id", "task", "repetition", "question", "_content"]
        samples = pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row").with_row_index("_row")
        with duckdb.connect() as db:
            db.register("samples", samples.with_columns(model=pl.lit("m")).to_arrow())
            return answers_of(db)

    return match(side(a), side(b)).select("id_a", "id_b").rows()


def test_ids_that_number_the_rows_do_not_mislead():
    before = [(str(n), "t", None, f"Q{n}", f"A{n}") for n in range(3)]
    after = [("0", "t", None, "Q1", "new"), ("1", "t", None, "Q2", "A2"), ("2", "t", None, "Q9", "easy")]
    assert matched(before, after) == [("0", None), ("1", "0"), ("2", "1"), (None, "2")]


def test_an_unchanged_try_finds_itself_and_numbered_ones_go_by_their_number():
    before = [("a", "t", None, "Q", "x"), ("b", "t", None, "Q", "y"), ("c", "u", "1", "Q", "x")]
    after = [("d", "t", None, "Q", "y"), ("e", "t", None, "Q", "z")]
    after += [("f", "u", "2", "Q", "x"), ("g", "u", "1", "Q", "y")]
    assert matched(before, after) == [("a", "e"), ("b", "d"), ("c", "g"), (None, "f")]
