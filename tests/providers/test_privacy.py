"""Where samples and keys may go."""

import json
import logging

import pytest

from tests.mock import PLAIN, PROVIDERS, project, rows, serving, tried
from tests.serving import Api
from tests.support import cli, score, write_project
from voirdire.errors import InputError
from voirdire.providers.pool import JudgePool
from voirdire.rubric.load import load_rubric
from voirdire.settings.project import load_project, project_from
from voirdire.store.results import Results

KEY = "sk-test-4f9a1c77e2b3d6a8"


def settings(judge, **more):
    """Only reads them: nothing here makes a request."""
    given = {"samples": "s.jsonl", "rubric": "grounded", "judges": {"j": {"model": "m"} | judge}}
    return project_from(given | {"local_only": True} | more, None)


@pytest.mark.parametrize(
    "host",
    ["localhost", "127.0.0.2", "[::1]", "0.0.0.0", "10.1.2.3", "172.31.0.1", "192.168.1.5", "GPU.test"],
)
def test_local_only_admits_hosts_inside(host):
    assert settings({"provider": "vllm", "base_url": f"http://{host}:8000"}, allow_hosts=["gpu.test"])


@pytest.mark.parametrize(
    "judge",
    [
        {"provider": "openai"},
        {"provider": "anthropic", "base_url": "http://localhost:1"},
        {"provider": "vllm", "base_url": "http://localhost:1", "model": "gpt-oss:120b-cloud"},
        {"provider": "vllm", "base_url": ["http://localhost:1", "http://203.0.113.5"]},
        *(
            {"provider": "vllm", "base_url": f"http://{host}/v1"}
            for host in ("localhost.test", "10.0.0.1.test", "gpu.test.test", "[2001:db8::1]")
        ),
    ],
    ids=str,
)
def test_local_only_refuses_the_rest(judge):
    with pytest.raises(InputError, match="Nothing was sent"):
        settings(judge, allow_hosts=["gpu.test"])


@pytest.mark.parametrize("command", ["run", "try", "doctor"])
def test_one_hosted_judge_is_refused_before_any_request(tmp_path, mock, command):
    judges = {"inside": mock.judge(), "outside": mock.judge("openai")}
    done = cli(command, "-c", write_project(tmp_path, rows(1), PLAIN, judges=judges, local_only=True))
    assert (done.returncode, mock.calls) == (2, [])
    assert "'outside'" in done.stderr


@pytest.mark.parametrize("provider", PROVIDERS)
def test_neither_a_redirect_nor_a_proxy_variable_moves_a_request(tmp_path, mock, monkeypatch, provider):
    with serving() as elsewhere:
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
            monkeypatch.setenv(name, elsewhere.root)
            monkeypatch.setenv(name.lower(), elsewhere.root)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        mock.reply = lambda call: (307, {}, {"Location": elsewhere.root + call.path})
        assert tried(tmp_path, mock.judge(provider))[0]["cause"] == "redirect"
    assert (len(mock.calls), elsewhere.calls) == (1, [])


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_judge_gets_its_own_key_and_no_other(tmp_path, mock, monkeypatch, provider):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, f"secret-{name}")
    monkeypatch.setenv("OWN_KEY", KEY)
    tried(tmp_path / "usual", mock.judge(provider))
    tried(tmp_path / "own", mock.judge(provider, api_key_env="OWN_KEY"))
    usual, own = (json.dumps(call.headers) for call in mock.calls)
    assert usual.count("secret-") == usual.count(f"secret-{provider.upper()}_API_KEY") == (provider != "vllm")
    assert KEY in own
    assert "secret-" not in own


def test_a_missing_key_is_named_before_any_request(tmp_path, mock):
    (row,) = tried(tmp_path, mock.judge(api_key_env="UNSET_KEY"))
    assert "Set UNSET_KEY" in row["reason"]
    assert not mock.calls


@pytest.mark.parametrize(
    "keys",
    [
        {"api_key_env": KEY},
        {"api_key_env": "hf_" + KEY[-16:] * 2},
        {"api_key_env": "OPENAI_API_KEY"},
        {"api_key": KEY},
        {"params": {"api_key": KEY}},
        {"base_url": f"http://me:{KEY}@localhost:1/v1"},
        {"base_url": f"http://localhost:1/v1?key={KEY}"},
    ],
)
def test_a_key_in_the_config_is_refused_and_not_repeated(tmp_path, mock, keys):
    with pytest.raises(InputError) as error:
        load_project(project(tmp_path, mock.judge() | keys))
    assert KEY[-16:] not in str(error.value)


def test_a_key_that_the_server_echoes_is_stored_and_logged_nowhere(tmp_path, mock, monkeypatch, caplog):
    def echo(call):
        sent = f"You sent {call.headers.get('authorization') or call.headers['x-api-key']}"
        if call.sample == 0:
            return call.says(json.dumps({"reasoning": sent, "verdict": True}))
        return (500, {"error": sent}) if call.sample == 1 else call.says(sent)

    mock.reply = echo
    monkeypatch.setenv("OWN_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    judges = {provider: mock.judge(provider, api_key_env="OWN_KEY") for provider in PROVIDERS}
    summary, results = score(write_project(tmp_path, rows(3), PLAIN, judges=judges, retries=0))
    tables = "".join(str(results.table(t["name"]).rows()) for t in results.rows("SHOW TABLES"))
    assert tables.count("[key]") >= 9
    assert KEY not in tables + caplog.text + str(summary)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_neither_a_key_nor_sample_text_reaches_prefect(tmp_path, mock, prefect):
    def seen():
        kinds = ("flow_runs", "task_runs", "artifacts", "logs")
        return "".join(json.dumps(Api(prefect)(f"{kind}/filter", {})) for kind in kinds)

    secret = "the plum harvest failed"
    mock.reply = lambda c: c.verdict() if c.sample == 0 else (400, {"error": f"{KEY} {c.text}"})
    samples = [row | {"answer": f"{row['answer']} {secret}"} for row in rows(3)]
    config = project(tmp_path, mock.judge(api_key_env="OWN_KEY"), samples)
    done = cli("run", "-c", config, env={"OWN_KEY": KEY, "PREFECT_LOGGING_LEVEL": "DEBUG"})
    assert done.returncode == 3, done.stderr
    with Results(tmp_path / "results") as results:
        assert secret in results.value("SELECT max(raw) FROM judgments")
    told = seen() + done.stdout + done.stderr
    assert str(config) in seen()
    assert KEY not in told
    assert secret not in told


@pytest.mark.parametrize(
    ("keys", "sent"),
    [
        ({}, True),
        ({"base_url": "https://eu.api.openai.com/v1"}, True),
        ({"base_url": "https://other.invalid/v1"}, False),
        ({"base_url": "http://api.openai.com/v1"}, False),
        ({"base_url": "https://other.invalid/v1", "api_key_env": "OPENAI_API_KEY"}, True),
    ],
)
def test_a_vendors_key_is_for_another_company_only_if_the_config_names_it(tmp_path, monkeypatch, keys, sent):
    """Nothing here makes a request."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    config = load_project(project(tmp_path, {"provider": "openai", "model": "m"} | keys))
    with JudgePool(config, load_rubric(config)) as pool:
        assert (pool.caller("j").engine.key() == KEY) == sent
