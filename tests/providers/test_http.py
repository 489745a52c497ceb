"""What is sent to each kind of server, and what its errors mean."""

import time
from collections import Counter
from email.utils import formatdate

import pytest

from benchmarks.simulator import evidence, schema_of
from tests.mock import PLAIN, PROVIDERS, project, serving, tried
from tests.support import score, write_project
from voirdire.calls.replies import Trouble, Usage
from voirdire.errors import InputError
from voirdire.guard import free_port
from voirdire.providers.http.failures import classify
from voirdire.settings.project import load_project
from voirdire.settings.providers import judge_from_flag

FATAL, SAMPLE, PASSING = Trouble.FATAL, Trouble.SAMPLE, Trouble.PASSING


@pytest.mark.parametrize(
    ("status", "body", "trouble", "cause"),
    [
        (401, "", FATAL, "key"),
        (403, "", FATAL, "key"),
        (402, "", FATAL, "billing"),
        (429, '{"error": {"type": "insufficient_quota"}}', FATAL, "billing"),
        (429, '{"error": {"code": "project_spend_limit_exceeded"}}', FATAL, "billing"),
        (400, "Your credit balance is too low", FATAL, "billing"),
        (400, "You have reached your specified API usage limits", FATAL, "billing"),
        (400, "You have reached your specified workspace API usage limits.", FATAL, "billing"),
        (429, '{"details": {"error_code": "enforced_spend_limit_reached"}}', FATAL, "billing"),
        (400, '{"error": {"type": "budget_exceeded"}}', FATAL, "billing"),
        (400, "The input (9 tokens) is longer than the model's context length (8)", SAMPLE, "too_long"),
        (400, "the prompt is longer than the context length currently available", SAMPLE, "too_long"),
        (400, "The input token count (9) exceeds the maximum number of tokens", SAMPLE, "too_long"),
        (400, "Input is too long for requested model.", SAMPLE, "too_long"),
        (403, "m requires moderation on OpenAI. Your input was flagged", SAMPLE, "refusal"),
        (404, "", FATAL, "model"),
        (400, "The model `x` does not exist", FATAL, "model"),
        (400, "Unsupported value: 'temperature'", FATAL, "parameter"),
        (307, "", FATAL, "redirect"),
        (400, '{"error": {"code": "context_length_exceeded"}}', SAMPLE, "too_long"),
        (400, "prompt is too long: 9 tokens > 8 maximum", SAMPLE, "too_long"),
        (400, "This model's maximum context length is 8. Lower max_tokens", SAMPLE, "too_long"),
        (413, "", SAMPLE, "too_long"),
        (400, '{"error": {"code": "content_filter"}}', SAMPLE, "refusal"),
        (429, "Rate limit reached. See your billing page", Trouble.THROTTLED, "rate_limit"),
        *((status, "", PASSING, "server") for status in (408, 409, 500, 503, 529)),
        (200, "<html>Welcome</html>", PASSING, "server"),
        (200, '{"error": {"code": 401}}', FATAL, "key"),
        (400, "No.", Trouble.REJECTED, "rejected"),
    ],
)
def test_errors_are_classified(status, body, trouble, cause):
    failure = classify(status, {}, body.encode(), None)
    assert (failure.trouble, failure.cause, failure.said) == (trouble, cause, body)


def test_each_form_of_retry_after():
    def wait(headers):
        return classify(429, headers, b"", None).retry_after

    assert wait({"retry-after": "7"}) == 7
    assert wait({"retry-after": "7", "retry-after-ms": "250"}) == 0.25
    assert 30 < wait({"retry-after": formatdate(time.time() + 100, usegmt=True)}) <= 100
    assert wait({"retry-after": "soon"}) == wait({"retry-after": "-3"}) == wait({"retry-after": "nan"}) == 1


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(
    ("status", "code", "cure"),
    [(401, "x", "key"), (404, "x", "`model`"), (429, "insufficient_quota", "Top it up")],
)
def test_a_hopeless_error_stops_the_judge_at_once(tmp_path, mock, provider, status, code, cure):
    mock.reply = lambda _: (status, {"error": {"code": code}})
    found = tried(tmp_path, mock.judge(provider), 100)
    assert all(row["score"] is None and cure in row["reason"] for row in found)
    assert len(mock.calls) <= 4


def test_a_dead_judge_publishes_nothing_and_leaves_the_last_results(tmp_path, mock):
    _, good = score(project(tmp_path, mock.judge(), 5))
    mock.reply = lambda _: (401, {})
    summary, _ = score(project(tmp_path, mock.judge(model="other"), 5))
    assert summary.exit_code == 1
    assert "judge j stopped" in summary.problems[0]
    assert good.path.resolve() == good.file


def test_the_other_judges_go_on_and_the_next_run_asks_only_what_is_missing(tmp_path, mock):
    mock.reply = lambda call: (401, {}) if call.body["model"] == "b" else call.verdict()
    project(tmp_path, mock.judge(), 10)
    config = write_project(tmp_path, judges={name: mock.judge(model=name) for name in "ab"})
    summary, _ = score(config)
    assert (summary.exit_code, summary.rated, summary.unrated) == (3, 10, 10)
    mock.calls, mock.reply = [], lambda call: call.verdict()
    assert score(config)[0].exit_code == 0
    assert [call.body["model"] for call in mock.calls] == ["b"] * 10


@pytest.mark.parametrize("error", [(403, b"Blocked"), (400, b"Cannot parse: the temperature of the seed")])
def test_an_error_for_one_sample_does_not_stop_a_judge_that_works(tmp_path, mock, error):
    mock.reply = lambda call: error if call.sample == 3 else call.verdict()
    found = tried(tmp_path, mock.judge(concurrency=1), 8)
    assert [(row["sample_id"], row["cause"]) for row in found if row["cause"]] == [("s3", "rejected")]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_call_has_a_deadline(tmp_path, mock, provider):
    mock.reply = lambda _: mock.hang()
    assert tried(tmp_path, mock.judge(provider, timeout=0.2), retries=0)[0]["cause"] == "timeout"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_reply_that_breaks_off_is_a_lost_connection(tmp_path, mock, provider):
    mock.reply = lambda _: (200, b'{"choi', {"Content-Length": 500})
    assert tried(tmp_path, mock.judge(provider), retries=0)[0]["cause"] == "connection"


def test_only_a_self_hosted_judge_gets_a_temperature(tmp_path, mock):
    for provider in PROVIDERS:
        tried(tmp_path / provider, mock.judge(provider))
    own, openai, anthropic = (call.body for call in mock.calls)
    assert own["temperature"] == 0
    assert schema_of(openai) == anthropic["output_config"]["format"]["schema"]
    assert openai.keys() == {"model", "messages", "response_format", "prompt_cache_key"}
    assert anthropic.keys() == {"model", "system", "messages", "max_tokens", "output_config"}


def test_a_rejected_parameter_is_named_with_its_cure(tmp_path, mock):
    error = {"error": {"message": "With thinking on, temperature is fixed", "param": "temperature"}}
    mock.reply = lambda call: (400, error) if "temperature" in call.body else call.verdict()
    assert "params: {temperature: null}" in tried(tmp_path, mock.judge())[0]["reason"]
    assert tried(tmp_path, mock.judge(params={"temperature": None}))[0]["status"] == "rated"


def test_logprobs_are_dropped_if_rejected_unless_asked_for(tmp_path, mock):
    mock.reply = lambda c: (400, b"`logprobs` is not supported") if "logprobs" in c.body else c.verdict()
    assert {row["status"] for row in tried(tmp_path / "a", mock.judge(), 9, retries=0)} == {"rated"}
    assert "probability: false" in tried(tmp_path / "b", mock.judge(probability=True))[0]["reason"]


@pytest.mark.parametrize(
    ("provider", "name", "value"),
    [
        ("vllm", "chat_template_kwargs", {"enable_thinking": False}),
        ("openai", "reasoning_effort", "none"),
        ("anthropic", "thinking", {"type": "disabled"}),
    ],
)
def test_thinking_is_turned_off_in_each_servers_words(tmp_path, mock, provider, name, value):
    tried(tmp_path, mock.judge(provider, params={"thinking": False}))
    assert mock.calls[0].body[name] == value
    assert mock.calls[0].body.get("thinking") is not False


SOURCED = [{"context": f"Source {n // 2}. " * 40, "answer": evidence(n)} for n in range(3)]


def test_anthropic_is_told_to_cache_only_what_is_read_again(tmp_path, mock):
    def marks():
        return {
            c.sample: ["cache_control" in b for b in c.body["messages"][0]["content"]] for c in mock.calls
        }

    tried(tmp_path / "one", mock.judge("anthropic"), SOURCED)
    assert marks() == {0: [True, False, False], 1: [True, False, False], 2: [False, False, False]}
    tried(
        tmp_path / "two", mock.judge("anthropic"), SOURCED, [*PLAIN, PLAIN[0] | {"id": "b", "ask": "Polite?"}]
    )
    assert marks() == {0: [True, True, False], 1: [True, True, False], 2: [False, True, False]}


def test_nothing_is_marked_for_a_call_with_another_schema(tmp_path, mock):
    mock.reply = lambda call: call.verdict("1" if "How good" in call.text else True)
    graded = {"id": "b", "ask": "How good?", "levels": [1, 2], "evidence": "never"}
    tried(tmp_path, mock.judge("anthropic"), SOURCED[:1], [*PLAIN, graded])
    one, other = (call.body for call in mock.calls)
    marked = ["cache_control" in str(body["messages"]) for body in (one, other)]
    assert marked == [one["output_config"] == other["output_config"]] * 2


@pytest.mark.parametrize("model", ["gpt-5.6-luna", "gpt-6-luna"])
def test_newer_gpts_get_marks_and_charge_for_writing(tmp_path, mock, model):
    judge = mock.judge("openai", model, price={"input": 4, "output": 0})
    tried(tmp_path, judge, SOURCED)
    marks = {
        c.sample: ["prompt_cache_breakpoint" in b for b in c.body["messages"][1]["content"]]
        for c in mock.calls
    }
    assert marks == {0: [True, False, False], 1: [True, False, False], 2: [False, False, False]}
    assert mock.calls[0].body["prompt_cache_options"] == {"mode": "explicit"}
    prices = load_project(tmp_path).judges["j"].prices()
    assert prices.cost(Usage(10**6, cache_write=10**6)) == 5


def test_openais_cache_key_follows_the_source(tmp_path, mock):
    tried(tmp_path, mock.judge("openai"), SOURCED)
    keys = {call.sample: call.body["prompt_cache_key"] for call in mock.calls}
    assert keys[0] == keys[1] != keys[2]


def test_replicas_share_the_load_and_a_dead_one_is_avoided(tmp_path, mock):
    with serving() as other:
        urls = [f"{mock.root}/v1", other.root, f"http://127.0.0.1:{free_port()}/v1"]
        found = tried(tmp_path, mock.judge(base_url=urls, concurrency=8), 120)
    assert Counter(row["status"] for row in found) == {"rated": 120}
    assert len(mock.calls) + len(other.calls) == 120
    assert min(len(mock.calls), len(other.calls)) > 15


def ollama(window, tells):
    """It reads as much of a prompt as fits, and answers as if that were all."""

    def reply(call):
        if call.path.startswith("/api/"):
            return (200, {"models": [{"name": "m:latest", "context_length": window}]}) if tells else (404, {})
        return call.verdict(tokens=min(window, len(call.text) // 4), system_fingerprint="fp_ollama")

    return reply


@pytest.mark.parametrize(
    ("window", "tells", "keys", "words", "fits"),
    [
        (2048, True, {"engine": "ollama"}, 2500, False),
        (2048, True, {}, 2500, False),
        (2048, True, {"engine": "ollama", "context_window": 32768}, 2500, False),
        (2048, False, {"engine": "ollama"}, 3000, False),
        (4096, False, {"engine": "ollama"}, 5000, False),
        (32768, True, {"engine": "ollama"}, 5000, True),
        (32768, False, {"engine": "ollama", "context_window": 32768}, 5000, True),
    ],
)
def test_ollama_never_judges_a_prompt_that_it_cut(tmp_path, mock, window, tells, keys, words, fits):
    mock.reply = ollama(window, tells)
    samples = [{"id": "long", "answer": "word " * words}, {"id": "short", "answer": "Word."}]
    causes = {row["sample_id"]: row["cause"] for row in tried(tmp_path, mock.judge(**keys), samples)}
    assert causes == {"long": None if fits else "too_long", "short": None}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"params": {"max_tokens": "many"}}, "max_tokens must be a whole number"),
        ({"params": {"stream": True}}, "cannot set 'stream'"),
        ({"base_url": "localhost:8000"}, "must look like"),
        ({"base_url": []}, "needs a base_url"),
        ({"rater": "x"}, "takes no 'rater'"),
        ({"model": " "}, "needs a model"),
        ({"provider": "vlm"}, r"line 6: judges\.j: unknown provider 'vlm'\. Did you mean 'vllm'"),
        ({"provider": None}, "needs a provider: anthropic, lexical"),
        ({"provider": "Anthropic", "probability": True}, "line 9: .* anthropic takes no 'probability'"),
        ({"timeout": "soon"}, r"line 9: judges\.j\.timeout: "),
    ],
)
def test_a_wrong_entry_is_named(tmp_path, mock, keys, message):
    with pytest.raises(InputError, match=message):
        load_project(project(tmp_path, mock.judge() | keys))


def test_the_judge_flag():
    assert judge_from_flag("big=vllm:qwen3:8b@http://localhost:11434") == (
        "big",
        {"provider": "vllm", "model": "qwen3:8b", "base_url": "http://localhost:11434"},
    )
    assert judge_from_flag("local:google/flan-t5-base")[0] == "flan-t5-base"
    with pytest.raises(InputError, match="PROVIDER:MODEL"):
        judge_from_flag("a judge")
