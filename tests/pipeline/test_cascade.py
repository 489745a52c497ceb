import hashlib

import numpy as np
import polars as pl
import pytest

from benchmarks import cascade as benchmark
from benchmarks import labels, workload
from tests.panels import noisy, recorded_project, world
from tests.support import public_data, score, write_project
from voirdire.errors import InputError
from voirdire.gold.collect import Gold
from voirdire.gold.draw import draw_gold
from voirdire.pipeline.cascade import Router
from voirdire.rubric.load import load_rubric
from voirdire.settings.gates import Cascade
from voirdire.settings.project import load_project


def stages(results):
    return {row["judge"]: row for row in results.rows("FROM cascade")}


def test_only_doubtful_cases_reach_the_dear_judge(tmp_path):
    rows, truth, rng = world(2000)
    judges = {"a": noisy(truth, 0.15, rng), "b": noisy(truth, 0.15, rng), "dear": truth}
    summary, results = score(
        recorded_project(tmp_path, rows, judges, cascade={"judges": list(judges), "error": 0.06})
    )
    assert summary.exit_code == 0 and summary.unrated == 0
    verdicts = dict(results.sql("SELECT sample_id, value FROM verdicts").rows())
    assert np.mean([verdicts[f"s{n}"] != str(value).lower() for n, value in enumerate(truth)]) <= 0.06
    dear = stages(results)["dear"]
    assert dear["asked"] == results.value("SELECT rated FROM judges WHERE judge = 'dear'") < 800
    assert (
        results.value("SELECT count(*) FROM judgments WHERE judge = 'dear' AND status = 'skipped'")
        == dear["saved"]
    )
    (row,) = results.rows("FROM agreement WHERE rater_a = 'a' AND rater_b = 'dear'")
    assert row["n"] == 200 and row["agreement_low"] < 0.85 < row["agreement_high"], "not the hard cases alone"


@pytest.mark.parametrize(("error", "sample", "why"), [(0.45, 200, "differ too often"), (0.0, 10, "too few")])
def test_a_bound_that_cannot_be_met_escalates_everything(tmp_path, error, sample, why):
    rows, truth, rng = world(600)
    settings = {"judges": ["a", "dear"], "error": 0.05, "sample": sample}
    _, results = score(
        recorded_project(tmp_path, rows, {"a": noisy(truth, error, rng), "dear": truth}, cascade=settings)
    )
    assert set(results.verdicts["decided_by"]) == {"cascade: dear"}
    assert "Everything is escalated" in stages(results)["a"]["why"] and why in stages(results)["a"]["why"]


def test_the_bound_holds_as_often_as_promised(tmp_path):
    rubric = load_rubric(load_project(recorded_project(tmp_path, [], {"a": []})))
    rng = np.random.default_rng(0)
    chance = rng.beta(0.7, 0.7, 3000)

    def frame(values, probability):
        cells = {
            "sample_id": np.arange(3000).astype(str),
            "rule": "ok",
            "value": np.where(values, "true", "false"),
        }
        return pl.DataFrame(cells | {"probability": probability, "cause": ""})

    said = {"a": frame(chance > 0.5, chance), "dear": frame(rng.random(3000) < chance, chance)}
    settings = Cascade(judges=["a", "dear"], error=0.08, confidence=0.9)
    error, sent = np.array([benchmark.route(settings, said, rubric, s) for s in range(150)]).T
    assert (error <= 0.08).mean() >= 0.9 and sent.mean() < 0.6


def test_the_sample_is_drawn_by_a_standard_hash(tmp_path):
    rubric = load_rubric(load_project(recorded_project(tmp_path, [], {"a": []})))
    ids = [f"s{n}" for n in range(100)]
    first = pl.DataFrame({"sample_id": ids, "rule": "ok", "value": "true", "probability": 1.0, "cause": ""})
    drawn = Router(Cascade(judges=["a", "dear"], sample=10), {"a": first}, rubric, Gold(), 7).draw()
    by_hash = sorted(ids, key=lambda name: hashlib.sha256(f'[7,"{name}","ok"]'.encode()).digest())
    assert set(drawn.rows.filter("wanted")["sample_id"]) == set(by_hash[:10])


def test_doubtful_cases_wait_for_a_human(tmp_path):
    rows, truth, rng = world(1000)
    judges = {"a": noisy(truth, 0.2, rng), "b": noisy(truth, 0.2, rng)}
    options = {"cascade": ["a", "b", "human"], "gold": {"path": "gold.csv", "sampling": "uniform"}}
    config = recorded_project(tmp_path, rows, judges, {"h": truth[:300]}, **options)
    _, results = score(config)
    waiting = {row["sample_id"] for row in results.rows("FROM verdicts WHERE reason = 'waits for a human'")}
    assert waiting == {f"s{n}" for n in range(300, 1000) if judges["a"][n] != judges["b"][n]}
    assert draw_gold(load_project(config), 1000, queue=True).answers == len(waiting)


def test_calls_and_money_are_saved(tmp_path, sim):
    price = {"input": 1, "output": 1}
    judges = {"cheap": sim.judge("steady"), "dear": sim.judge("steady-2", price=price)}
    criteria = [{"id": f"c{n}", "ask": workload.ask(n)} for n in range(2)]
    config = write_project(
        tmp_path,
        [workload.sample(n) for n in range(200)],
        criteria,
        judges=judges,
        cascade={"judges": list(judges), "sample": 50},
    )
    _, results = score(config)
    assert (sim.calls("steady"), sim.calls("steady-2")) == (400, 50)
    assert stages(results)["dear"]["saved_cost"] == pytest.approx(
        7 * results.value("SELECT sum(cost) FROM judges")
    )
    assert score(config)[0].calls == 0


def test_an_unknown_judge_is_refused(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'dear'"):
        load_project(recorded_project(tmp_path, [], {"a": [], "dear": []}, cascade=["a", "deer"]))


def test_nq301(tmp_path):
    data = public_data("nq301")
    _, results = score(labels.project(data, tmp_path, cascade=benchmark.JUDGES))
    assert stages(results)["gpt-4"]["asked"] <= 1490 / 3
