"""Random projects with gaps of every kind, against a slow calculation of its own.

VOIRDIRE_PROJECTS sets their number.
"""

import os
import random
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean, pstdev

import pytest
from scipy import stats

from tests.panels import recorded_project
from tests.support import score

JUDGES = "abc"


@dataclass(frozen=True)
class Answer:
    model: str
    task: int
    repetition: int
    votes: tuple
    label: bool
    failed: bool = False

    def mark(self, gap=None):
        """`gap` is what an unrated judgment counts as."""
        given = [] if self.failed else [vote for vote in self.votes if vote is not None]
        if 2 * len(given) <= len(self.votes):
            return gap
        return fmean(given if gap is None else given + [gap] * (len(self.votes) - len(given)))


def make_answers(seed):
    """Each trouble is there in about a third of the projects. `m0` is the best, if any is."""
    rng = random.Random(seed)
    lacking, failing, dead, tied, unequal, misled, apart = (rng.random() < p for p in [0.35] * 6 + [0.15])
    models, tasks, step = rng.randint(2, 5), rng.choice([8, 40, 70]), rng.choice([0, 0.1, 0.4])
    sizes = [rng.choice([1, 1, 5]) if unequal else 1 for _ in range(tasks)]
    hardness, luck = [rng.uniform(-0.2, 0.2) for _ in sizes], {}
    short, flaky = rng.randrange(1, models), rng.randrange(models)
    answers = []
    for model, task in product(range(models), range(tasks)):
        if lacking and model == short and hardness[task] > 0 and task:
            continue
        for repetition in range(sizes[task]):
            twin = 0 if tied and model == 1 else model
            chance = 0.85 - step * min(twin, 1) - hardness[task]
            good = luck.setdefault((twin, task, repetition), rng.random() < chance)
            votes = [good ^ (not tied and rng.random() < 0.05) for _ in JUDGES]
            if dead:
                votes = [None if n == 0 or rng.random() < 0.03 else vote for n, vote in enumerate(votes)]
            label = good and not (misled and model == 0 and rng.random() < 0.9)
            failed = failing and model == flaky and task > 0 and rng.random() < 0.1
            elsewhere = 1000 * (apart and model == models - 1)
            answers.append(Answer(f"m{model}", task + elsewhere, repetition, tuple(votes), label, failed))
    return answers, misled


def run(folder, answers, labelled, floor, min_coverage):
    rows = [
        {"id": f"s{n}", "model": a.model, "task": f"t{a.task}", "repetition": a.repetition}
        | {"answer": None if a.failed else f"It is number {n}."}
        for n, a in enumerate(answers)
    ]
    judges = {name: [a.votes[n] for a in answers] for n, name in enumerate(JUDGES)}
    config = {"gate": {"min_score": floor}, "min_coverage": min_coverage, "calibrate": False}
    if labelled:
        config |= {"humans": {"h": [None if a.failed else a.label for a in answers]}}
        config |= {"gold": {"path": "gold.csv", "sampling": "uniform"}}
    return score(recorded_project(folder, rows, judges, **config))[1]


def by_task(answers, model, mark):
    marks = {}
    for answer in answers:
        if answer.model == model and (value := mark(answer)) is not None:
            marks.setdefault(answer.task, []).append(value)
    return {task: fmean(values) for task, values in marks.items()}


def extreme(answers, model, gap):
    """The score with all that is missing or unrated at `gap`. Tasks from 1000 on are a set of their own."""
    own = by_task(answers, model, lambda answer: answer.mark(gap))
    expected = {answer.task for answer in answers if (answer.task >= 1000) == (min(own) >= 1000)}
    return fmean(own.get(task, gap) for task in expected)


def is_ahead(one, other, tests):
    shared = sorted(one.keys() & other.keys())
    a, b = ([own[task] for task in shared or own] for own in (one, other))
    if fmean(a) <= fmean(b):
        return False
    if shared and pstdev(x - y for x, y in zip(a, b, strict=True)) < 1e-9:
        return 0.5 ** len(shared) < 0.025 / tests
    found = stats.ttest_rel(a, b) if shared else stats.ttest_ind(a, b, equal_var=False)
    return found.pvalue < 0.05 / tests


def leader(results):
    text = results.value("SELECT text FROM conclusions")
    return text.split()[0] if " leads " in text else None


def check(results, answers, labelled, floor):
    board = {row["model"]: row for row in results.rows("FROM leaderboard WHERE judge = 'panel'")}
    scores = {model: by_task(answers, model, Answer.mark) for model in board}
    pairs = results.rows("FROM differences WHERE judge = 'panel'")
    for model, row in board.items():
        assert row["score"] == (pytest.approx(fmean(scores[model].values())) if scores[model] else None)
        if row["score"] is not None:
            assert row["worst_case"] <= row["score"] <= row["best_case"]
        if row["rank"] is not None:
            assert row["rank_best"] <= row["rank"] <= row["rank_worst"]
    for pair in pairs:
        a, b = board[pair["model_a"]], board[pair["model_b"]]
        assert pair["paired"] == bool(scores[a["model"]].keys() & scores[b["model"]].keys())
        assert not is_ahead(scores[b["model"]], scores[a["model"]], len(pairs) * 1e4)
        if not pair["tie"]:
            assert is_ahead(scores[a["model"]], scores[b["model"]], len(pairs))
            assert a["position"] < b["position"] and (a["rank"] or 0) < (b["rank"] or 99)
    told = " ".join(results.conclusions["text"])
    assert ("compared unpaired" in told) == any(not pair["paired"] for pair in pairs)
    for gate in results.rows("FROM gates WHERE passed"):
        assert extreme(answers, gate["subject"], 0.0) >= floor - 1e-9
    if first := leader(results):
        truth = {
            m: fmean(by_task(answers, m, lambda a: None if a.failed else a.label).values()) for m in board
        }
        for other in board.keys() - {first}:
            assert scores[first].keys() & scores[other].keys()
            assert is_ahead(scores[first], scores[other], len(pairs))
            assert not labelled or len(scores[first]) < 20 or truth[first] > truth[other]
    return board


def hide_bad_answers(answers, model, rng):
    """Some or all of them are removed, fail to generate, or are left unrated."""
    share, way = rng.choice([0.3, 1]), rng.choice([None, {"failed": True}, {"votes": (None,) * 3}])
    for answer in answers:
        if answer.model != model or answer.task % 1000 == 0 or answer.mark() != 0 or rng.random() > share:
            yield answer
        elif way:
            yield replace(answer, **way)


@pytest.mark.parametrize("seed", range(int(os.environ.get("VOIRDIRE_PROJECTS", "24"))))
def test_conclusions_ranks_and_gates(tmp_path, seed):
    (answers, labelled), rng = make_answers(seed), random.Random(-seed)
    floor, min_coverage = rng.uniform(0.5, 0.9), rng.choice([0.98, 0.5])
    before = run(tmp_path / "before", answers, labelled, floor, min_coverage)
    board = check(before, answers, labelled, floor)
    for model, row in board.items():
        assert (row["worst_case"], row["best_case"]) == pytest.approx(
            (extreme(answers, model, 0.0), extreme(answers, model, 1.0))
        )
    cheat = rng.choice([model for model in board if any(a.model == model and a.task < 1000 for a in answers)])
    fewer = list(hide_bad_answers(answers, cheat, rng))
    after = run(tmp_path / "after", fewer, labelled, floor, min_coverage)
    check(after, fewer, labelled, floor)
    assert leader(after) != cheat or leader(before) == cheat
    if {a.task for a in fewer} == {a.task for a in answers} and len(board) > 2:
        passes = [
            found.value("SELECT passed FROM gates WHERE subject = ?", [cheat]) for found in (before, after)
        ]
        assert passes != [False, True]


def test_a_plain_lead_is_found(tmp_path):
    """Or the test above could pass by never claiming one."""
    answers = [Answer(m, t, 0, (t < n,) * 3, True) for m, n in (("m0", 35), ("m1", 15)) for t in range(40)]
    results = run(tmp_path, answers, False, 0.8, 0.98)
    check(results, answers, False, 0.8)
    assert leader(results) == "m0" and results.sql("SELECT passed FROM gates").rows() == [(True,), (False,)]
