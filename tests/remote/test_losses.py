"""Runs on a cluster that loses a worker or its scheduler."""

import asyncio
import os
import signal
import sqlite3
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from polars.testing import assert_frame_equal

from tests.remote.clusters import started
from tests.serving import project
from tests.support import program, score, simulator, wait_until, write_project
from voirdire.errors import VoirdireError
from voirdire.remote import proxies
from voirdire.remote.connection import Connection, WorkerLost
from voirdire.settings.project import load_project

SMALL = {"provider": "local", "model": "HuggingFaceTB/SmolLM2-135M-Instruct", "params": {"dtype": "float32"}}


@pytest.fixture
def cluster(tmp_path_factory):
    with started(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


def journal_keys(config):
    with closing(sqlite3.connect(load_project(config).out.journal)) as db:
        return set(db.execute("SELECT key FROM tries"))


def assert_same(one, other, *tables):
    for table in tables:
        assert_frame_equal(*(r.sql(f"FROM {table} ORDER BY ALL") for r in (one, other)), abs_tol=1e-3)


def test_a_model_and_a_code_check_that_lose_a_worker_equal_a_single_process(cluster, tmp_path, monkeypatch):
    program("bwrap")
    workers = cluster.add_workers([], [], OMP_NUM_THREADS="1")
    rows = [{"id": f"s{n:02}", "answer": f"def f(): return {n}"} for n in range(16)]
    criteria = [
        {"id": "short", "ask": "Is the code short?"},
        {"id": "even", "check": "python", "tests": "assert f() % 2 == 0"},
    ]
    spread, alone = (
        write_project(tmp_path / name, rows, criteria, judges={"small": SMALL}, **more)
        for name, more in (("spread", {"runner": cluster.runner}), ("alone", {}))
    )
    out, done, lost, killed, compute = defaultdict(list), [], set(), [], Connection.compute

    async def killing_midway(self, worker, method, *job, **options):
        """Holds the checks until the model has begun, so that the worker dies with both in hand."""
        while method == "run_code" and "send" not in done:
            await asyncio.sleep(0.01)
        out[worker.address].append(method)
        if not killed and {"send", "run_code"} <= set(out[worker.address]):
            killed.append(worker.address)
            cluster.kill(worker.address)
        try:
            result = await compute(self, worker, method, *job, **options)
        except WorkerLost:
            lost.add(method)
            raise
        out[worker.address].remove(method)
        done.append(method)
        return result

    monkeypatch.setattr(proxies, "_BATCH", 2)
    monkeypatch.setattr(Connection, "compute", killing_midway)
    summary, results = score(spread)
    assert (summary.rated, summary.unrated, summary.calls) == (32, 0, 16)
    assert lost == {"send", "run_code"} and done.count("run_code") == 16
    assert {*cluster.client.nthreads(), *killed} == set(workers) == set(out)
    assert_same(results, score(alone)[1], "judgments", "leaderboard")
    assert journal_keys(spread) == journal_keys(alone)
    values = results.rows("SELECT value FROM judgments WHERE rule = 'even' ORDER BY sample_id")
    assert [row["value"] for row in values] == ["true", "false"] * 8
    wait_until(
        lambda: not any(cluster.client.run(lambda dask_worker: len(dask_worker.state.actors)).values())
    )


def test_a_lost_worker_or_scheduler_costs_only_the_calls_in_flight(cluster, tmp_path, said, caplog):
    with simulator(tmp_path, "--latency", 0.02) as sim, ThreadPoolExecutor() as threads:
        # This process has no key, so only the workers can have asked.
        judges = {"a": sim.judge(concurrency=4, api_key_env="WORKER_KEY"), "words": {"provider": "lexical"}}
        config = project(tmp_path / "spread", judges, 300, runner=cluster.runner, retries=0)

        def kill_the_only_worker():
            wait_until(lambda: any("no workers yet" in text for text in said))
            [first] = cluster.add_workers([])
            wait_until(lambda: sim.calls() > 20)
            cluster.kill(first)
            calls = sim.calls()
            cluster.add_workers([])
            return calls

        killed_at = threads.submit(kill_the_only_worker)
        summary, spread = score(config)
        seen = sim.stats()["steady"]
        assert killed_at.result() < 600 == seen["calls"] - seen["repeats"] and seen["repeats"] <= 4
        assert not summary.unrated and any("is gone" in text for text in said)
        alone = project(tmp_path / "alone", judges | {"a": sim.judge()}, 300)
        assert_same(spread, score(alone)[1], "judgments", "leaderboard", "agreement")
        assert journal_keys(config) == journal_keys(alone)

        judges, scheduler = (
            {"b": sim.judge("steady-2", concurrency=2)},
            cluster.client.run_on_scheduler(os.getpid),
        )
        cluster.client.close()
        threads.submit(
            lambda: wait_until(lambda: sim.calls("steady-2") > 10) and os.kill(scheduler, signal.SIGKILL)
        )
        with pytest.raises(VoirdireError, match=r"scheduler at tls://.* was lost"):
            score(project(tmp_path, judges, 300, runner=cluster.runner))
        assert not [record for record in caplog.records if record.exc_info]
        judges["b"]["concurrency"] = 64
        assert score(project(tmp_path, judges, 300))[0].rated == 600 and sim.calls("steady-2") <= 600 + 2
