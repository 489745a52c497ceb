"""pass^k and pass@k, and what the answers took."""

from itertools import combinations
from statistics import mean

import pytest

from tests.conversations import assistant, user
from tests.inputs import pairs, results_of

RIGHT = [{"id": "right", "check": "exact", "expected": "y"}, {"id": "short", "check": "char_count", "max": 1}]
TRIES = {"whole": ["yyy", "ynn", "nnn", "yny"], "holes": ["yy?", "yy", "nyn"]}
"""For each task. `?` is a failed generation, and `holes` lacks a repetition and the last task."""


def chances(tasks, k, passing):
    draws = [[[x in passing for x in some] for some in combinations(task, k)] for task in tasks]
    return [mean(mean(map(test, task)) for task in draws) for test in (all, any)]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    rows = [
        {"model": model, "task": f"t{task}", "repetition": n, "error": x == "?"}
        | {"messages": [user(f"Hello {n}"), assistant("Yes?"), user(f"Well {n}?"), assistant(x)]}
        | {"latency_ms": 500 * (n + 1), "usage": {"prompt_tokens": 10}, "cost": "n/a" if n else "$0.25"}
        for model, tasks in TRIES.items()
        for task, tries in enumerate(tasks)
        for n, x in enumerate(tries)
    ]
    with results_of(tmp_path_factory.mktemp("tries"), rows, RIGHT, judges={}, min_coverage=0) as found:
        yield found


def test_the_chances_are_those_of_all_choices_and_gaps_get_no_credit(results):
    rows = results.rows("FROM reliability WHERE judge = 'panel'")
    assert sorted((row["model"], row["k"]) for row in rows) == [
        (m, k) for m in sorted(TRIES) for k in (1, 2, 3)
    ]
    for row in rows:
        tasks = [tries.ljust(3, "?") for tries in [*TRIES[row["model"]], ""][:4]]
        assert [row["pass_all"], row["pass_any"]] == pytest.approx(chances(tasks, row["k"], "y"))
        assert [row["pass_all_best"], row["pass_any_best"]] == pytest.approx(chances(tasks, row["k"], "y?"))
        assert (row["tasks"], row["unknown"]) == (4, "".join(tasks).count("?"))


def test_tokens_cost_and_latency_are_summed_up_by_model(results):
    assert pairs(results, "SELECT measure, given, total, median FROM usage WHERE model = 'whole'") == {
        "input_tokens": (12, 120, 10),
        "cost": (4, 1, 0.25),
        "latency": (12, 12, 1),
    }


def test_different_questions_about_one_context_are_no_repetitions(tmp_path):
    start = [{"role": "system", "content": "Be brief."}]
    rows = [{"context": "A text.", "messages": [*start, user(f"{n}?"), assistant("y")]} for n in range(3)]
    assert results_of(tmp_path, rows, RIGHT, judges={}).rows("FROM reliability") == []


def test_answers_with_no_model_and_no_number_are_no_tries(tmp_path):
    rows = [{"question": "Well?", "answer": answer} for answer in ("y", "n", "maybe")]
    assert not results_of(tmp_path, rows, RIGHT, judges={}).rows("FROM reliability")


def test_cached_tokens_durations_and_nested_figures(tmp_path):
    usages = [
        {"input_tokens": 3, "cache_read_input_tokens": 2000},
        {"prompt_tokens": 200, "cache_read_input_tokens": 150},
        {"promptTokens": 50},
    ]
    about = {"took": "0 days 00:00:01.500000", "won": 1}
    rows = [{"answer": "y", "usage": usage, "about": about} for usage in usages]
    judges = {"env": {"provider": "recorded", "column": "reward"}}
    found = results_of(
        tmp_path, rows, RIGHT, judges=judges, columns={"latency": "about.took", "reward": "about.won"}
    )
    assert pairs(found, "SELECT measure, total FROM usage") == {"input_tokens": 2253, "latency": 4.5}
    assert found.value("SELECT score FROM leaderboard WHERE judge = 'env'") == 1
