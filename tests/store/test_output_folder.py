"""voirdire deletes and overwrites only what it wrote, wherever its output folder is."""

import errno
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from tests.support import cli, score, write_project
from voirdire.errors import InputError
from voirdire.pipeline.restate import restate
from voirdire.releases.freeze import freeze
from voirdire.settings.project import load_project

SHORT = [{"id": "short", "check": "word_count", "max": 3}]


def rows(count):
    return [{"id": n, "answer": "Two words"} for n in range(count)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_users_own_folders_survive_a_run(tmp_path, prefect):
    write_project(tmp_path, rows(3), SHORT).unlink()
    names = "notes.txt", "tmpabcd1234/draft.md", "shard-1.parquet", "samples-v2.parquet", ".hidden"
    for path in [*(tmp_path / "work" / name for name in names), tmp_path / ".lock"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    (tmp_path / "snapshots").mkdir()
    (tmp_path / "snapshots/20200101-000000-backup.duckdb").write_text("mine")
    (tmp_path / "samples.jsonl").rename(tmp_path / "work/answers.jsonl")
    before = contents(tmp_path)
    for _ in range(2):
        done = cli("run", "work/answers.jsonl", "--rubric", "rubric.yaml", "-o", ".", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert before.items() <= contents(tmp_path).items()


def test_work_files_of_earlier_runs_go(tmp_path):
    score(write_project(tmp_path, rows(3), SHORT))
    work = tmp_path / "results/work"
    earlier = set(work.iterdir())
    (work / "voirdire-scratch-a1b2c3d4").mkdir()
    score(write_project(tmp_path, rows(4), SHORT))
    assert len(now := set(work.iterdir())) == len(earlier) == 4
    assert [path.name.partition("-")[0] for path in now & earlier] == ["labels"]


def own_database(path):
    with duckdb.connect(path) as db:
        db.execute("CREATE TABLE sales AS SELECT 1")


def own_link(path):
    own_database(path.with_name("sales.duckdb"))
    path.symlink_to("sales.duckdb")


def own_sqlite(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE runs (day)")


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("report.html", lambda path: path.write_text("<title>My thesis</title>")),
        ("results.duckdb", own_database),
        ("results.duckdb", own_link),
        ("journal.sqlite", own_sqlite),
        ("gold.sqlite", own_sqlite),
    ],
)
def test_a_file_of_the_users_under_one_of_our_names_is_refused(tmp_path, name, make):
    config = write_project(tmp_path, rows(3), SHORT, output=".")
    make(tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name} was not written by voirdire"):
        score(config)
    assert before.items() <= contents(tmp_path).items()


def test_validate_spares_a_report_of_the_users(tmp_path):
    score(config := write_project(tmp_path, rows(3), SHORT, output="."))
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="was not written by voirdire"):
        restate(load_project(config))
    assert (tmp_path / "report.html").read_text() == "mine"


@pytest.fixture
def no_links(monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    for name in ("symlink", "link"):
        monkeypatch.setattr(os, name, refuse)


def test_a_file_system_without_links_is_published_to(tmp_path, no_links):
    held = [score(write_project(tmp_path, rows(n), SHORT, keep_snapshots=2))[1] for n in range(1, 5)]
    assert [results.value("SELECT count(*) FROM samples") for results in held] == [1, 2, 3, 4]
    assert len(list((tmp_path / "results/snapshots").iterdir())) == 2
    assert (freeze(load_project(tmp_path), "v1") / "results.duckdb").is_file()


@pytest.mark.parametrize("closed_cleanly", [True, False])
def test_without_links_an_analysts_table_is_kept(tmp_path, no_links, closed_cleanly):
    score(write_project(tmp_path, rows(1), SHORT))[1].close()
    path = tmp_path / "results/results.duckdb"
    with duckdb.connect(path) as db:
        db.execute("" if closed_cleanly else "PRAGMA disable_checkpoint_on_shutdown")
        db.execute("CREATE TABLE mine AS SELECT 42")
    assert Path(f"{path}.wal").exists() != closed_cleanly
    for count in range(2, 5):
        score(write_project(tmp_path, rows(count), SHORT, keep_snapshots=1))[1].close()
    (kept,) = (tmp_path / "results/snapshots").glob("before-*.duckdb")
    with duckdb.connect(kept) as db, duckdb.connect(path) as latest:
        assert db.sql("FROM mine").fetchall() == [(42,)]
        assert latest.sql("SELECT count(*) FROM samples").fetchall() == [(4,)]
