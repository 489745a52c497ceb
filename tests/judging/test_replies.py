"""Replies that servers really send, over HTTP."""

import json
import math

import pytest

from benchmarks.simulator import evidence
from tests.mock import CASES, PLAIN, PROVIDERS, project, tried
from tests.support import score, simulator

REPLIES = json.loads((CASES / "replies.json").read_bytes())
QUOTED = [{"id": "c0", "ask": "Does the answer meet requirement #c0#?"}]


@pytest.mark.parametrize("provider", ["vllm", "openai"])
def test_each_odd_reply_gives_its_outcome(tmp_path, provider):
    samples = [{"id": number, "answer": evidence(int(number))} for number in REPLIES]
    with simulator(tmp_path, "--script", CASES / "replies.json") as sim:
        config = project(tmp_path, sim.judge("scripted", provider), samples, QUOTED, retries=1)
        found = score(config)[1].rows("FROM judgments")
        calls = sim.calls()
    outcomes = {row["sample_id"]: row["value"] or row["status"] for row in found}
    assert outcomes == {number: case["expect"] for number, case in REPLIES.items()}
    unrated = {int(row["sample_id"]): row for row in found if row["status"] == "unrated"}
    assert {number: row["cause"] for number, row in unrated.items()} == {
        **dict.fromkeys([4, 5, 9, 10], "parse"),
        11: "truncated",
        13: "refusal",
        14: "server",
        15: "too_long",
        16: "quote",
        18: "quote",
    }
    assert all(row["score"] is None and row["raw"] for row in unrated.values())
    assert calls == len(REPLIES) + len(unrated) - 2  # a refusal and an overflow are not retried


def test_a_clear_verdict_is_not_lost_to_syntax_thinking_or_script(tmp_path, mock):
    cases = json.loads((CASES / "clear_replies.json").read_bytes())
    samples = [{"id": id_, "question": f"[[{id_}]]", "answer": case["answer"]} for id_, case in cases.items()]
    mock.reply = lambda call: call.says(
        next(c["reply"] for id_, c in cases.items() if f"[[{id_}]]" in call.text)
    )
    found = tried(tmp_path, mock.judge(), samples, QUOTED, retries=0)
    assert {row["sample_id"]: (row["value"], bool(row["quote"]), bool(row["repaired"])) for row in found} == {
        id_: ("true", True, case["repaired"]) for id_, case in cases.items()
    }


@pytest.mark.parametrize("case", sorted(CASES.glob("*/*.http")), ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_replies_of_real_servers(tmp_path, mock, case):
    head, _, body = case.read_bytes().replace(b"\r\n", b"\n").partition(b"\n\n")
    mock.reply = lambda _: (int(head.split()[1]), body)
    (row,) = tried(tmp_path, mock.judge(one_token=case.stem == "logprobs"), retries=0)
    cut = b'"finish_reason":"length"' in body
    expected = {"logprobs": "true", "overflow": "too_long"}.get(case.stem, "truncated" if cut else "parse")
    assert (row["value"] or row["cause"]) == expected
    assert row["probability"] == (pytest.approx(0.597, abs=0.001) if b"top_logprobs" in body else None)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_cut_off_reply_is_retried_with_a_higher_limit_and_paid_for(tmp_path, mock, provider):
    def limit(call):
        return call.body.get("max_tokens") or call.body["max_completion_tokens"]

    mock.reply = lambda c: c.verdict(False) if limit(c) > 500 else c.says('{"verdict": true, "q', "length")
    judge = mock.judge(provider, params={"max_tokens": 100}, price={"input": 1, "output": 10})
    summary, results = score(config := project(tmp_path, judge))
    assert results.value("SELECT value FROM judgments") == "false"
    assert [limit(call) for call in mock.calls] == [100, 400, 1600]
    assert summary.cost == pytest.approx(3 * (100 + 400) / 1e6)
    assert score(config)[0].calls == 0


def test_a_limit_past_the_models_costs_one_judgment_and_not_the_judge(tmp_path, mock):
    def reply(call):
        if call.body["max_tokens"] > 4096:
            return 400, {"error": {"message": "max_tokens is too large", "param": "max_tokens"}}
        return call.says("{", "length") if call.sample == 0 else call.verdict()

    mock.reply = reply
    _, results = score(project(tmp_path, mock.judge(), 3))
    assert results.rows("SELECT sample_id, cause FROM judgments WHERE cause NOT NULL") == [
        {"sample_id": "s0", "cause": "truncated"}
    ]
    assert results.value("SELECT stopped FROM judges") is None


def test_an_unusable_reply_is_retried_with_feedback(tmp_path, mock):
    mock.reply = lambda call: call.verdict(True) if mock.calls[1:] else call.says("Ergebnis: passt")
    assert tried(tmp_path, mock.judge())[0]["value"] == "true"
    first, second = (call.text for call in mock.calls)
    assert second.startswith(first)
    assert second != first


def test_one_call_holds_one_fact(tmp_path, mock):
    facts = [f"Claim number {n}" for n in range(5)]
    mock.reply = lambda call: call.verdict(True) if facts[0] in call.text else call.says("[]")
    found = tried(tmp_path, mock.judge(), 1, [{"id": "f", "facts": facts, "evidence": "never"}], retries=0)
    assert sorted(row["status"] for row in found) == ["rated"] + ["unrated"] * 4
    assert [sum(fact in call.text for fact in facts) for call in mock.calls] == [1] * 5


@pytest.mark.parametrize(
    ("stop", "cause", "calls"),
    [
        ("refusal", "refusal", 1),
        ("model_context_window_exceeded", "too_long", 1),
        ("schema_enforcement_failed", "parse", 2),
    ],
)
def test_anthropics_stop_reasons(tmp_path, mock, stop, cause, calls):
    mock.reply = lambda call: call.verdict(True, stop_reason=stop)
    assert tried(tmp_path, mock.judge("anthropic"), retries=1)[0]["cause"] == cause
    assert len(mock.calls) == calls


def with_logprobs(call, steps):
    status, body = call.says("".join(max(step, key=step.get) for step in steps))
    tops = [[{"token": token, "logprob": math.log(p)} for token, p in step.items()] for step in steps]
    body["choices"][0]["logprobs"] = {"content": [top[0] | {"top_logprobs": top} for top in tops]}
    return status, body


def test_logprobs_give_the_probability_of_passing(tmp_path, mock):
    steps = [{'{"reasoning": "true", "quote": "", "verdict":': 1}, {" false": 0.6, " true": 0.2}, {"}": 1}]
    mock.reply = lambda call: with_logprobs(call, steps)
    assert tried(tmp_path / "a", mock.judge())[0]["probability"] == pytest.approx(0.25)
    unwanted = [PLAIN[0] | {"want": False}]
    assert tried(tmp_path / "b", mock.judge(), 1, unwanted)[0]["probability"] == pytest.approx(0.75)


def test_one_token_is_read_after_the_thinking(tmp_path, mock):
    steps = [{"<think>": 0.9, "yes": 0.1}, {"</think>": 1}, {"\n": 1}, {"No": 0.9, "Yes": 0.1}]
    mock.reply = lambda call: with_logprobs(call, steps)
    (row,) = tried(tmp_path, mock.judge(one_token=True, engine="vllm"), 1, QUOTED)
    assert (row["value"], row["probability"]) == ("false", pytest.approx(0.1))
    sent = mock.calls[0].body
    assert (sent["max_tokens"], sent["structured_outputs"]) == (1, {"choice": ["yes", "no"]})


def test_odd_logprobs_do_not_cost_the_verdict(tmp_path, mock):
    def reply(call):
        status, body = call.verdict(False)
        body["choices"][0]["logprobs"] = {"content": [{"token": None}]}
        return status, body

    mock.reply = reply
    assert tried(tmp_path, mock.judge())[0]["value"] == "false"
