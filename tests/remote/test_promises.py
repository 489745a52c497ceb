"""What holds on a cluster as it does in one process, and what a worker is refused for."""

import importlib
import os
import sys
from contextlib import contextmanager

import dask
import pytest

from benchmarks.simulator import evidence
from tests.remote.clusters import started
from tests.serving import Api, project
from tests.support import cli, score, simulator, write_project
from voirdire.errors import InputError, VoirdireError
from voirdire.guard import free_port
from voirdire.remote import connection
from voirdire.remote.connection import Connection, WorkerLost


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its workers have no sandbox, and one declares a GPU."""
    with started(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.add_workers([], ["--resources", "GPU=1"], PATH="")
        workers = cluster.client.scheduler_info()["workers"]
        cluster.plain, cluster.gpu = sorted(workers, key=lambda address: len(workers[address]["resources"]))
        yield cluster


@contextmanager
def patched(cluster, workers, module, name, value):
    def swap(new, dask_worker):
        target = importlib.import_module(module)
        old = getattr(target, name)
        setattr(target, name, new or dask_worker.unpatched)
        dask_worker.unpatched = old

    cluster.client.run(swap, value, workers=workers)
    try:
        yield
    finally:
        cluster.client.run(swap, None, workers=workers)


def causes(results):
    return {row["cause"]: row["reason"] for row in results.rows("FROM judgments WHERE status = 'unrated'")}


def test_a_judges_limit_holds_and_its_failures_are_retried(cluster, tmp_path):
    with simulator(tmp_path, "--latency", 0.02) as sim:
        judges = {"a": sim.judge(concurrency=3)}
        assert score(project(tmp_path, judges, 40, runner=cluster.runner))[0].rated == 80 == sim.calls()
        assert sim.stats()["steady"]["peak"] <= 3
        config = project(
            tmp_path / "patchy", {"a": sim.judge("patchy")}, 10, runner=cluster.runner, retries=1
        )
        summary, results = score(config)
        assert (summary.rated, summary.calls, list(causes(results))) == (18, 22, ["server"])
    assert not any(cluster.client.run(lambda: "prefect" in sys.modules).values())


def test_an_own_prompt_takes_one_call_for_all_criteria(cluster, mock, tmp_path):
    mock.reply = lambda call: call.says('{"a": true, "b": false}')
    judges = {"j": mock.judge(prompt="Rate {{ answer }}", verdicts={"a": "a", "b": "b"})}
    rows, criteria = [{"answer": "One"}, {"answer": "Two"}], [{"id": x, "ask": f"{x}?"} for x in "ab"]
    _, results = score(write_project(tmp_path, rows, criteria, judges=judges, runner=cluster.runner))
    assert results.value("SELECT list(score ORDER BY criterion) FROM judgments") == [1, 1, 0, 0]
    assert sorted(call.text.strip() for call in mock.calls) == ["Rate One", "Rate Two"]


def test_the_budget_holds(cluster, sim, tmp_path):
    judges = {"a": sim.judge(price={"input": 100, "output": 100})}
    summary, results = score(project(tmp_path, judges, 40, runner=cluster.runner, budget=2))
    assert 1 < summary.cost <= 2 and summary.calls == sim.calls() < 80 and list(causes(results)) == ["budget"]


def test_a_worker_without_the_key_or_the_sandbox_rates_nothing(cluster, sim, tmp_path, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "only-in-this-process")
    criteria = [{"id": "a", "ask": "Is it?"}, {"id": "b", "check": "python", "tests": "assert x"}]
    judges = {"a": sim.judge(api_key_env="OWN_KEY"), "b": sim.judge("yes")}
    rows = [{"answer": evidence(0)}]
    summary, results = score(write_project(tmp_path, rows, criteria, judges=judges, runner=cluster.runner))
    found = causes(results)
    assert (summary.unrated, sim.calls("steady")) == (2, 0) and "there is no sandbox" in found["check"]
    assert all("Dask worker at tls://127.0.0.1" in found[cause] for cause in ("key", "check"))


def test_a_model_goes_to_the_gpu_worker_which_must_have_its_weights(cluster, tmp_path, monkeypatch):
    (weights := tmp_path / "model" / "config.json").parent.mkdir()
    weights.write_text("{}")
    asked, compute = [], Connection.compute

    def with_other_weights(self, *job, gpu):
        asked.append(gpu)
        weights.write_text('{"other": 1}')
        return compute(self, *job, gpu=gpu)

    monkeypatch.setattr(Connection, "compute", with_other_weights)
    config = project(tmp_path, {"small": {"provider": "local", "model": "model"}}, 2, runner=cluster.runner)
    with pytest.raises(VoirdireError, match=f"{cluster.gpu} failed.* are not the weights of small"):
        score(config)
    assert asked == [True]


def test_a_worker_that_would_call_another_server_is_refused(cluster, sim, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", sim.url)
    elsewhere = f"{sim.url}/other"
    config = project(tmp_path, {"a": {"provider": "openai", "model": "steady"}}, runner=cluster.runner)
    cluster.client.run(lambda: os.environ.update(OPENAI_BASE_URL=elsewhere))
    with pytest.raises(VoirdireError, match="the judge a has another endpoint"):
        score(config)
    assert sim.calls() == 0


def test_a_worker_with_other_code_is_named(cluster, sim, tmp_path):
    with (
        patched(cluster, [cluster.plain], "voirdire.digest", "code_digest", lambda: "older"),
        pytest.raises(VoirdireError, match=f"{cluster.plain} lacks voirdire, or runs another version"),
    ):
        score(project(tmp_path, {"a": sim.judge(concurrency=1)}, 500, runner=cluster.runner))


def test_a_workers_error_reaches_the_user_but_neither_prefect_nor_dasks_logs(cluster, prefect, sim, tmp_path):
    def quoting(engine, request):
        raise ValueError(request.parts[2])

    config = project(tmp_path, {"a": sim.judge()}, runner=cluster.runner)
    with patched(cluster, None, "voirdire.remote.actor", "_try", quoting):
        done = cli("run", "-c", config, env=cluster.env)
    assert done.returncode == 1 and "Dask worker at tls://" in done.stderr and "#s" in done.stderr
    api = Api(prefect)
    run = api.latest_run()
    seen = [api("logs/filter", {}), api.of_run("task_runs", run), api.state(run), cluster.logs()]
    assert "support desk" not in str(seen)


def test_a_job_that_is_lost_again_and_again_ends_the_run(cluster, sim, tmp_path, monkeypatch):
    async def lost(*_):
        raise WorkerLost

    monkeypatch.setattr(Connection, "call", lost)
    with pytest.raises(VoirdireError, match="One Dask worker after another"):
        score(project(tmp_path, {"a": sim.judge()}, runner=cluster.runner))


def test_local_only_refuses_a_worker_outside(cluster, sim, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "is_inside", lambda *_: False)
    with pytest.raises(InputError, match="local_only is set, but the Dask worker at tls://"):
        score(project(tmp_path, {"a": sim.judge()}, local_only=True, runner=cluster.runner))
    assert sim.calls() == 0


def test_local_only_refuses_a_scheduler_outside(sim, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "Client", lambda *_, **__: pytest.fail("it went on to connect"))
    config = project(tmp_path, {"a": sim.judge()}, local_only=True, runner={"dask": "dask.invalid:8786"})
    with pytest.raises(InputError, match=r"Dask scheduler is at dask\.invalid"):
        score(config)
    assert sim.calls() == 0


def test_a_missing_scheduler_and_missing_certificates_are_named(sim, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 0.2)
    nobody = f"127.0.0.1:{free_port()}"
    with pytest.raises(VoirdireError, match="No Dask scheduler answers"):
        score(project(tmp_path, {"a": sim.judge()}, runner={"dask": nobody}))
    config = project(tmp_path, {"a": sim.judge()}, runner={"dask": f"tls://{nobody}"})
    with dask.config.set({"distributed.comm.tls.ca-file": None}), pytest.raises(InputError, match="ca-file"):
        score(config)
