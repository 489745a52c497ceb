"""The Python API, under a real Prefect server."""

import asyncio
import gc
import json
import os
import subprocess
import sys

import pytest
import yaml

import voirdire
from benchmarks.simulator import truth
from benchmarks.workload import ask
from tests.serving import Api, project
from tests.support import ROOT, wait_until, write_project
from voirdire import telemetry
from voirdire.pipeline.run import Run
from voirdire.settings.project import load_project


def verdicts(frame):
    return {(row["sample_id"], row["rule"]): row["score"] for row in frame.to_dicts()}


def expected(samples):
    return {(f"s{s}", f"c{c}"): float(truth(s, c)) for s in samples for c in range(2)}


def test_run_twice_then_load(prefect, sim, tmp_path):
    config = project(tmp_path, {"a": sim.judge()})
    for results in (voirdire.run(config), voirdire.run(tmp_path), voirdire.load(config)):
        assert verdicts(results.sql("FROM judgments")) == expected(range(20))
    assert sim.calls() == 40
    assert [run["calls"] for run in results.rows("FROM runs ORDER BY run_id")] == [40, 0]


@pytest.mark.filterwarnings("error:coroutine .* was never awaited")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_inside_a_running_event_loop(prefect, sim, tmp_path, monkeypatch):
    settings = json.loads(project(tmp_path, {"a": sim.judge()}).read_text())
    monkeypatch.chdir(tmp_path)

    async def notebook():
        assert verdicts(voirdire.try_samples(settings, ids=["s3", "s4"])) == expected([3, 4])
        assert verdicts(voirdire.run(settings).sql("FROM judgments")) == expected(range(20))
        assert voirdire.load(settings).sql("FROM samples").height == 20
        monkeypatch.setattr("voirdire.pipeline.draft.aggregate", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            voirdire.run(settings)

    asyncio.run(notebook())
    assert sim.calls() == 40


@pytest.mark.parametrize(("own", "during"), [(700, 50_000), (0, 0), (90_000, 90_000)])
def test_a_run_collects_garbage_rarely_and_leaves_the_thresholds_as_found(sim, tmp_path, own, during):
    settings, before = load_project(project(tmp_path, {"a": sim.judge()})), gc.get_threshold()
    gc.set_threshold(own, 11, 12)
    try:
        with Run(settings):
            assert gc.get_threshold()[0] == during
        assert gc.get_threshold() == (own, 11, 12)
    finally:
        gc.set_threshold(*before)


def test_a_shortfall_warns_and_nothing_rated_raises(prefect, sim, tmp_path):
    with pytest.warns(UserWarning, match="under min_coverage"):
        voirdire.run(project(tmp_path / "patchy", {"a": sim.judge("patchy")}, retries=0))
    with pytest.raises(voirdire.VoirdireError, match="Set NO_SUCH_KEY"):
        voirdire.run(project(tmp_path / "keyless", {"a": sim.judge(api_key_env="NO_SUCH_KEY")}))


def test_warnings_reach_a_user_who_has_not_set_up_logging(prefect, tmp_path):
    criteria = [{"id": "c", "check": "word_count", "max": 9}]
    tasks = {name: {"criteria": criteria} for name in ("used", "idle")}
    write_project(tmp_path, [{"task": "used", "answer": "Yes."}], {"tasks": tasks})
    program = [sys.executable, "-c", "import voirdire; voirdire.run()"]
    said = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert said.count("No sample belongs to these tasks") == 1


def test_a_failed_gate_shows_in_the_state(prefect, sim, tmp_path):
    with pytest.warns(UserWarning, match="min_score"):
        voirdire.run(project(tmp_path, {"a": sim.judge()}, gate={"min_score": 0.99}))
    api = Api(prefect)
    state = api.state(api.latest_run())
    assert (state["type"], state["name"]) == ("FAILED", "Shortfall") and "min_score" in state["message"]


def test_the_statistics_are_cached_until_a_label_or_weight_changes(prefect, sim, tmp_path):
    config, api = project(tmp_path, {"a": sim.judge()}, gold="gold.csv"), Api(prefect)

    def run(first_label, weight):
        labels = [f"s{s},c0,{first_label if s == 0 else truth(s, 0)},ann" for s in range(20)]
        (tmp_path / "gold.csv").write_text("\n".join(["sample_id,criterion,value,rater", *labels]))
        criteria = [{"id": "c0", "ask": ask(0), "weight": weight}, {"id": "c1", "ask": ask(1)}]
        (tmp_path / "rubric.yaml").write_text(json.dumps({"criteria": criteria}))
        results = voirdire.run(config)

        def ended():
            tasks = api.of_run("task_runs", api.latest_run())
            return [
                t["state_name"] for t in tasks if t["name"] == "validate" and t["state_type"] == "COMPLETED"
            ]

        figures = (results.rows(f"FROM {table} ORDER BY ALL") for table in ("validation", "leaderboard"))
        return *wait_until(ended), *figures

    right = truth(0, 0)
    first, same, relabelled, weighted = run(right, 1), run(right, 1), run(not right, 1), run(not right, 3)
    assert [found[0] for found in (first, same, relabelled, weighted)] == [
        "Completed",
        "Cached",
        "Completed",
        "Completed",
    ]
    assert same[1:] == first[1:] and relabelled[1] != first[1] and weighted[2] != first[2]
    assert sim.calls() == 40


def test_telemetry_is_off_before_prefect_is_imported():
    watch = """
import json, os, sys
class Watch:
    def find_spec(self, name, *_):
        if name == "prefect":
            print(json.dumps(dict(os.environ)), flush=True)
            os._exit(0)
sys.meta_path.insert(0, Watch())
import voirdire.flows.score
"""
    env = os.environ | dict.fromkeys(telemetry.OFF, "unset")
    printed = subprocess.run([sys.executable, "-c", watch], env=env, capture_output=True, check=True).stdout
    assert json.loads(printed).items() >= telemetry.OFF.items()


def test_the_server_and_the_work_pool_have_telemetry_off(prefect):
    settings = Api(prefect)("admin/settings")
    assert settings["server"]["analytics_enabled"] is False
    assert settings["cloud"]["enable_orchestration_telemetry"] is False
    pool = yaml.safe_load((ROOT / "deployments" / "prefect.yaml").read_text())["definitions"]["pool"]
    assert "DO_NOT_TRACK" in pool["job_variables"]["env"]
    assert pool["job_variables"]["env"].items() <= telemetry.OFF.items()
