"""Real processes that are killed, interrupted, out of disk, or in each other's way."""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest

from benchmarks import workload
from benchmarks.simulator import truth
from tests.mock import project, wrong_judgments
from tests.serving import Api
from tests.support import ROOT, VOIRDIRE, cli, score, simulator, wait_until, write_project
from voirdire.store.results import Results

WITHOUT_PREFECT = [sys.executable, "-c", "import sys, tests.support as s; s.score(sys.argv[1])"]


@contextmanager
def running(*command):
    with subprocess.Popen(
        command,
        cwd=ROOT,
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def journal(folder, query="SELECT count(*) FROM tries WHERE NOT failed"):
    with closing(sqlite3.connect(folder / "results" / "journal.sqlite", timeout=60)) as db:
        return db.execute(query).fetchone()[0]


def stuck_on_the_last(folder, mock):
    """20 samples. The server throttles twice, and never answers for the last."""
    throttle = iter(range(2))

    def reply(call):
        if next(throttle, None) is not None:
            return 429, {}, {"Retry-After": "0.1"}
        return mock.hang() if call.sample == 19 else call.verdict()

    mock.reply = reply
    return project(folder, mock.judge(timeout=600), 20)


def wait_until_stuck(folder, mock):
    wait_until(lambda: len(mock.calls) == 22 and journal(folder) == 19)


def assert_only_the_last_is_redone(config, mock):
    mock.calls, mock.reply = [], lambda call: call.verdict()
    summary, results = score(config)
    assert [call.sample for call in mock.calls] == [19]
    assert summary.rated == 20
    assert not wrong_judgments(results)


def test_a_second_run_is_refused_and_a_killed_one_loses_only_its_open_call(tmp_path, mock, prefect):
    config = stuck_on_the_last(tmp_path, mock)
    with running(*VOIRDIRE, "run", "-c", config):
        wait_until_stuck(tmp_path, mock)
        second = cli("run", "-c", config)
        assert second.returncode == 1
        assert "Another run is using" in second.stderr
    assert_only_the_last_is_redone(config, mock)


def test_no_judge_is_called_while_prefect_starts_and_ctrl_c_ends_that_too(tmp_path, mock, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "home"))
    with running(*VOIRDIRE, "run", "-c", project(tmp_path, mock.judge())) as process:
        wait_until((tmp_path / "results/journal.sqlite").exists)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=90)[1]
    assert process.returncode == 130 and "Traceback" not in said, said
    assert (tmp_path / "home/voirdire-temporary.log").exists() and not mock.calls


def test_ctrl_c_stops_and_says_how_to_go_on(tmp_path, mock, prefect):
    config = stuck_on_the_last(tmp_path, mock)
    with running(*VOIRDIRE, "run", "-c", config) as process:
        wait_until_stuck(tmp_path, mock)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=90)[1]  # the open call's deadline is far later
    assert process.returncode == 130, said
    assert "Run the same command again" in said
    assert "Traceback" not in said
    (last,) = Api(prefect)("flow_runs/filter", {"sort": "START_TIME_DESC", "limit": 1})
    assert last["state_type"] == "CRASHED"
    assert_only_the_last_is_redone(config, mock)


@pytest.mark.parametrize(("kilobytes", "fails_in"), [(200, "journal.sqlite"), (500, "results.duckdb")])
def test_a_full_disk_damages_nothing(tmp_path, mock, prefect, kilobytes, fails_in):
    _, before = score(project(tmp_path, mock.judge(), 2))
    samples = 150 if fails_in == "journal.sqlite" else 10
    config = project(tmp_path, mock.judge(concurrency=2), samples)
    full = subprocess.run(
        [*VOIRDIRE, "run", "-c", config],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (kilobytes << 10,) * 2),
    )
    assert full.returncode == 1
    assert "Is the disk full?" in full.stderr
    assert fails_in in full.stderr
    assert "Traceback" not in full.stderr
    with Results(before.path) as kept:
        assert kept.judgments.height == 2
    assert journal(tmp_path, "PRAGMA integrity_check") == "ok"
    summary, results = score(config)
    assert summary.rated == samples
    assert not wrong_judgments(results)
    assert len(mock.calls) <= samples + 2


def test_faulty_judges_and_kills_leave_no_wrong_score_and_no_lost_judgment(tmp_path):
    """At full size: VOIRDIRE_SOAK_JUDGMENTS=100000 VOIRDIRE_SOAK_KILLS=10."""
    judgments = int(os.environ.get("VOIRDIRE_SOAK_JUDGMENTS", "800"))
    kills, samples, slots = int(os.environ.get("VOIRDIRE_SOAK_KILLS", "2")), judgments // 20, 128
    dice = random.Random(0)
    with simulator(tmp_path, "--latency", 0.005) as sim:
        moods = ["flaky", "stringly", "patchy", "liar"]
        workload.write(tmp_path, samples, 5, sim.port, moods)
        judges = {mood: sim.judge(mood, concurrency=slots) for mood in moods}
        config = write_project(tmp_path, judges=judges, retries=2)
        for _ in range(kills):
            target = sim.calls() + dice.uniform(0.5, 1.5) * judgments / (kills + 1)
            with running(*WITHOUT_PREFECT, config) as process:
                wait_until(lambda n=target, p=process: sim.calls() >= n or p.poll() is not None, 900)
                assert not process.poll(), process.stderr.read()
        _, results = score(config)
        repeats = sim.stats()["stringly"]["repeats"]
    every = {(f"s{s}", f"c{c}"): (s, truth(s, c)) for s in range(samples) for c in range(5)}
    unrateable = {("patchy", *cell) for cell, (s, _) in every.items() if s % 10 == 0}
    unrateable |= {("liar", *cell) for cell, (_, passes) in every.items() if passes}
    unrated = results.sql("SELECT judge, sample_id, criterion FROM judgments WHERE score IS NULL")
    assert results.value("SELECT count(*) FROM judgments") == samples * 20
    assert set(unrated.rows()) == unrateable
    assert not wrong_judgments(results)
    assert repeats <= kills * slots
    assert journal(tmp_path, "PRAGMA integrity_check") == "ok"


SLOW_RUN = """import sys, duckdb
from voirdire.cli.main import main
from voirdire.pipeline import draft
query = sys.argv.pop(1)
draft.aggregate = lambda *_: duckdb.execute(query)
main()"""


@pytest.mark.parametrize("command", ["sql", "run"])
def test_ctrl_c_during_sql_is_no_error(tmp_path, mock, prefect, command):
    score(config := project(tmp_path, mock.judge()))
    query = f"COPY (SELECT 1) TO '{tmp_path / 'begun'}'; SELECT sum(hash(range)) FROM range(1e15::BIGINT)"
    start = [*VOIRDIRE, "sql", query] if command == "sql" else [sys.executable, "-c", SLOW_RUN, query, "run"]
    with running(*start, "-c", config) as process:
        wait_until((tmp_path / "begun").exists)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=30)[1]
    assert process.returncode == 130 and "Traceback" not in said, said
