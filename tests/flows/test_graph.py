"""What Prefect records of a run: its tasks, their edges, their retries, and what was cached."""

import shutil

import pytest

import voirdire
from tests.diagnostics.test_tune import ROWS as LABELLED
from tests.diagnostics.test_tune import labelled, reworded
from tests.mock import project, rows
from tests.panels import noisy, recorded_project, world
from tests.serving import ENDED, Api
from tests.support import cli, wait_until, write_project
from voirdire.flows import review
from voirdire.flows.server import prefect_api
from voirdire.flows.tune import tune
from voirdire.pipeline import judge

LAST_STEPS = {
    "validate": {"aggregate"},
    "publish": {"aggregate", "validate"},
    "report": {"publish"},
}


def tasks_of(api, count):
    """Those of the latest flow run, by name. The server records them a moment late."""
    run = api.latest_run()

    def ended():
        tasks = [task for task in api.of_run("task_runs", run) if task["state_type"] in ENDED]
        return len(tasks) >= count and tasks

    return wait_until(ended, 60)


def graph(api, count):
    """For each task's name, the names of the tasks that it comes from."""
    names = {task["id"]: task["name"] for task in tasks_of(api, count)}
    found = {name: set() for name in names.values()}
    for id_, node in api(f"flow_runs/{api.latest_run()}/graph-v2")["nodes"]:
        found[names[id_]] |= {names[parent["id"]] for parent in node["parents"]}
    return found


def cached(api, count):
    return {task["name"] for task in tasks_of(api, count) if task["state_name"] == "Cached"}


def test_every_edge_is_recorded_and_a_finished_shard_is_cached_while_its_file_exists(prefect, mock, tmp_path):
    api, states = Api(prefect), []

    def reply(call):
        runs = api("flow_runs/filter", {"flow_runs": {"state": {"type": {"any_": ["RUNNING"]}}}})
        states.append(str(config) in [run["parameters"].get("config") for run in runs])
        return call.verdict()

    mock.reply = reply
    criteria = [
        {"id": "c0", "ask": "Demand #c0#?", "evidence": "never"},
        {"id": "short", "check": "word_count", "max": 900},
    ]
    judges = {"ann": mock.judge(), "keyless": mock.judge(model="k", api_key_env="NO_SUCH_KEY")}
    config = write_project(tmp_path, rows(2), criteria, judges=judges)
    shards = {f"{name}, shard 1" for name in ("check", "ann", "keyless")}
    expected = {name: {"extract"} for name in shards} | {"extract": set(), "aggregate": {"extract", *shards}}

    def run():
        with pytest.warns(UserWarning, match="keyless"):
            voirdire.run(config)
        assert graph(api, 8) == expected | LAST_STEPS
        return cached(api, 8) & shards

    assert run() == set()
    assert run() == {"check, shard 1", "ann, shard 1"}
    shutil.rmtree(tmp_path / "results/work")
    assert run() == set()
    assert states == [True, True], "each call was made once, and inside a flow run"
    assert cli("validate", "-c", config).returncode == 3
    assert graph(api, 4) == {"aggregate": set()} | LAST_STEPS


def test_a_shard_is_retried_for_free_and_bad_input_is_not_retried(prefect, mock, tmp_path, monkeypatch):
    api, write, faults = Api(prefect), judge.write_table, [RuntimeError("by chance")]

    def write_or_fail(*arguments):
        if faults:
            raise faults.pop()
        write(*arguments)

    monkeypatch.setattr(judge, "write_table", write_or_fail)
    monkeypatch.setattr("voirdire.pipeline.shards._JUDGMENTS", 1)
    config = project(tmp_path, mock.judge(), 5)
    assert voirdire.run(config).exit_code == 0
    assert sorted(task["run_count"] for task in tasks_of(api, 10) if "shard" in task["name"]) == [
        1,
        1,
        1,
        1,
        2,
    ]
    assert graph(api, 10)["j, shard 5"] == {"extract", "j, shard 1"}
    assert len(mock.calls) == 5
    with prefect_api():
        assert review.audit(str(config), return_state=True).is_completed()
    assert graph(api, 2) == {"ask j": set(), "compare": {"ask j"}}
    (tmp_path / "samples.jsonl").write_text("{")
    with pytest.raises(voirdire.InputError, match=r"samples\.jsonl"):
        voirdire.run(config)
    assert [(task["name"], task["run_count"]) for task in tasks_of(api, 1)] == [("extract", 1)]


def test_the_steps_of_a_cascade_are_tasks(prefect, tmp_path):
    samples, truth, rng = world(300)
    judges = {"a": noisy(truth, 0.05, rng), "dear": truth}
    voirdire.run(recorded_project(tmp_path, samples, judges, cascade={"judges": list(judges), "sample": 100}))
    found = graph(Api(prefect), 10)
    assert found["cascade, step 0"] == {"extract", "a, shard 1"}
    assert found["dear, shard 1"] == {"extract", "cascade, step 0", "cascade, step 1"}
    assert found["cascade, step 1"] == {"extract", "cascade, step 0", "a, shard 1", "dear, shard 1"}
    assert found["aggregate"] >= {"extract", "cascade, step 1", "a, shard 1", "dear, shard 1"}


def test_a_tune_has_a_task_for_each_variant_and_shows_no_answer(prefect, mock, tmp_path):
    config = labelled(tmp_path, mock, LABELLED[:6])
    reworded(tmp_path, "good", ask="Is it careless?")
    with prefect_api():
        assert tune(str(config), ["good.yaml"], suggest="j", return_state=True).is_completed()
    asked = {"ask current": set(), "ask good": set()}
    api = Api(prefect)
    assert graph(api, 4) == asked | {"compare": set(asked), "suggest": {"ask current"}}
    shown = api.artifacts(api.latest_run())
    assert "too few tasks" in str(shown["tuning"]) and "#s" not in str(shown)
    assert (tmp_path / "rubric-wording.yaml").exists()
