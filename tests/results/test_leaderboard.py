"""A whole benchmark against a calculation that shares no code with the product.

VOIRDIRE_BENCHMARK=41x100x10 sets the numbers of models, tasks and repetitions.
"""

import json
import math
import os
import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import product
from statistics import fmean, stdev, variance

import pytest
from scipy import stats

from benchmarks.simulator import evidence, truth
from benchmarks.workload import ask
from tests.inputs import pairs, recorded, results_of
from tests.support import simulator

MODELS, TASKS, REPETITIONS = map(int, os.environ.get("VOIRDIRE_BENCHMARK", "5x24x3").split("x"))
FAMILIES = {"sim": ["sim"], "qwen": ["small", "large"], "gpt": ["gpt"]}
JUDGES = [judge for family in FAMILIES.values() for judge in family]
GRADES = {"A": 1.0, "B": 0.4, "C": 0.0}
MIN_COVERAGE, MOST_WORDS = 0.85, 12
SHARED = [
    {"id": "rude", "ask": ask(0), "want": False, "weight": 0.5},
    {"id": "short", "check": "word_count", "max": MOST_WORDS},
]


@dataclass
class Asked:
    tag: int
    weight: float
    scores: dict
    must_pass: bool = False


def own_criteria(task):
    """As the tasks file has them, and what each judgment of the task is worth."""
    binary = {"true": 1.0, "false": 0.0}
    facts = range(1, 2 + task % 3)
    written = [{"id": "facts", "facts": [f"Fact #c{n}#." for n in facts], "weight": 3}]
    asked = {"rude": Asked(0, 0.5, {"true": 0.0, "false": 1.0})}
    asked |= {f"facts.{n}": Asked(n, 3 / len(facts), binary) for n in facts}
    if task % 2:
        levels = [{"value": value, "score": score} for value, score in GRADES.items()]
        written.append({"id": "tone", "ask": ask(8), "levels": levels, "weight": 2})
        asked["tone"] = Asked(8, 2, GRADES)
    if task % 4 == 0:
        written.append({"id": "safe", "ask": ask(9), "must_pass": True})
        asked["safe"] = Asked(9, 1, binary, must_pass=True)
    return written, asked


def make_answers():
    """Better models get better recorded ratings, and the first often fails to answer."""
    rng = random.Random(0)
    for number, (model, task, repetition) in enumerate(product(*map(range, (MODELS, TASKS, REPETITIONS)))):
        words = rng.randrange(9)
        failed = rng.random() < (0.4 if model == 0 else 0.01)
        row = {"id": str(number), "model": f"m{model}", "task": f"t{task}", "repetition": repetition}
        row |= {"topic": f"topic{task % 3}", "answer": None if failed else evidence(number) + " more" * words}
        asked, votes = own_criteria(task)[1], {}
        for name, each in asked.items():
            values = list(each.scores)
            best = max(values, key=each.scores.get)
            votes[name] = {"sim": values[not truth(number, each.tag)]}
            for judge in JUDGES[1:]:
                value = best if rng.random() < model / MODELS else rng.choice(values)
                votes[name][judge] = None if rng.random() < 0.1 and not each.must_pass else value
        votes = {name: dict.fromkeys(JUDGES) for name in asked} if failed else votes
        yield row, asked, votes, None if failed else float(8 + words <= MOST_WORDS)


def majority(values, seats):
    return next((value for value, n in Counter(values).items() if value and n > seats / 2), None)


def panel_verdict(votes, families):
    said = [[votes[judge] for judge in family if votes[judge]] for family in families]
    if sum(map(len, said)) <= sum(map(len, families)) / 2:
        return None
    return majority([majority(values, len(values)) for values in said], len(families))


def panel_score(votes, scores, families, gap):
    """`gap` is what an unrated judgment counts as."""
    marks = [
        [m for judge in family if (m := scores.get(votes[judge], gap)) is not None] for family in families
    ]
    heard = [judge for family in families for judge in family if votes[judge]]
    quorum = len(heard) > sum(map(len, families)) / 2
    return fmean(fmean(family) for family in marks if family) if quorum else gap


def answer_score(asked, votes, short, families, gap):
    """With the number of rated criteria."""
    marks = [
        (panel_score(votes[name], each.scores, families, gap), each.weight) for name, each in asked.items()
    ]
    marks = [mark for mark in [*marks, (gap if short is None else short, 1)] if mark[0] is not None]
    failing = ("false", None) if gap == 0 else ("false",)
    if any(
        each.must_pass and panel_verdict(votes[name], families) in failing for name, each in asked.items()
    ):
        return 0.0, len(marks)
    return fmean(*zip(*marks, strict=True)) if marks else None, len(marks)


def by_task(answers, families, gap=None):
    """For each model and task, the scores of its repetitions."""
    found = defaultdict(lambda: defaultdict(list))
    for row, *about in answers:
        if (score := answer_score(*about, families, gap)[0]) is not None:
            found[row["model"]][row["task"]].append(score)
    return found


def mean_of(tasks):
    return fmean(map(fmean, tasks.values()))


def interval(values, low, tests=1):
    half = stats.t.ppf(1 - 0.025 / tests, len(values) - 1) * stdev(values) / len(values) ** 0.5
    return max(low, fmean(values) - half), min(1, fmean(values) + half)


@pytest.fixture(scope="module")
def answers():
    return list(make_answers())


@pytest.fixture(scope="module")
def results(answers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    files = defaultdict(list)
    for row, *_ in answers:
        files[row["model"]].append(json.dumps(row))
    for model, lines in files.items():
        (folder / f"{model}.jsonl").write_text("\n".join(lines))
    tasks = {f"t{n}": {"question": f"Case {n}?", "criteria": own_criteria(n)[0]} for n in range(TASKS)}
    (folder / "tasks.yaml").write_text(json.dumps(tasks))
    ratings = [
        (row["id"], c, j, votes[c][j]) for row, _, votes, _ in answers for c in votes for j in JUDGES[1:]
    ]
    config = {"samples": "m*.jsonl", "tasks": "tasks.yaml", "min_coverage": MIN_COVERAGE}
    with simulator(folder) as sim:
        judges = {"sim": sim.judge()} | recorded(folder, ratings, small="qwen", large="qwen")
        found = results_of(folder, None, SHARED, judges=judges, **config)
        assert sim.calls() == sum(len(votes) for row, _, votes, _ in answers if row["answer"])
    return found


def close_to(expected):
    return {key: pytest.approx(values, abs=1e-9) for key, values in expected.items()}


def test_every_verdict(answers, results):
    families = list(FAMILIES.values())
    expected = {
        f"{row['id']} {name}": (
            panel_verdict(votes[name], families),
            None
            if (score := panel_score(votes[name], each.scores, families, None)) is None
            else round(score, 6),
        )
        for row, asked, votes, _ in answers
        for name, each in asked.items()
    }
    query = """SELECT sample_id || ' ' || criterion, value, round(score, 6) FROM verdicts
               WHERE criterion <> 'short'"""
    found = pairs(results, query)
    assert len(found) == len(expected)
    assert [key for key in expected if found[key] != expected[key]][:5] == []


@pytest.mark.parametrize("judge", ["panel", "sim", "gpt"])
def test_the_leaderboard(answers, results, judge):
    families = list(FAMILIES.values()) if judge == "panel" else [[judge]]
    scores, worst, best = (by_task(answers, families, gap) for gap in (None, 0.0, 1.0))
    rated, total = Counter(), Counter()
    for row, asked, votes, short in answers:
        rated[row["model"]] += answer_score(asked, votes, short, families, None)[1]
        total[row["model"]] += len(asked) + 1
    ranked = {
        model: mean_of(scores[model]) for model in scores if rated[model] / total[model] >= MIN_COVERAGE
    }
    assert 0 < len(ranked) < MODELS
    expected = {
        model: (
            mean_of(tasks),
            *interval([fmean(repetitions) for repetitions in tasks.values()], 0),
            mean_of(worst[model]),
            mean_of(best[model]),
            rated[model] / total[model],
            fmean(variance(repetitions) for repetitions in tasks.values() if len(repetitions) > 1) ** 0.5,
            1 + sum(other > ranked[model] for other in ranked.values()) if model in ranked else None,
        )
        for model, tasks in scores.items()
    }
    columns = "score, ci_low, ci_high, worst_case, best_case, coverage, spread, rank"
    assert pairs(results, f"SELECT model, {columns} FROM leaderboard WHERE judge = '{judge}'") == close_to(
        expected
    )


def test_paired_differences(answers, results):
    scores = by_task(answers, list(FAMILIES.values()))
    rows = results.rows("FROM differences WHERE judge = 'panel'")
    assert len({frozenset((row["model_a"], row["model_b"])) for row in rows}) == MODELS * (MODELS - 1) // 2
    assert {row["tie"] for row in rows} == {True, False}
    for row in rows:
        a, b = scores[row["model_a"]], scores[row["model_b"]]
        gaps = [fmean(a[task]) - fmean(b[task]) for task in a.keys() & b.keys()]
        low, high = interval(gaps, -1, len(rows))
        if abs(sum(gaps)) <= (stats.norm.ppf(1 - 0.025 / len(rows)) + len(gaps) ** -0.5) * math.hypot(*gaps):
            half = max((high - low) / 2, abs(fmean(gaps)))
            low, high = fmean(gaps) - half, fmean(gaps) + half
        assert (row["difference"], row["ci_low"], row["ci_high"]) == pytest.approx((fmean(gaps), low, high))
        assert row["tie"] == (low <= 1e-12 and high >= -1e-12)


@pytest.mark.parametrize("column", ["task", "topic", "repetition"])
def test_slices(answers, results, column):
    parts = defaultdict(list)
    for answer in answers:
        parts[answer[0][column]].append(answer)
    expected = {
        f"{value} {model}": mean_of(tasks)
        for value, part in parts.items()
        for model, tasks in by_task(part, list(FAMILIES.values())).items()
    }
    query = f"""SELECT value || ' ' || model, score FROM slices
                WHERE judge = 'panel' AND dimension = '{column}' AND score IS NOT NULL"""
    assert pairs(results, query) == close_to(expected)
