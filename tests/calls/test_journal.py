"""Whole runs against the simulator: the truth, the cache, and publishing."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import duckdb
import pytest

from benchmarks import workload
from tests.mock import PLAIN, PROVIDERS, project, rows, tried, wrong_judgments
from tests.released import released_project
from tests.support import cli, score, write_project
from voirdire.calls.journal import Journal
from voirdire.errors import VoirdireError
from voirdire.store.results import Results

CRITERIA = [{"id": f"c{n}", "ask": workload.ask(n)} for n in range(2)]
ANALYST = """
import duckdb, sys
db = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
for query in sys.stdin:
    print(db.execute(query).fetchall(), flush=True)
"""


@contextmanager
def analyst(path, read_only):
    """Another process that holds the results open, and is killed in the end."""
    command = [sys.executable, "-c", ANALYST, path, str(read_only)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(query):
            print(query, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        try:
            yield ask
        finally:
            process.kill()


def test_every_protocol_gives_exactly_the_truth_and_a_second_run_calls_nobody(tmp_path, sim):
    judges = {
        f"{mood}-{provider}": sim.judge(f"{mood}-{provider}", provider, concurrency=32)
        for mood in ("steady", "flaky", "stringly")
        for provider in PROVIDERS
    }
    config = write_project(tmp_path, [workload.sample(n, 4) for n in range(24)], CRITERIA, judges=judges)
    summary, results = score(config)
    assert (summary.rated, summary.unrated, summary.exit_code) == (24 * 2 * 9, 0, 0)
    assert not wrong_judgments(results)
    assert [sim.calls(f"steady-{provider}") for provider in PROVIDERS] == [48] * 3
    calls = sim.calls()
    shutil.rmtree(tmp_path / "results" / "work")  # so that the journal alone answers
    again, results = score(config)
    assert (again.rated, sim.calls()) == (summary.rated, calls)
    assert not wrong_judgments(results)


def test_identical_requests_are_sent_once_even_across_shards_and_judges(tmp_path, mock, monkeypatch):
    monkeypatch.setattr("voirdire.pipeline.shards._JUDGMENTS", 4)
    samples = [row | {"id": f"{row['id']}-{copy}"} for copy in range(6) for row in rows(3)]
    config = write_project(tmp_path, samples, PLAIN, judges={"a": mock.judge(), "b": mock.judge()})
    assert score(config)[0].rated == 36
    assert len(mock.calls) == 3


def test_exactly_what_can_change_a_verdict_is_asked_again(tmp_path, mock):
    def calls(samples=3, criteria=PLAIN, **keys):
        mock.calls.clear()
        tried(tmp_path, mock.judge(**keys), samples, criteria)
        return len(mock.calls)

    assert calls() == 3
    assert calls(concurrency=2, timeout=500, family="f", price={"input": 1, "output": 1}) == 0
    assert calls(criteria=[PLAIN[0] | {"weight": 3, "id": "renamed"}]) == 0
    assert calls([row | {"model": "renamed"} for row in rows(4)]) == 1
    assert calls(criteria=[PLAIN[0] | {"ask": "Does the answer meet demand #c0#?"}]) == 3
    changes = {"model": "n", "provider": "openai", "params": {"seed": 1}, "prompt": "Be strict."}
    for key, value in (changes | {"base_url": f"{mock.root}/other/v1"}).items():
        assert calls(**{key: value}) == 3, key


def test_a_better_parser_needs_no_new_calls(tmp_path, mock, monkeypatch):
    mock.reply = lambda call: call.verdict("oui")
    assert tried(tmp_path, mock.judge(), retries=0)[0]["cause"] == "parse"
    monkeypatch.setattr("voirdire.judging.reading._value", lambda written, _: {"oui": "true"}[written])
    assert tried(tmp_path, mock.judge(), retries=0)[0]["value"] == "true"
    assert len(mock.calls) == 1


@pytest.mark.parametrize("read_only", [True, False])
def test_an_analyst_neither_blocks_a_run_nor_sees_it(tmp_path, mock, read_only):
    score(project(tmp_path, mock.judge(), 2, keep_snapshots=1))[1].close()
    path, count = tmp_path / "results" / "results.duckdb", "SELECT count(*) FROM judgments"
    first = path.resolve()
    with analyst(path, read_only) as ask:
        assert ask(count) == "[(2,)]"
        if not read_only:
            ask("CREATE TABLE mine AS SELECT 42")
        with Results(path) as beside:
            assert beside.value(count) == 2
        score(project(tmp_path, mock.judge(), 5, keep_snapshots=1))[1].close()
        assert ask(count) == "[(2,)]"
    with duckdb.connect(path) as db:
        assert db.sql(count).fetchall() == [(5,)]
    assert first.exists() != read_only


def test_a_folder_can_be_moved_or_copied_and_old_snapshots_go(tmp_path, mock):
    score(project(tmp_path / "a", mock.judge(), 3, keep_snapshots=2))[1].close()
    moved = (tmp_path / "a").rename(tmp_path / "it's [b]")
    with duckdb.connect(moved / "results" / "results.duckdb") as db:
        for (table,) in db.sql("SHOW TABLES").fetchall():
            db.sql(f'FROM "{table}"').arrow().read_all()
    copied = shutil.copytree(moved, tmp_path / "c", symlinks=False)
    for folder in (moved, moved, copied):
        assert score(folder)[0].rated == 3
    assert len(mock.calls) == 3
    assert len(list((moved / "results" / "snapshots").iterdir())) == 2
    assert (copied / "results" / "results.duckdb").is_symlink()


def test_a_journal_that_cannot_be_used_is_left_alone(tmp_path):
    path = tmp_path / "journal.sqlite"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 999")
    with pytest.raises(VoirdireError, match="later voirdire"):
        Journal(path)
    path.write_text("Not a database. " * 100)
    with pytest.raises(VoirdireError, match="damaged"):
        Journal(path)


def test_try_prints_prompts_and_verdicts_and_the_run_reuses_them(tmp_path, mock):
    config = project(tmp_path, mock.judge(), 5)
    done = cli("try", "-c", config, "--sample", "s1", "--sample", "s4")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("requirement #c0#") == done.stdout.count("reasoning: So.") == 2
    assert not (tmp_path / "results" / "results.duckdb").exists()
    assert score(config)[0].calls == 3


def test_the_journal_of_the_first_version_answers_everything(tmp_path):
    summary, _ = score(released_project(tmp_path))
    assert (summary.exit_code, summary.calls, summary.unrated) == (0, 0, 0)
