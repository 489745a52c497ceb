"""Pinned weights, and `doctor`."""

import hashlib
import json
import os

import pytest

from tests.mock import PROVIDERS, project, tried
from tests.support import cli
from voirdire.diagnostics.doctor import examine
from voirdire.errors import InputError
from voirdire.providers.weights import Pins
from voirdire.settings.judge import WeightFiles
from voirdire.settings.project import load_project


def sensible(call):
    return "bananas" not in call.text


def findings(config, accept=()):
    found = examine(load_project(config), accept)
    return {finding.what: finding for finding in found if finding.subject != "sandbox"}


def amiss(config):
    return {what: finding.ok for what, finding in findings(config).items() if not finding.ok}


@pytest.fixture
def weights(tmp_path):
    (tmp_path / "model").mkdir()
    for name in "ab":
        (tmp_path / "model" / f"{name}.bin").write_text(name * 100)
    return tmp_path / "model"


def damage(file):
    """As a bad copy would: the same size and the same date."""
    before = file.stat()
    file.unlink()
    file.write_text("x" * before.st_size)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_sound_judge_passes_and_is_really_asked_each_time(tmp_path, mock, provider):
    mock.reply = lambda call: call.verdict(sensible(call))
    config = project(tmp_path, mock.judge(provider, **({} if provider == "vllm" else {"batch": True})))
    assert findings(config).keys() == {"reachable", "model", "schema", "sense"}
    assert not amiss(config)
    assert len(mock.calls) == 4


def in_the_reasoning_field(call):
    status, body = call.verdict(sensible(call))
    message = body["choices"][0]["message"]
    message["reasoning_content"], message["content"] = message["content"], None
    return status, body


@pytest.mark.parametrize(
    ("reply", "what", "words"),
    [
        (lambda c: (401, {}), "reachable", "api_key_env"),
        (lambda c: (400, b"temperature is not supported"), "reachable", "temperature: null"),
        (lambda c: c.verdict(sensible(c), model="llama"), "model", "llama answers"),
        (lambda c: c.verdict(str(sensible(c))), "schema", "response_format"),
        (
            lambda c: c.says(f'```\n{{"verdict": {json.dumps(sensible(c))}}}\n```'),
            "schema",
            "response_format",
        ),
        (lambda c: c.says("Fine by me."), "schema", "response_format"),
        (lambda c: c.says("{", "length"), "schema", "max_tokens"),
        (in_the_reasoning_field, "schema", "--reasoning-parser"),
        (lambda c: c.verdict(True), "sense", "bananas"),
    ],
)
def test_each_fault_is_named(tmp_path, mock, reply, what, words):
    mock.reply = reply
    found = findings(project(tmp_path, mock.judge(model="qwen")))
    assert [name for name, finding in found.items() if finding.ok is False] == [what]
    assert words in found[what].detail


@pytest.mark.parametrize(
    ("asked", "served", "ok"),
    [
        ("gpt-5-mini", "gpt-5-mini-2025-08-07", True),
        ("claude-sonnet-4-5", "claude-sonnet-4-5-20250929", True),
        ("Qwen/Qwen2.5-7B", "/models/qwen2.5-7b-Q4_K_M.gguf", True),
        ("org/smol", "org/smol@main", True),
        ("gpt-4", "gpt-4-0613", None),
        ("gpt-5", "gpt-5-mini", False),
        ("Qwen2.5-72B", "Qwen2.5-7B", False),
    ],
)
def test_model_names_are_compared_without_their_version(tmp_path, mock, asked, served, ok):
    mock.reply = lambda call: call.verdict(model=served)
    assert findings(project(tmp_path, mock.judge(model=asked)))["model"].ok is ok


def test_changed_weights_stop_the_judge_until_they_are_accepted(tmp_path, mock, weights):
    mock.reply = lambda call: call.verdict(sensible(call))
    judge = mock.judge(weights="model")
    tried(tmp_path, judge, 1)
    damage(weights / "b.bin")
    old, new = tried(tmp_path, judge, 2)
    assert (old["status"], new["cause"], len(mock.calls)) == ("rated", "weights", 1)
    assert "b.bin" in new["reason"]
    refused = cli("doctor", "-c", tmp_path)
    assert refused.returncode == 1
    assert "doctor --accept j" in refused.stdout
    assert cli("doctor", "-c", tmp_path, "--accept", "j").returncode == 0
    mock.calls.clear()
    assert [row["status"] for row in tried(tmp_path, judge, 2)] == ["rated"] * 2
    assert len(mock.calls) == 2


def test_expected_checksums_of_a_judged_model_cannot_be_overruled(tmp_path, mock, weights):
    mock.reply = lambda call: call.verdict(sensible(call))
    lines = [f"{hashlib.sha256(f.read_bytes()).hexdigest()}  {f.name}\n" for f in weights.iterdir()]
    (weights / "SUMS").write_text("".join(lines))
    for name, path in (("whole", "model"), ("judged", "model/a.bin")):
        entry = {"path": path, "checksums": "model/SUMS"}
        config = project(tmp_path, mock.judge(), weights={name: entry})
        assert not amiss(config)
    damage(weights / "a.bin")
    assert "a.bin" in findings(config, ["judged"])["weights"].detail
    assert amiss(config) == {"weights": False}
    with pytest.raises(InputError, match="Did you mean 'judged'"):
        findings(config, ["judget"])


def test_files_without_an_expected_checksum_are_pinned(tmp_path, weights):
    def problem():
        given = WeightFiles(path=[weights], sha256={"a.bin": hashlib.sha256(b"a" * 100).hexdigest()})
        return Pins(tmp_path / "weights.json").verify("j", given)[1]

    assert problem() is None
    (weights / "b.bin").unlink()
    assert "b.bin" in problem()


def test_missing_weights_are_a_finding(tmp_path, mock):
    assert amiss(project(tmp_path, mock.judge(weights="nowhere"))) == {"weights": False}


@pytest.mark.parametrize("text", ['{"layer": [0.5]}', "[1]", '{"format": 1}', "mine"])
def test_a_weights_json_of_the_users_is_never_replaced(tmp_path, mock, weights, text):
    (tmp_path / "weights.json").write_text(text)
    with pytest.raises(InputError, match="not written by voirdire"):
        tried(tmp_path, mock.judge(weights="model"), output=".")
    assert (tmp_path / "weights.json").read_text() == text


def test_what_the_server_refuses_is_noted(tmp_path, mock):
    def reply(call):
        refused = sorted(call.body.keys() & {"response_format", "reasoning_effort"})
        return (400, f"{refused[0]} is unknown".encode()) if refused else call.verdict(sensible(call))

    mock.reply = reply
    found = findings(project(tmp_path, mock.judge("openai-compatible", params={"thinking": False})))
    assert (found["schema"].ok, found["params"].ok, found["sense"].ok) == (None, None, True)
    assert all(words in found["schema"].detail for words in ("refuses a schema", "JSON mode too"))
    assert "thinking off" in found["params"].detail
