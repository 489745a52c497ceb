"""How often equal models are told apart, and how large a true gap is found. It takes a few minutes."""

import argparse
from bisect import bisect_left

import numpy as np
import polars as pl
from scipy.special import expit

from voirdire.row import Row
from voirdire.stats.completeness import completeness
from voirdire.stats.ranking import leaderboard

_GAPS = np.arange(0.01, 0.61, 0.01)


def simulate(
    rng: np.random.Generator, models: int, tasks: int, repetitions: int, gap: float = 0.0, level: float = 0.0
) -> list[Row]:
    """The differences in one project of passes and failures. `m0` is truly `gap` better than the others.

    Tasks differ in difficulty, and each model has tasks that suit it, both on the logit scale.
    """
    skill = level + rng.normal(0, 1, tasks) + rng.normal(0, 0.5, (models, tasks))
    shifts = np.linspace(0, 8, 161)
    typical = level + np.hypot(1, 0.5) * np.random.default_rng(0).standard_normal(2000 if gap else 1)
    gains = expit(typical + shifts[:, None] / 2).mean(1) - expit(typical - shifts[:, None] / 2).mean(1)
    skill += (
        np.interp(gap, gains, shifts) * (np.arange(models)[:, None] == 0) - np.interp(gap, gains, shifts) / 2
    )
    names = pl.DataFrame({"model": [f"m{n}" for n in range(models)]})
    cells = names.join(
        pl.DataFrame({"task": [f"t{n}" for n in range(tasks)]}), how="cross", maintain_order="left_right"
    )
    score = pl.Series(rng.binomial(repetitions, expit(skill)).ravel() / repetitions)
    scores = cells.with_columns(
        score=score, worst_case=score, best_case=score, spread=0.0, rated=1, asked=1, answers=repetitions
    )
    complete = completeness(scores.select("model", "task", "answers", questions=1.0, numbered=0))
    return leaderboard("panel", scores, complete, 1.0)[1]


def told_apart(projects: int, models: int, tasks: int, repetitions: int, level: float = 0.0) -> float:
    """The share of projects with equal models in which any pair is no tie."""
    rng = np.random.default_rng([models, tasks, repetitions])
    runs = (simulate(rng, models, tasks, repetitions, level=level) for _ in range(projects))
    return sum(any(not pair["tie"] for pair in pairs) for pairs in runs) / projects


def found_gap(projects: int, models: int, tasks: int, repetitions: int) -> float:
    """The smallest gap at which one given pair is told apart in four projects of five."""
    rng = np.random.default_rng(0)

    def is_found(gap: float) -> bool:
        runs = (simulate(rng, models, tasks, repetitions, gap) for _ in range(projects))
        wins = (
            (p["model_a"], p["model_b"], p["tie"]) == ("m0", "m1", False) for pairs in runs for p in pairs
        )
        return sum(wins) >= 0.8 * projects

    return float(_GAPS[min(bisect_left(_GAPS, True, key=is_found), len(_GAPS) - 1)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", type=int, default=2000)
    projects = parser.parse_args().projects
    print("| models | tasks x repetitions | equal ones told apart | gap found |\n|---|---|---|---|")
    for models in (2, 10, 41):
        for size in ((100, 1), (100, 10)):
            wrong, gap = told_apart(projects, models, *size), found_gap(projects // 10, models, *size)
            print(f"| {models} | {size[0]:,} x {size[1]} | {wrong * 100:.1f} % | {gap:.2f} |", flush=True)


if __name__ == "__main__":
    main()
