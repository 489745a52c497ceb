"""The verdicts of two models are never mixed under one judge."""

import pytest

from tests.mock import PROVIDERS, project, serving, tried, wrong_judgments
from tests.support import score
from voirdire.calls.model_names import related, same_model
from voirdire.diagnostics.doctor import examine
from voirdire.pipeline.estimate import estimate
from voirdire.pipeline.run import Run
from voirdire.settings.project import load_project


def named(model):
    return lambda call: call.verdict(model=model)


def impostor(model):
    return lambda call: call.verdict(True, model=model)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_change_of_model_in_mid_run_stops_the_judge_and_only_its_replies_are_asked_again(
    tmp_path, mock, provider
):
    mock.reply = lambda call: (named("m") if len(mock.calls) <= 10 else impostor("other"))(call)
    config = project(tmp_path, mock.judge(provider, concurrency=1), 30)
    summary, results = score(config)
    assert (summary.exit_code, summary.rated, len(mock.calls)) == (3, 10, 11)
    assert "named m, and now other" in summary.problems[0]
    assert results.value("SELECT list(DISTINCT cause) FROM judgments WHERE score IS NULL") == ["other_model"]
    with Run(load_project(config)) as run:
        assert estimate(run)[0].calls == 20
    mock.reply = named("m")
    summary, results = score(config)
    assert (summary.exit_code, summary.rated, summary.calls) == (0, 30, 20)
    assert not wrong_judgments(results)


def test_the_model_that_was_asked_for_displaces_one_that_answered_first(tmp_path, mock):
    mock.reply = lambda call: (impostor("other") if len(mock.calls) <= 10 else named("m"))(call)
    summary, results = score(project(tmp_path, mock.judge(concurrency=1), 30))
    assert (summary.exit_code, summary.rated) == (3, 1)
    assert not wrong_judgments(results)


def test_a_replica_with_another_model_gives_no_verdict(tmp_path, mock):
    with serving() as second:
        second.reply = impostor("other")
        summary, results = score(project(tmp_path, mock.judge(base_url=[mock.root, second.root]), 60))
    assert second.calls and summary.exit_code == 3
    assert not wrong_judgments(results)


def test_a_new_version_between_runs_counts_only_once_it_is_accepted(tmp_path, mock):
    mock.reply = named("m-2025-01-01")
    assert score(project(tmp_path, mock.judge(), 5))[0].exit_code == 0
    mock.reply = named("m-2026-01-01")
    summary, _ = score(config := project(tmp_path, mock.judge(), 8))
    assert (summary.exit_code, summary.rated) == (3, 5) and "doctor --accept j" in summary.problems[0]
    assert [found.ok for found in examine(load_project(config)) if found.what == "model"] == [False]
    assert [found.ok for found in examine(load_project(config), ["j"]) if found.what == "model"] == [True]
    summary, _ = score(config)
    assert (summary.exit_code, summary.rated, summary.calls) == (0, 8, 8)


def test_accepting_a_judge_that_has_not_changed_costs_nothing(tmp_path, mock):
    score(config := project(tmp_path, mock.judge(), 3))
    list(examine(load_project(config), ["j"]))
    assert score(config)[0].calls == 0


def test_a_server_that_always_names_its_own_file_counts_with_a_warning(tmp_path, mock, said):
    mock.reply = named("/models/granite.gguf")
    for keys in ({}, {}, {"answers_as": "granite"}):
        summary, _ = score(project(tmp_path, mock.judge(model="judge", **keys), 3))
        assert (summary.exit_code, summary.rated, len(mock.calls)) == (0, 3, 3)
    assert len(said) == 2 and "asked for judge, but /models/granite.gguf answers" in said[1]


def test_answers_as_names_the_models_that_count_and_asks_nothing_again(tmp_path, mock):
    mock.reply = lambda call: call.verdict(model=["east", "west", "north"][call.sample % 3])
    found = tried(tmp_path, mock.judge(answers_as=["east", "west"], concurrency=1), 3)
    assert [row["cause"] for row in found] == [None, None, "other_model"]
    found = tried(tmp_path, mock.judge(answers_as=["east", "west", "north"]), 3)
    assert [row["status"] for row in found] == ["rated"] * 3 and len(mock.calls) == 3


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("gpt-5-mini", "openai/gpt-5-mini-2025-08-07", True),
        ("llama3.1:latest", "Llama-3.1", True),
        ("/a/qwen/model.gguf", "C:\\b\\Qwen-00001-of-00003.gguf", True),
        ("gpt-5", "gpt-5-mini", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("Qwen2.5-7B", "Qwen2.5-7B-Instruct", False),
        ("qwen-Q8_0.gguf", "qwen-Q2_K.gguf", False),
        ("org/smol@v1", "org/smol@v2", False),
        ("/a/qwen/model.gguf", "/a/gemma/model.gguf", False),
    ],
)
def test_which_names_stand_for_one_model(one, other, same):
    assert same_model(one, other) == same_model(other, one) == same


@pytest.mark.parametrize(
    ("asked", "served", "quiet"),
    [
        ("gpt-5", "gpt-5-2025-08-07", True),
        ("gpt-4", "gpt-4-0613", True),
        ("gemini-2.5-flash", "models/gemini-2.5-flash-preview-05-20", True),
        ("llama3.1", "/m/Meta-Llama-3.1-8B-Instruct-Q4_K_M.gguf", True),
        ("granite", "granite-3.3-2b-instruct.gguf", True),
        ("gpt-5", "gpt-5-mini-2025-08-07", False),
        ("gpt-4", "gpt-4o", False),
        ("claude-sonnet-4", "claude-sonnet-4-5-20250929", False),
        ("llama-3", "llama-3.1-8b.gguf", False),
        ("gpt-4o-2024-08-06", "gpt-4o-2024-05-13", False),
    ],
)
def test_a_longer_name_is_warned_of_unless_it_spells_the_model_out(asked, served, quiet):
    assert related(asked, served) == related(served, asked) == quiet
