"""`openai-compatible`, against the replies that the services are known to give."""

import json

import pytest
import yaml

from tests.mock import project, tried
from tests.support import score
from voirdire.calls.replies import Usage
from voirdire.diagnostics.doctor import examine
from voirdire.diagnostics.tuning.variants import load_variants
from voirdire.errors import InputError
from voirdire.providers.http.credentials import Credentials
from voirdire.providers.http.transport import proxy_for
from voirdire.settings.project import load_project
from voirdire.settings.secrets import without_secrets

KIND = "openai-compatible"


def test_only_standard_fields_are_sent_with_the_headers_and_the_query(tmp_path, mock, monkeypatch):
    for name in ("OWN_KEY", "TEAM", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, f"value of {name}")
    judge = mock.judge(KIND, api_key_env="OWN_KEY", headers={"X-Team": "is ${TEAM}"}, query={"v": "1&2"})
    tried(tmp_path / "a", judge | {"api_key_header": "api-key"})
    tried(tmp_path / "b", judge)
    tried(tmp_path / "c", mock.judge(KIND))
    named, bearer, keyless = mock.calls
    assert named.body.keys() == {"model", "messages", "response_format"}
    assert named.path == "/v1/chat/completions?v=1%262"
    assert (named.headers["api-key"], named.headers["x-team"]) == ("value of OWN_KEY", "is value of TEAM")
    assert bearer.headers["authorization"] == "Bearer value of OWN_KEY"
    assert "authorization" not in named.headers | keyless.headers


def test_a_variable_that_is_not_set_is_named_before_any_request(tmp_path, mock):
    assert "need UNSET" in tried(tmp_path, mock.judge(KIND, query={"code": "${UNSET}"}))[0]["reason"]
    assert not mock.calls


def test_no_secret_is_stored_and_a_new_one_asks_nothing_again(tmp_path, mock, monkeypatch, said):
    def repeating(call):
        echo = f"{call.path} {call.headers} {call.headers['x-token'].split()[1]}"
        return (
            (400, {"error": echo}) if call.sample == 1 else call.says(echo) if call.sample else call.verdict()
        )

    monkeypatch.setenv("SIGNED", "hush-variable")
    mock.reply = repeating
    judge = mock.judge(KIND, headers={"X-Token": "Bearer hush-header", "X-Sig": "v1,${SIGNED}"})
    _, results = score(project(tmp_path, judge | {"query": {"code": "hush/+ query=="}}, 3, retries=0))
    assert all("[key]" in row["raw"] for row in results.rows("FROM judgments WHERE status = 'unrated'"))
    assert "hush" not in str([results.rows(f"FROM {table}") for table in ("sources", "judges", "judgments")])
    assert not [
        file for file in tmp_path.glob("results/**/*.*") if file.is_file() and b"hush" in file.read_bytes()
    ]
    assert "hush" not in str(said) + repr(load_project(tmp_path))
    mock.calls.clear()
    tried(tmp_path, judge | {"query": {"code": "another"}})
    assert not mock.calls


@pytest.mark.parametrize("echo", ["a/b+c d=", "a%2Fb%2Bc+d%3D", "a/b%2bc%20d=", r"a\/b+c d\u003d"])
def test_a_secret_is_found_however_it_is_escaped(echo):
    assert Credentials(secrets=("a/b+c d=",)).hide_in_error(f"no {echo}!", short=False) == "no [key]!"


def test_a_plain_word_in_a_header_may_still_be_quoted(tmp_path, mock):
    mock.reply = lambda call: call.says(json.dumps({"quote": "Ask marketing.", "verdict": True}))
    (row,) = tried(
        tmp_path, mock.judge(KIND, headers={"X-Team": "marketing"}), [{"answer": "Ask marketing."}]
    )
    assert row["quote"] == "Ask marketing."


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_stored_config_keeps_all_but_the_secrets(newline):
    text = """# Größe 🙂
retries: 1 # hush
note: | # hush
  # Title
# hush
url: [a#b, ' # c']
judges:
  query: &first
    model: query
    headers:
      A: &token hush
      B: >- # hush
        hush
        hush
      C: Bearer ${TOKEN}
    query: {api-version: 2025-04-01, n: 1, again: *token}
  other:
    <<: [*first, {headers: {<<: {D: 'hush'}}}]
#  old: {headers: {E: hush}}
"""
    hidden = without_secrets(text.replace("\n", newline))
    assert "hush" not in hidden
    config = yaml.safe_load(hidden)
    judge = config["judges"]["query"]
    assert (config["retries"], judge["model"]) == (1, "query")
    assert (config["note"], config["url"]) == ("# Title\n", ["a#b", " # c"])
    assert without_secrets("retries: 1 # api_key: hush") == "retries: 1 # [hidden]"
    assert judge["headers"] == {"A": "[hidden]", "B": "[hidden]", "C": "Bearer ${TOKEN}"}
    assert list(map(str, judge["query"].values())) == ["2025-04-01", "[hidden]", "[hidden]"]


@pytest.mark.parametrize(
    ("keys", "config", "message"),
    [
        ({}, {"local_only": True}, "hosted by a vendor"),
        ({}, {"budget": 1}, "no known price"),
        ({"api_key_header": "api-key"}, {}, "needs api_key_env"),
        ({"headers": {"A": "hush\r\nB: 1"}}, {}, "one line"),
        ({"headers": {"Authorization:Bearer hush": None}}, {}, "without a value"),
        ({"headers": {"Host": "hush"}}, {}, "sets itself"),
        ({"headers": {"authorization": "hush"}, "api_key_env": "K"}, {}, "cannot set it"),
        ({"provider": "vllm", "headers": {"A": "hush"}}, {}, "takes no 'headers'"),
    ],
)
def test_what_is_refused(tmp_path, mock, keys, config, message):
    with pytest.raises(InputError, match=message) as refusal:
        tried(tmp_path, mock.judge(KIND) | keys, **config)
    assert "hush" not in str(refusal.value)
    assert not mock.calls


def test_the_proxy_is_for_outside_addresses_only(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", "near.invalid")
    found = [proxy_for(f"https://{host}/v1") for host in ("far.invalid", "near.invalid", "10.0.0.1")]
    assert found == ["http://proxy.invalid:3128", None, None]


def test_geminis_thinking_is_counted_and_its_blocked_reply_is_not_asked_again(tmp_path, mock):
    counted = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 610}
    blocked = {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}], "usage": counted}
    mock.reply = lambda call: (200, blocked) if call.sample else call.verdict(usage=counted)
    summary, results = score(project(tmp_path, mock.judge(KIND), 2))
    assert (summary.calls, summary.output_tokens) == (2, 1020)
    unrated = results.rows("SELECT cause, raw FROM judgments WHERE status = 'unrated'")
    assert unrated == [{"cause": "refusal", "raw": "category prohibited_content"}]


@pytest.mark.parametrize(
    ("written", "limit"),
    [("max completion tokens reached before generating a valid document", 400), ("{", 100)],
)
def test_groqs_failed_generation_is_asked_again(tmp_path, mock, written, limit):
    error = {"error": {"code": "json_validate_failed", "failed_generation": written}}
    mock.reply = lambda call: (400, error) if len(mock.calls) == 1 else call.verdict()
    assert tried(tmp_path, mock.judge(KIND, params={"max_tokens": 100}))[0]["status"] == "rated"
    assert [call.body["max_tokens"] for call in mock.calls] == [100, limit]


def test_doctor_passes_a_deployment_that_answers_in_a_code_fence(tmp_path, mock):
    mock.reply = lambda c: c.says(
        f'```\n{{"verdict": {json.dumps("bananas" not in c.text)}}}\n```', model="big"
    )
    found = examine(load_project(project(tmp_path, mock.judge(KIND, "deployment"))))
    oks = {finding.what: finding.ok for finding in found if finding.subject == "j"}
    assert oks == {"reachable": True, "model": None, "schema": None, "sense": True}


def test_the_price_is_the_hosts(tmp_path):
    def cost(url, model, provider=KIND):
        config = project(tmp_path, {"provider": provider, "base_url": url, "model": model})
        return load_project(config).judges["j"].prices().cost(Usage(10**5, 10**5))

    groq, router = "https://api.groq.com/openai/v1", "https://openrouter.ai/api/v1"
    model = "openai/gpt-oss-120b"
    assert cost(router, model) != cost(groq, model) == cost(groq, model, "openai") > 0
    assert cost("http://localhost:4000", "gpt-5.4-mini") is cost(groq, model, "vllm") is None
    assert cost("http://localhost:4000", "openai/gpt-5.4-mini", "openai") == pytest.approx(0.525)


def test_a_variant_of_the_judge_keeps_its_headers_and_query(tmp_path, mock):
    judge = mock.judge("openai-compatible", headers={"X-Team": "blue"}, query={"api-version": "1"})
    (variant := tmp_path / "other.yaml").write_text("judges: {j: {model: other}}")
    changed = load_variants(load_project(project(tmp_path, judge)), [variant], ())[1].project.judges["j"]
    assert (changed.model, changed.headers, changed.query) == ("other", judge["headers"], judge["query"])
