"""A real model behind a real Ollama."""

import json
import os
import subprocess

import pytest

from tests.gguf_model import model_file
from tests.mock import project, tried
from tests.support import program, score, wait_until
from voirdire.guard import Guarded, free_port

WINDOW = 1024
CRITERIA = [{"id": "city", "ask": "Does the answer name a city?", "evidence": "never"}]
SAMPLES = [{"answer": "Paris is a city."}]
ENTRY = {"provider": "vllm", "timeout": 600, "prompt": "Judge the answer."}
CHAT = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """Gives a function that loads the model with a chat template, and returns a judge's entry."""
    executable, home = program("ollama"), tmp_path_factory.mktemp("ollama")
    address = f"127.0.0.1:{free_port()}"
    env = os.environ | {
        "HOME": str(home),
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_HOST": address,
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": str(WINDOW),
    }

    def create(name, template):
        (home / "Modelfile").write_text(
            f'FROM {model_file()}\nTEMPLATE """{template}"""\nPARAMETER num_thread 1\n'
        )
        subprocess.run([executable, "create", name], cwd=home, env=env, check=True, capture_output=True)
        return ENTRY | {"base_url": f"http://{address}", "model": name}

    server = Guarded([executable, "serve"], home / "log", env)
    try:
        wait_until(lambda: "Listening on" in server.log.read_text() or not server.running())
        assert server.running(), server.log.read_text()
        yield create
    finally:
        server.stop()


@pytest.fixture(scope="module")
def judge(ollama):
    return ollama("small", CHAT)


def test_the_schema_is_obeyed(tmp_path, judge):
    params = {"thinking": False, "frequency_penalty": 1, "max_tokens": 128}
    judge = judge | {"engine": "ollama", "params": params}
    (row,) = tried(tmp_path, judge, SAMPLES, CRITERIA, retries=0)
    assert (row["status"], row["repaired"]) == ("rated", None)
    assert (row["probability"] > 0.5) == json.loads(row["value"])


def test_a_prompt_past_the_context_is_unrated_though_nobody_named_the_engine(tmp_path, judge):
    (row,) = tried(tmp_path, judge | {"one_token": True}, [{"answer": "word " * WINDOW}], CRITERIA)
    assert row["cause"] == "too_long"
    assert f"{WINDOW:,} tokens" in row["reason"]


def test_a_reply_that_outgrows_the_context_is_unrated(tmp_path, ollama, judge):
    judge = judge | {"engine": "ollama", "params": {"max_tokens": 1}}
    prompt = score(project(tmp_path / "a", judge, SAMPLES, CRITERIA, retries=0))[0].input_tokens
    # A template that voirdire cannot see leaves room for five tokens. Ollama runs it as `small`.
    crowded = ollama("crowded", "<|im_end|>" * (WINDOW - prompt - 5) + CHAT)
    config = project(tmp_path / "b", crowded | {"params": {"max_tokens": 12}}, SAMPLES, CRITERIA)
    summary, _ = score(config)
    assert (summary.calls, summary.input_tokens) == (1, WINDOW - 5)
    assert summary.output_tokens > 5
    assert "too_long: the prompt leaves no room for a reply" in summary.problems[0]


def test_an_unknown_model_stops_the_judge(tmp_path, judge):
    (row,) = tried(tmp_path, judge | {"engine": "ollama", "model": "missing"}, SAMPLES, CRITERIA)
    assert row["cause"] == "model"
