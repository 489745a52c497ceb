"""A real scheduler and real worker processes, all on loopback."""

import asyncio
import os
import pickle
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import aiohttp
import pytest
from polars.testing import assert_frame_equal

import voirdire
from tests.serving import Api, project, running
from tests.support import score, simulator, wait_until
from voirdire.digest import code_digest
from voirdire.errors import InputError, VoirdireError
from voirdire.flows.server import prefect_api
from voirdire.guard import free_port
from voirdire.pipeline import shards
from voirdire.pipeline.run import Run
from voirdire.remote import worker
from voirdire.remote.switchboard import _Connection, switchboard
from voirdire.remote.wire import CODE, TOKEN, read_calls
from voirdire.remote.worker import Line
from voirdire.settings.project import load_project
from voirdire.tasks.boundary import real_error
from voirdire.tasks.steps import judge_shard

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.enter_context(
            running([*dask, "scheduler", "--port", port, *LOOPBACK], tmp_path / "scheduler.log")
        )
        for n in range(2):
            command = [*dask, "worker", address, "--no-nanny", "--nthreads", 2, *LOOPBACK]
            stack.enter_context(running(command, tmp_path / f"worker-{n}.log", WORKER_KEY="only-on-workers"))
        client = stack.enter_context(distributed.Client(address, timeout=120, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client


def test_a_run_that_loses_a_worker_equals_the_single_process_result(cluster, prefect, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "_JUDGMENTS", 200)
    pids = cluster.run(os.getpid)
    with simulator(tmp_path, "--latency", 0.03) as sim:
        # This process has no key, so only the workers can have asked.
        judges = {"a": sim.judge(concurrency=4, api_key_env="WORKER_KEY"), "words": {"provider": "lexical"}}
        judges["flaky"] = sim.judge("flaky", sample=0.02, panel=False)
        config = project(tmp_path / "dask", judges, 600, runner={"dask": cluster.scheduler.address})

        def kill_a_worker():
            wait_until(lambda: sim.calls("steady") > 500, 300)
            busy = wait_until(lambda: [address for address, tasks in cluster.processing().items() if tasks])
            os.kill(pids[busy[0]], signal.SIGKILL)
            return sim.calls("steady")

        with ThreadPoolExecutor() as pool:
            killed_at = pool.submit(kill_a_worker)
            spread = voirdire.run(config)
        seen = sim.stats()["steady"]
        _, alone = score(project(tmp_path / "alone", judges | {"a": sim.judge()}, 600))
    assert killed_at.result() < 1200 and len(cluster.nthreads()) == 1
    assert seen["calls"] - seen["repeats"] == 1200 and seen["repeats"] <= 4
    for table in ("judgments", "leaderboard", "agreement"):
        assert_frame_equal(*(results.sql(f"FROM {table} ORDER BY ALL") for results in (spread, alone)))
    assert spread.rows("SELECT rated FROM judges WHERE judge = 'a'") == [{"rated": 1200}]
    api = Api(prefect)
    assert api.artifacts(api.latest_run())["progress-a"] == 100
    shard_names = {f"a, shard {n}" for n in range(1, 7)}
    wait_until(lambda: shard_names <= {task["name"] for task in api.of_run("task_runs", api.latest_run())})


def test_a_workers_error_and_a_lost_scheduler_are_named(cluster, prefect, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("voirdire.flows.cluster._CONNECT_SECONDS", 5)
    scheduler, runner = cluster.run_on_scheduler(os.getpid), {"dask": cluster.scheduler.address}
    with simulator(tmp_path, "--latency", 0.05) as sim, ThreadPoolExecutor() as pool:
        with pytest.raises(InputError, match=r"prompt does not work.*support desk"):
            voirdire.run(project(tmp_path, {"a": sim.judge(prompt="{{ {}[answer] }}")}, runner=runner))
        api = Api(prefect)
        assert "support desk" not in str([api("logs/filter", {}), api.of_run("task_runs", api.latest_run())])
        config = project(tmp_path, {"a": sim.judge(concurrency=2)}, 200, runner=runner)
        pool.submit(lambda: wait_until(lambda: sim.calls() > 10) and os.kill(scheduler, signal.SIGKILL))
        with pytest.raises(VoirdireError, match="was lost"):
            voirdire.run(config)
        paid = sim.calls()
    assert not [record for record in caplog.records if "distributed" in record.name and record.exc_info]
    with simulator(tmp_path, port=sim.port) as fast:
        assert score(config)[0].rated == 400 and paid + fast.calls() <= 400 + 2


@pytest.fixture
def board(sim, tmp_path, monkeypatch):
    """Opens a run of four shards for workers."""
    monkeypatch.setattr(shards, "_JUDGMENTS", 20)
    with ExitStack() as stack:

        def open_(judge=None, **config):
            run = stack.enter_context(
                Run(load_project(project(tmp_path, {"a": judge or sim.judge()}, 40, **config)))
            )
            keys = [job.key for job in next(run.stages())]
            return run, stack.enter_context(switchboard(run.docket, "127.0.0.1")), keys

        yield open_


def test_a_judges_limit_holds_across_workers(board, tmp_path):
    with simulator(tmp_path / "slow", "--latency", 0.02) as slow, ThreadPoolExecutor(4) as pool:
        _, line, keys = board(slow.judge(concurrency=3))
        list(pool.map(line.judge, keys))
        assert slow.calls() == 80 and slow.stats()["steady"]["peak"] <= 3


def test_the_budget_holds_across_workers(board, sim):
    run, line, keys = board(sim.judge(price={"input": 100, "output": 100}), budget=2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(line.judge, keys))
    state = run.docket.pool.dispatcher.states["a"]
    assert len(keys) == 4 and set(run.docket.files) == set(keys)
    assert state.stopped.cause == "budget" and 1 < state.spent.cost <= 2
    assert state.spent.calls == sim.calls() < 80


def test_a_worker_asks_for_many_slots_in_one_message(board, sim, monkeypatch):
    run, line, keys = board(sim.judge(concurrency=64))
    sent, packed = [], worker.packed
    monkeypatch.setattr(worker, "packed", lambda message: sent.append(message[0]) or packed(message))
    line.judge(keys[0])
    methods = [method for calls in sent for _, method, _ in calls]
    assert methods.count("admit") < methods.count("settle") == sim.calls() == 20
    assert run.docket.pool.dispatcher.states["a"].pace.held == 0


def test_failures_travel_both_ways(board, sim):
    run, line, keys = board(sim.judge("patchy"), retries=0)
    job = run.docket.unfiled(keys[0])
    line.judge(job.key)
    line.judge(job.key)
    assert sim.calls() == 20
    run.docket.enter([job])
    line.judge(job.key)
    assert sim.calls() == 22


def test_a_lost_worker_gives_back_its_claims_slots_and_progress(board, sim):
    run, line, keys = board(sim.judge(concurrency=1))

    async def vanish():
        headers = {TOKEN: line.token, CODE: code_digest()}
        async with aiohttp.ClientSession() as session:
            websocket = await session.ws_connect(f"{line.url}/{keys[0]}", headers=headers)
            await websocket.receive()
            calls = [(0, "claim", ("me", [b"key"])), *[(1, "admit", ("a", 0, 0.0, 5))] * 2]
            await websocket.send_bytes(pickle.dumps((calls, 7.0)))
            await websocket.receive()
            await websocket.receive()

    asyncio.run(vanish())
    line.judge(keys[0])
    pool = run.docket.pool
    assert run.docket.done["a"] == 20 == sim.calls()
    assert pool.submit(pool.dispatcher.claim("other", [b"key"])).result() == ({}, set())


def test_a_worker_needs_the_token_and_the_same_code(board, sim, monkeypatch):
    _, line, keys = board()
    with pytest.raises(VoirdireError, match="wrong token"):
        Line(line.url, "guess").judge(keys[0])
    monkeypatch.setattr(worker, "code_digest", lambda: "older")
    with pytest.raises(VoirdireError, match="another version"):
        line.judge(keys[0])
    assert sim.calls() == 0 and line.token not in repr(line)


@pytest.mark.filterwarnings("ignore:.*without a flow run id")
def test_the_task_is_retried_when_the_line_drops_and_only_then(prefect, board, sim, monkeypatch):
    run, line, keys = board()
    tries = []

    def drop_once(take):
        async def dropping(self, *call):
            if sim.calls() > 4 and not tries:
                tries.append("dropped")
                await self.websocket.close()
            else:
                await take(self, *call)

        return dropping

    def full_disk(*_):
        tries.append("full")
        raise OSError("No space left on device")

    monkeypatch.setattr(_Connection, "_take", drop_once(_Connection._take))
    with prefect_api():
        judge_shard(line, "a", 1, keys[0])
        assert list(run.docket.files) == keys[:1] and run.docket.done["a"] == 20
        monkeypatch.setattr(run.docket, "file", full_disk)
        with pytest.raises(VoirdireError) as error:
            judge_shard(line, "a", 2, keys[1])
        assert "No space left" in str(real_error(error.value))
    assert tries == ["dropped", "full"]


def test_a_worker_can_send_records_alone():
    with pytest.raises(pickle.UnpicklingError, match="getpid"):
        read_calls(pickle.dumps(os.getpid))


def test_local_only_refuses_a_scheduler_outside(prefect, sim, tmp_path, monkeypatch):
    from voirdire.flows import cluster

    monkeypatch.setattr(cluster, "interface_towards", lambda _: pytest.fail("it went on to connect"))
    config = project(tmp_path, {"a": sim.judge()}, local_only=True, runner={"dask": "dask.invalid:8786"})
    with pytest.raises(InputError, match=r"Dask scheduler is at dask\.invalid"):
        voirdire.run(config)
    assert sim.calls() == 0
