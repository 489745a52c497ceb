"""What is sent next when a server refuses a field, or a reply runs out of room."""

from collections import Counter

import pytest

from tests.mock import tried

KIND = "openai-compatible"
NO_FORMAT = 400, {"error": {"message": "This response_format type is unavailable now"}}


def mode(call):
    return call.body.get("response_format", {}).get("type", "text")


def statuses(rows):
    return {row["status"] for row in rows}


@pytest.mark.parametrize("taken", ["json_object", "text"])
def test_the_format_steps_down_once_and_no_further_than_needed(tmp_path, mock, said, taken):
    mock.reply = lambda call: call.verdict() if mode(call) in (taken, "text") else NO_FORMAT
    assert statuses(tried(tmp_path, mock.judge(KIND, concurrency=8), 40, retries=0)) == {"rated"}
    modes = Counter(map(mode, mock.calls))
    assert (modes.pop(taken), modes["text"]) == (40, 0)
    assert max(modes.values()) <= 8
    assert len([warning for warning in said if "refuses a schema" in warning]) == 1
    # JSON mode is refused without this word, and the prompt alone must give the reply's shape.
    schema = mock.calls[0].body["response_format"]["json_schema"]["schema"]
    assert all(word in mock.calls[-1].text for word in ("JSON", *schema["required"]))
    mock.calls.clear()
    assert statuses(tried(tmp_path, mock.judge(KIND), 40)) == {"rated"}
    assert not mock.calls


@pytest.mark.parametrize(("sample", "rated_in_json_mode"), [(0, False), (1, True)])
def test_one_refused_request_does_not_cost_the_others_their_schema(
    tmp_path, mock, sample, rated_in_json_mode
):
    def reply(call):
        refused = call.sample == sample and not (rated_in_json_mode and mode(call) == "json_object")
        return (400, b"no structured output for this") if refused else call.verdict()

    mock.reply = reply
    tried(tmp_path, mock.judge(KIND, concurrency=1), 2 + sample)
    assert mode(mock.calls[0]) == "json_schema"
    assert {mode(call) for call in mock.calls if call.sample != sample} == {"json_schema"}


def test_anthropics_format_is_left_out_where_it_is_refused(tmp_path, mock):
    refusal = 400, {"message": "output_config.format: Extra inputs are not permitted"}
    mock.reply = lambda call: refusal if "format" in call.body["output_config"] else call.verdict()
    judge = mock.judge("anthropic", params={"output_config": {"effort": "low"}})
    assert statuses(tried(tmp_path, judge)) == {"rated"}
    assert mock.calls[-1].body["output_config"] == {"effort": "low"}


def test_the_token_limit_takes_the_name_that_the_server_asks_for(tmp_path, mock):
    refusal = 400, b"Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    mock.reply = lambda call: refusal if "max_tokens" in call.body else call.verdict()
    assert statuses(tried(tmp_path, mock.judge(KIND, params={"max_tokens": 99}))) == {"rated"}
    assert mock.calls[-1].body["max_completion_tokens"] == 99


@pytest.mark.parametrize(
    ("provider", "name", "complaint", "taken", "warns"),
    [
        ("openai", "reasoning_effort", "'reasoning_effort' does not support that", "low", True),
        (KIND, "reasoning_effort", "Unrecognized request argument: reasoning_effort", None, True),
        ("anthropic", "thinking", '"thinking.type.disabled" is not supported', None, True),
        (
            "anthropic",
            "thinking",
            "To turn thinking off, send between_tools",
            {"type": "between_tools"},
            False,
        ),
    ],
)
def test_a_model_that_must_think_goes_on(tmp_path, mock, said, provider, name, complaint, taken, warns):
    mock.reply = lambda c: c.verdict() if c.body.get(name) in (taken, None) else (400, complaint.encode())
    assert statuses(tried(tmp_path, mock.judge(provider, params={"thinking": False}))) == {"rated"}
    assert mock.calls[-1].body.get(name) == taken
    assert any("thinking off" in warning for warning in said) == warns


def test_an_effort_of_ones_own_is_never_changed_and_null_leaves_it_out(tmp_path, mock):
    mock.reply = lambda c: (400, b"bad reasoning_effort") if "reasoning_effort" in c.body else c.verdict()
    (row,) = tried(tmp_path, mock.judge(KIND, params={"thinking": False, "reasoning_effort": "none"}))
    assert "{reasoning_effort: null}" in row["reason"]
    judge = mock.judge(KIND, params={"thinking": False, "reasoning_effort": None})
    assert statuses(tried(tmp_path, judge)) == {"rated"}


def test_one_token_turns_thinking_off_also_on_an_ollama_that_nobody_named(tmp_path, mock):
    def ollama(call):
        if call.path.startswith("/api/"):
            return 404, {}
        word = "yes" if call.body.get("reasoning_effort") == "none" else "<think>"
        return call.says(word, "length", system_fingerprint="fp_ollama")

    mock.reply = ollama
    assert statuses(tried(tmp_path, mock.judge(one_token=True), retries=1)) == {"rated"}
    assert mock.calls[0].body["chat_template_kwargs"] == {"enable_thinking": False}


@pytest.mark.parametrize(
    ("params", "temperatures"),
    [({}, [0, 0.6]), ({"thinking": True}, [0.6, 0.6]), ({"thinking": True, "temperature": 0}, [0, 0])],
)
def test_thinking_is_not_left_to_repeat_itself(tmp_path, mock, params, temperatures):
    mock.reply = lambda call: call.says("<think>Wait. Wait.", "length")
    tried(tmp_path, mock.judge(params=params), retries=1)
    assert [call.body["temperature"] for call in mock.calls] == temperatures


def test_a_raised_limit_does_not_make_other_prompts_too_long(tmp_path, mock):
    def reply(call):
        if call.body["max_tokens"] == 20:
            return call.says("{", "length") if call.sample == 0 else call.verdict()
        return call.verdict() if call.sample == 0 else (400, b"This model's maximum context length is 99")

    mock.reply = reply
    found = tried(tmp_path, mock.judge(concurrency=1, params={"max_tokens": 20}), 12, retries=1)
    assert statuses(found) == {"rated"}
    assert any(call.sample and call.body["max_tokens"] == 80 for call in mock.calls)


def test_a_judge_that_refuses_everything_says_why(tmp_path, mock):
    details = {"type": "refusal", "category": "reasoning_extraction", "explanation": "It asks for thoughts."}
    mock.reply = lambda call: call.says("", "refusal", stop_details=details)
    found = tried(tmp_path, mock.judge("anthropic", concurrency=2), 60)
    assert len(mock.calls) < 25
    assert "It asks for thoughts." in found[0]["raw"]
    assert "category reasoning_extraction" in found[-1]["reason"]
    assert "thoughts" not in found[-1]["reason"]


FILTERS = {"hate": {"filtered": False}, "violence": {"severity": "high", "filtered": True}}


@pytest.mark.parametrize(
    "refusal",
    [
        (400, {"error": {"code": "content_filter", "innererror": {"content_filter_result": FILTERS}}}),
        (200, {"choices": [{"finish_reason": "content_filter", "content_filter_results": FILTERS}]}),
        (403, {"error": {"metadata": {"reasons": ["violence"], "flagged_input": "So."}}}),
    ],
)
def test_a_content_filters_category_is_named(tmp_path, mock, refusal):
    mock.reply = lambda call: refusal
    found = tried(tmp_path, mock.judge(KIND, concurrency=1), 24)
    assert "most often under the category violence." in found[-1]["reason"]
