"""What is concluded from incomplete, lopsided and tied data."""

import html
import re

import numpy as np
import pytest

from benchmarks.ties import told_apart
from tests.panels import CRITERION, noisy, recorded_project, world, write_ratings
from tests.serving import Api
from tests.support import cli, score, write_project
from voirdire.releases.freeze import freeze
from voirdire.settings.project import load_project

UNIFORM = {"path": "gold.csv", "sampling": "uniform"}
FAILED, ABSENT = "failed", "absent"


def contest(folder, models, labels=None, **config):
    """Each model has an entry for each task: a verdict, None for unrated, FAILED or ABSENT."""
    cells = [(m, t, v) for m, own in models.items() for t, v in enumerate(own) if v is not ABSENT]
    rows = [
        {
            "id": f"{m}-{t}",
            "model": m,
            "task": f"t{t}",
            "answer": None if v is FAILED else f"It is {t} for {m}.",
        }
        for m, t, v in cells
    ]
    judges = {"a": [None if v is FAILED else v for _, _, v in cells]}
    humans = labels and {"h": [labels[m][t] for m, t, _ in cells]}
    return score(recorded_project(folder, rows, judges, humans, **config))


def passing(n, of=100):
    return [task < n for task in range(of)]


def said(folder):
    """The sentences at the top of the report."""
    page = (folder / "results" / "report.html").read_text("utf-8")
    top = page.split('class="findings"')[1].split("</div>")[0]
    return [html.unescape(text) for text in re.findall(r"<p[^>]*>(.*?)</p>", top)]


def board(results):
    return {row["model"]: row for row in results.rows("FROM leaderboard WHERE judge = 'panel'")}


def test_a_clear_lead_comes_with_its_paired_gap(tmp_path):
    contest(tmp_path, {"good": passing(90), "fair": passing(60), "poor": passing(20)})
    assert said(tmp_path)[0].startswith(
        "good leads with 0.90 (0.84 to 0.96). It is 0.30 (0.19 to 0.41) ahead of fair"
    )


def test_a_model_with_only_the_easy_tasks_does_not_come_first(tmp_path):
    _, results = contest(tmp_path, {"picky": passing(27, 30), "whole": passing(70), "weak": passing(30)})
    rows = board(results)
    assert (rows["picky"]["coverage"], rows["picky"]["rank"]) == (pytest.approx(0.3), None)
    assert (rows["picky"]["worst_case"], rows["picky"]["best_case"]) == pytest.approx((0.27, 0.97))
    assert rows["whole"]["rank"] == 1 and said(tmp_path)[0].startswith("whole stands first with 0.70")
    assert "70 missing tasks" in said(tmp_path)[1]


def test_dropping_the_bad_repetitions_counts_against_a_model(tmp_path):
    rows = [
        {"id": f"{m}{t}-{r}", "model": m, "task": f"t{t}", "repetition": r, "answer": f"So {m} {t} {r}."}
        for m in "xy"
        for t in range(40)
        for r in range(4)
        if m == "y" or r < 2 or t < 4
    ]
    _, results = score(recorded_project(tmp_path, rows, {"a": [row["repetition"] < 2 for row in rows]}))
    assert board(results)["x"]["worst_case"] == pytest.approx(0.5) and "leads" not in said(tmp_path)[0]


def test_the_best_model_stays_in_the_headline_when_it_has_no_rank(tmp_path):
    best = [FAILED] * 3 + passing(94, 97)
    _, results = contest(tmp_path, {"best": best, "second": passing(64), "third": passing(30)})
    assert said(tmp_path)[0] == (
        "best scores highest, 0.97 (0.93 to 1.00), but has no rank: with 3 failed generations, its "
        "coverage is 97%, under min_coverage (98%). Its worst case is 0.94, and its best 0.97."
    )
    assert [(row["model"], row["rank"]) for row in board(results).values()] == [
        ("best", None),
        ("second", 2),
        ("third", 3),
    ]


def test_coverage_under_the_floor_is_not_rounded_up_to_it(tmp_path):
    contest(tmp_path, {"x": [FAILED] * 11 + passing(400, 489), "y": passing(200, 500)})
    assert "coverage is 97.8%, under min_coverage (98%)" in said(tmp_path)[0]


def test_a_tie_with_an_unranked_model_is_no_lead(tmp_path):
    others = {f"m{n}": passing(78 - 10 * n, 95) + [FAILED] * 5 for n in range(5)}
    contest(tmp_path, {"x": [False] * 15 + [True] * 85} | others)
    assert "leads" not in said(tmp_path)[0] and "the gap to m0" in said(tmp_path)[0]


def test_an_exact_tie_is_called_one(tmp_path):
    _, results = contest(tmp_path, {"x": passing(70), "y": passing(70), "z": passing(10)})
    assert said(tmp_path)[0] == "x ties with y at 0.70."
    assert [row["rank"] for row in board(results).values()] == [1, 1, 3]


def test_forty_one_equal_models_all_tie(tmp_path):
    rng = np.random.default_rng(0)
    _, results = contest(tmp_path, {f"m{n}": (rng.random(100) < 0.6).tolist() for n in range(41)})
    assert {(row["rank_best"], row["rank_worst"]) for row in board(results).values()} == {(1, 41)}


@pytest.mark.parametrize("models", [2, 10, 41])
@pytest.mark.parametrize(("tasks", "level"), [(100, 0.0), (15, 2.0)])
def test_equal_models_are_rarely_told_apart(models, tasks, level):
    assert told_apart(120, models, tasks, 1, level) <= 0.05


def test_models_that_share_no_task_are_compared_unpaired(tmp_path):
    _, results = contest(tmp_path, {"x": passing(55, 60), "y": [ABSENT] * 60 + passing(10, 60)})
    (pair,) = results.rows("FROM differences WHERE judge = 'panel'")
    assert (pair["tasks"], pair["tie"], pair["difference"]) == (0, False, pytest.approx(0.75))
    assert "leads" not in said(tmp_path)[0] and "compared unpaired" in said(tmp_path)[1]


@pytest.mark.parametrize("gold", [UNIFORM, "gold.csv"])
def test_labels_that_reverse_the_order_make_the_headline(tmp_path, gold):
    judged = {"smooth": passing(186, 200), "plain": passing(150, 200)}
    truth = {"smooth": [t % 2 == 0 for t in range(200)], "plain": passing(150, 200)}
    labels = {
        model: [v if t % 4 != 3 or t % 8 == 3 else None for t, v in enumerate(own)]
        for model, own in truth.items()
    }
    contest(tmp_path, judged, labels, gold=gold, calibrate=False)
    assert said(tmp_path)[0].startswith("The labels reverse the order: they put plain")


def test_the_corrected_score_weighs_tasks_as_the_leaderboard_does(tmp_path):
    rows = [{"id": f"s{n}", "task": f"t{max(n - 89, 0)}", "answer": f"It is {n}."} for n in range(100)]
    verdicts = [n < 90 for n in range(100)]
    _, results = score(recorded_project(tmp_path, rows, {"a": verdicts}, {"h": verdicts}, gold=UNIFORM))
    corrected = results.value("SELECT score FROM corrected WHERE model = 'all'")
    assert corrected == pytest.approx(board(results)["unknown"]["score"]) == pytest.approx(1 / 11)


def several_criteria(folder, rows, verdicts, labels, **config):
    for name, raters in (("ratings.csv", verdicts), ("gold.csv", labels)):
        parts = [write_ratings(folder / name, rows, own, c).read_text() for c, own in raters.items()]
        (folder / name).write_text(parts[0] + "".join(part.split("\n", 1)[1] for part in parts[1:]))
    criteria = [{"id": name, "ask": f"Is it {name}?"} for name in verdicts]
    judges = {"a": {"provider": "recorded", "path": "ratings.csv"}}
    return score(
        write_project(folder, rows, criteria, judges=judges, gold="gold.csv", calibrate=False, **config)
    )


def test_the_worst_criterion_comes_first_and_none_is_left_out(tmp_path):
    rows, truth, rng = world(300, models=1)
    verdicts = {name: {"a": truth} for name in ("apt", "brief", "clear", "fresh")}
    verdicts |= {name: {"a": rng.random(300) < 0.7} for name in ("safe", "true")}
    several_criteria(tmp_path, rows, verdicts, {name: {"h": truth} for name in verdicts if name != "fresh"})
    trust = said(tmp_path)[1:]
    assert all(re.match("The panel on (safe|true): .* Do not rely on it", text) for text in trust[:2])
    assert "No label checks the judges on fresh." in trust
    assert all(name in " ".join(trust) for name in verdicts)


def test_failed_generations_are_told_once_and_after_an_unfit_judge(tmp_path):
    rows, truth, rng = world(200)
    for row in rows[:52:4]:
        row["answer"] = None
    judges = {"lenient": [True] * 200, "b": noisy(truth, 0.03, rng), "c": noisy(truth, 0.03, rng)}
    summary, _ = score(recorded_project(tmp_path, rows, judges, {"h": truth}, calibrate=False))
    texts = said(tmp_path)
    (unfit,) = [n for n, text in enumerate(texts) if "lenient" in text and "Do not rely on it" in text]
    (lost,) = [n for n, text in enumerate(texts) if "13 of 200" in text]
    assert unfit < lost and summary.problems == [texts[lost]] and summary.exit_code == 3


def test_a_partly_rated_score_lies_in_its_range_and_is_marked(tmp_path):
    rows, truth, _ = world(40, models=2)
    criteria = [*CRITERION, {"id": "short", "check": "word_count", "max": 100}]
    judges = {"a": truth, "b": [None] * 40, "c": [None] * 40}
    _, results = score(recorded_project(tmp_path, rows, judges, criteria=criteria))
    for table in ("leaderboard", "task_scores", "answer_scores"):
        assert not results.rows(f"FROM {table} WHERE score NOT BETWEEN worst_case AND best_case")
    assert "leads" not in said(tmp_path)[0]
    assert "Partly rated" in (tmp_path / "results" / "report.html").read_text("utf-8")


def test_undecided_verdicts_count_against_a_gate(tmp_path):
    rows = world(100, models=1)[0]
    truth = [n >= 20 for n in range(100)]
    judges = {"ref": truth, "sharp": truth, "blind": [n >= 2 for n in range(100)]}
    gate, entries = {"min_faults_caught": 0.9}, {"ref": {"panel": False}}
    summary, results = score(
        recorded_project(tmp_path, rows, judges, entries=entries, reference="ref", gate=gate)
    )
    assert summary.exit_code == 3 and results.value("SELECT value FROM gates") == pytest.approx(0.1)


def test_a_gate_that_rests_on_too_few_labels_fails(tmp_path):
    rows, truth, _ = world(100)
    summary, _ = score(
        recorded_project(tmp_path, rows, {"a": truth}, {"h": truth[:12]}, gate={"min_kappa": 0.5})
    )
    assert summary.exit_code == 3 and "too few labels to tell" in summary.problems[0]


@pytest.mark.parametrize("hidden", [ABSENT, FAILED, None])
def test_hiding_the_failures_passes_no_gate(tmp_path, hidden):
    contest(tmp_path, {"x": passing(80), "y": passing(50)})
    freeze(load_project(tmp_path / "voirdire.yaml"), "v1")
    gate = {"min_score": 0.7, "max_drop": 0.05, "since": "v1", "models": ["x"]}
    _, results = contest(
        tmp_path, {"x": [True] * 60 + [hidden] * 40, "y": passing(50)}, gate=gate, min_coverage=0
    )
    assert results.sql("SELECT gate, round(value, 6), passed FROM gates").rows() == [
        ("min_score", 0.6, False),
        ("max_drop", 0.2, False),
    ]


def test_checks_do_not_dilute_the_disputed_share(tmp_path):
    rows, truth, _ = world(400)
    criteria = [*CRITERION, {"id": "short", "check": "word_count", "max": 100}]
    score(
        recorded_project(tmp_path, rows, {"a": truth, "b": truth ^ (np.arange(400) < 120)}, criteria=criteria)
    )
    assert "The judges disagree on 120 of 400 verdicts." in said(tmp_path)


def test_a_weighted_figure_says_so(tmp_path):
    rows, truth, rng = world(60, models=1)
    config = recorded_project(tmp_path, rows, {"a": noisy(truth, 0.2, rng)}, gold="gold.csv", calibrate=False)
    labels = [f"s{n},ok,{truth[n]},{1 + n % 3}" for n in range(40)]
    (tmp_path / "gold.csv").write_text("\n".join(["sample_id,criterion,value,weight", *labels]))
    score(config)
    (text,) = [text for text in said(tmp_path) if text.startswith("The panel on ok")]
    assert "matches a weighted" in text and "catches a weighted" in text


def test_the_terminal_the_report_and_prefect_say_the_same(tmp_path, prefect):
    _, results = contest(tmp_path, {"one": [FAILED] * 9 + passing(85, 91), "two": passing(60)})
    done, texts = cli("run", cwd=tmp_path), results.conclusions["text"].to_list()
    assert done.returncode == 3 and said(tmp_path) == texts
    assert [(done.stdout + done.stderr).count(text) for text in texts] == [1] * len(texts)
    shown = Api(prefect)("artifacts/conclusions/latest")["data"].replace("\\", "")
    assert re.findall("^- (.*)", shown, re.M) == texts
