"""Building projects and running them."""

import json
import logging
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchmarks.harness import VOIRDIRE, Simulator, simulator
from benchmarks.projects import run_flow
from voirdire.pipeline.run import Run
from voirdire.settings.project import load_project
from voirdire.store.results import Results

ROOT = Path(__file__).parent.parent
__all__ = ["VOIRDIRE", "Simulator", "simulator"]


def program(name):
    """Its path. A missing one skips the test, except under .ci/run."""
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("VOIRDIRE_REQUIRE_PROGRAMS") else pytest.skip)(
        f"{name} is not installed"
    )


def public_data(name):
    """A public data set that lies beside the checkout, since it may not be shipped."""
    path = ROOT.parent / "shared" / "data" / name
    return path if path.exists() else pytest.skip(f"{name} is not here")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


@contextmanager
def warnings_said():
    """Gives a list that fills with what voirdire logs."""
    said, handler, log = [], logging.Handler(), logging.getLogger("voirdire")
    handler.emit = lambda record: said.append(record.getMessage())
    log.addHandler(handler)
    try:
        yield said
    finally:
        log.removeHandler(handler)


def write_project(folder, rows=None, criteria=None, **config):
    """Writes what is given, and returns the config's path. `criteria` is a list or a whole rubric."""
    folder.mkdir(parents=True, exist_ok=True)
    if rows is not None:
        (folder / "samples.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    if criteria is not None:
        rubric = {"criteria": criteria} if isinstance(criteria, list) else criteria
        (folder / "rubric.yaml").write_text(json.dumps(rubric, indent=1, ensure_ascii=False), "utf-8")
    config = {"samples": "samples.jsonl", "rubric": "rubric.yaml"} | config
    (folder / "voirdire.yaml").write_text(json.dumps(config, indent=1, default=str))
    return folder / "voirdire.yaml"


def score(config, only=(), rejudge=False):
    """The `score` flow without Prefect's engine. The summary, and the results if there are any."""
    project = load_project(config)
    with Run(project, only, rejudge=rejudge) as run:
        summary = run_flow(run)
    return summary, Results(project.out.results) if summary.published else None


@contextmanager
def under_way(config):
    """A run that goes on in the background, until the block's end stops it."""
    with ThreadPoolExecutor() as thread, Run(load_project(config)) as run:
        _ = run.pool
        thread.submit(run_flow, run)
        yield run


def cli(*arguments, cwd=None, env=None, timeout=300):
    command = [*VOIRDIRE, *map(str, arguments)]
    env = os.environ | (env or {})
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=timeout)
