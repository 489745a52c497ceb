"""A real model behind a real llama-server."""

import json

import pytest

from benchmarks.projects import run_flow
from tests.gguf_model import model_file
from tests.mock import project, tried
from tests.support import program, score, wait_until
from voirdire.diagnostics.doctor import examine
from voirdire.flows.server import is_up
from voirdire.guard import Guarded, free_port
from voirdire.pipeline.run import Run
from voirdire.settings.project import load_project

CRITERIA = [{"id": "city", "ask": "Does the answer name a city?", "evidence": "never"}]
GRADES = [{"id": "grade", "ask": "How good is it?", "levels": [1, 2, 3]}]
SAMPLES = [{"id": "city", "answer": "Paris is a city."}, {"id": "fruit", "answer": "I like plums."}]


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    port = free_port()
    command = [program("llama-server"), "-m", str(model_file()), "--port", str(port), "--host", "127.0.0.1"]
    flags = ["--ctx-size", "2048", "--parallel", "2", "--threads", "1"]
    server = Guarded([*command, *flags], tmp_path_factory.mktemp("llama") / "log")
    try:
        wait_until(lambda: is_up(f"http://127.0.0.1:{port}") or not server.running())
        assert server.running(), server.log.read_text()
        yield {
            "provider": "vllm",
            "engine": "llama.cpp",
            "base_url": f"http://127.0.0.1:{port}",
            "model": "SmolLM2-135M-Instruct",
            "timeout": 600,
        }
    finally:
        server.stop()


def test_the_schema_is_obeyed_and_logprobs_give_a_probability(tmp_path, judge):
    judge = judge | {"params": {"max_tokens": 6, "repeat_penalty": 1.2, "repeat_last_n": 16}}
    config = project(tmp_path, judge, SAMPLES[:1], CRITERIA, retries=3)
    summary, results = score(config)
    (row,) = results.rows("FROM judgments")
    assert (row["status"], row["repaired"]) == ("rated", None)
    assert (row["probability"] > 0.5) == json.loads(row["value"])
    assert summary.calls > 1  # six tokens hold no verdict
    assert summary.input_tokens > 100
    assert score(config)[0].calls == 0


@pytest.mark.parametrize(("criteria", "values"), [(CRITERIA, {"true", "false"}), (GRADES, {"1", "2", "3"})])
def test_one_token(tmp_path, judge, criteria, values):
    found = tried(tmp_path, judge | {"one_token": True}, SAMPLES, criteria, retries=0)
    assert {row["value"] for row in found} <= values
    assert len({row["probability"] for row in found}) == 2


def test_the_server_is_recognised_and_its_slots_set_the_pace(tmp_path, judge):
    judge = {key: value for key, value in judge.items() if key != "engine"} | {"one_token": True}
    with Run(load_project(project(tmp_path, judge, SAMPLES[:1], CRITERIA, retries=0))) as run:
        run_flow(run)
        assert run.pool.dispatcher.states["j"].pace.limit == 2


def test_a_prompt_past_the_context_is_unrated(tmp_path, judge):
    (row,) = tried(tmp_path, judge, [{"answer": "word " * 3000}], CRITERIA)
    assert row["cause"] == "too_long"


def test_doctor_sees_which_model_answers(tmp_path, judge):
    for model, same in ((judge["model"], True), ("Qwen3-32B", False)):
        config = project(tmp_path, judge | {"model": model, "one_token": True}, SAMPLES, CRITERIA)
        found = {finding.what: finding.ok for finding in examine(load_project(config))}
        assert (found["reachable"], found["schema"], found["model"]) == (True, True, same)
