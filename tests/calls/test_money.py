"""Costs, the estimate and the budget."""

import pytest

from tests.mock import PROVIDERS, project, tried
from tests.support import cli, score
from voirdire.calls.replies import Usage
from voirdire.errors import InputError
from voirdire.pipeline.estimate import estimate
from voirdire.pipeline.run import Run
from voirdire.settings.project import load_project
from voirdire.settings.providers import judge_class

PRICE = {"input": 10, "output": 100, "cached_input": 1}
CALL = (100 * 10 + 40 * 100) / 1e6
_CHAT_COUNTS = "prompt_tokens", "completion_tokens"


def estimated(config):
    with Run(load_project(config)) as run:
        return estimate(run)[0]


def test_list_prices_count_the_cache():
    def cost(provider, model, usage, **keys):
        return judge_class(provider)(provider=provider, model=model, **keys).prices().cost(usage)

    usage = Usage(1000, 100, cache_read=600, cache_write=200)
    sonnet = (200 * 3 + 600 * 0.3 + 200 * 3.75 + 100 * 15) / 1e6
    assert cost("anthropic", "claude-sonnet-4-5", usage) == pytest.approx(sonnet)
    assert cost("anthropic", "claude-sonnet-4-5", usage, batch=True) == pytest.approx(sonnet / 2)
    assert cost("openai", "gpt-5-mini", usage) == pytest.approx((400 * 0.25 + 600 * 0.025 + 100 * 2) / 1e6)
    assert cost("openai", "gpt-5-mini", Usage(10, 0, cache_read=600)) > 0
    assert cost("openai", "no-such-model", usage) is None
    assert cost("vllm", "gpt-5-mini", usage, base_url="http://localhost") is None


@pytest.mark.parametrize(
    ("provider", "usage"),
    [
        (
            "openai",
            {"prompt_tokens": 90, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 60}},
        ),
        ("anthropic", {"input_tokens": 30, "output_tokens": 5, "cache_read_input_tokens": 60}),
    ],
)
def test_tokens_and_cost_are_recorded_for_each_judge(tmp_path, mock, provider, usage):
    mock.reply = lambda call: call.verdict(usage=usage)
    _, results = score(project(tmp_path, mock.judge(provider, price=PRICE), 2))
    spent = results.sql("SELECT calls, input_tokens, cached_tokens, output_tokens, cost FROM judges").row(0)
    assert spent == (2, 180, 120, 10, pytest.approx(2 * (300 + 60 + 500) / 1e6))


def test_a_dry_run_asks_nobody_and_counts_what_is_left(tmp_path, mock):
    config = project(tmp_path, mock.judge("openai", "gpt-5-mini"), 10)
    done = cli("run", "--dry-run", "-c", config)
    assert done.returncode == 0, done.stderr
    assert "10 calls, about $" in done.stdout
    assert not mock.calls
    whole = estimated(config)
    tried(tmp_path, mock.judge("openai", "gpt-5-mini"), 4)
    left = estimated(project(tmp_path, mock.judge("openai", "gpt-5-mini"), 10))
    assert (whole.calls, left.calls) == (10, 6)
    assert left.input_tokens == pytest.approx(6 * len(mock.calls[0].text) / 4, rel=0.05)
    assert left.cost == pytest.approx((left.input_tokens * 0.25 + 6 * 40 * 2) / 1e6, rel=0.05)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_budget_is_never_passed_and_the_run_resumes(tmp_path, mock, provider):
    judge = mock.judge(provider, price=PRICE, concurrency=32, params={"max_tokens": 50})
    found = tried(tmp_path, judge, 40, budget=0.1)
    assert 0.07 < len(mock.calls) * CALL <= 0.1
    assert {row["cause"] for row in found} == {None, "budget"}
    assert {row["cause"] for row in tried(tmp_path, judge, 40, budget=1)} == {None}
    assert len(mock.calls) == 40


def test_a_budget_stop_is_a_shortfall(tmp_path, mock):
    judge = mock.judge("openai", "claude-like", price=PRICE)
    summary, _ = score(project(tmp_path, judge, 40, budget=0.2))
    assert summary.exit_code == 3
    assert "budget" in summary.problems[0]
    assert all(call.body["max_completion_tokens"] for call in mock.calls)


def test_a_budget_holds_where_the_server_counts_no_tokens(tmp_path, mock):
    mock.reply = lambda call: call.verdict(usage=None)
    found = tried(tmp_path, mock.judge(price=PRICE, params={"max_tokens": 50}), 100, budget=0.05)
    assert {row["cause"] for row in found} == {None, "budget"}


def test_a_budget_needs_a_price(tmp_path, mock):
    with pytest.raises(InputError, match="no known price"):
        tried(tmp_path, mock.judge("openai", "no-such-model"), budget=1)


@pytest.mark.parametrize(
    "keys",
    [
        {"base_url": "https://judge.invalid/v1"},
        {"base_url": ["http://localhost:1", "http://203.0.113.5"]},
        {"model": "gpt-oss:120b-cloud"},
    ],
    ids=str,
)
def test_a_budget_needs_the_price_of_any_judge_outside(tmp_path, mock, keys):
    """An estimate asks nobody."""
    with pytest.raises(InputError, match="no known price"):
        estimated(project(tmp_path, mock.judge(**keys), budget=1))
    assert estimated(project(tmp_path, mock.judge(**keys, price=0), budget=1)).cost == 0


def test_a_free_judge_works_under_any_budget(tmp_path, mock):
    for name, keys in (("inside", {}), ("priced", {"price": 0})):
        assert tried(tmp_path / name, mock.judge(**keys), budget=0)[0]["status"] == "rated"


@pytest.mark.parametrize("provider", ["vllm", "anthropic"])
def test_an_absurd_token_count_is_replaced_by_a_guess(tmp_path, mock, provider):
    counts = [10**30, 2**63 - 1, 1e300, -5000, 10**9, "many", [1]]
    names = ("input_tokens", "output_tokens") if provider == "anthropic" else _CHAT_COUNTS

    def reply(call):
        absurd = {names[call.sample % 2]: counts[call.sample // 2]}
        return call.verdict(usage=dict.fromkeys(names, 10) | absurd)

    mock.reply = reply
    summary, _ = score(project(tmp_path, mock.judge(provider, price=PRICE), 14, budget=5))
    assert (summary.exit_code, summary.rated, summary.calls) == (0, 14, 14)
    assert 0 < summary.output_tokens < summary.input_tokens < 14 * 1000 and 0 < summary.cost < 0.2
