"""Simulated arenas: whether ratings are recovered, whether length buys a lead, and how long rating takes."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.projects import run_flow
from voirdire.pipeline.run import Run
from voirdire.results.arena.contest import Contest
from voirdire.results.conclusions.matchups import result
from voirdire.samples.schedule import schedule
from voirdire.settings.project import load_project
from voirdire.stats.arena import MEAN_RATING, POINTS
from voirdire.stats.intervals import Floats, Ints
from voirdire.store.results import Results

Judge = Callable[[np.random.Generator, Floats], Floats]
"""What answer A wins, given the log of how much longer it is."""
LIKES_LENGTH: dict[str, Judge] = {
    "always the longer": lambda _, longer: (longer > 0) * 1.0,
    "the longer, 85 % of the time": lambda rng, longer: (
        ((longer > 0) ^ (rng.random(len(longer)) < 0.15)) * 1.0
    ),
    "the longer, the likelier": lambda rng, longer: (rng.random(len(longer)) < expit(2 * longer)) * 1.0,
    "a tie, unless a fifth longer": lambda _, longer: np.where(abs(longer) < 0.18, 0.5, longer > 0),
}


def names(models: int) -> list[str]:
    return [f"m{number:03}" for number in range(models)]


@cache
def planned(models: int, tasks: int, repetitions: int, against: str) -> tuple[Ints, Ints]:
    """The answers that meet in each battle. They are numbered by task, then repetition, then model."""
    rows = np.arange(tasks * repetitions * models)
    slots = {"_row": rows, "slot": rows // models, "model": np.array(names(models))[rows % models]}
    met = np.array([both for _, *both in schedule(pl.DataFrame(slots).with_columns(usable=True), against, 0)])
    return met[:, 0], met[:, 1]


def contest(models: int, a: Ints, b: Ints, tasks: Ints, score: Floats, lengths: Floats) -> Contest:
    known = np.array(names(models))
    columns = {"model_a": known[a % models], "model_b": known[b % models], "task": tasks, "score": score}
    battles = pl.DataFrame(columns | {"length_a": lengths[a], "length_b": lengths[b]}).with_columns(
        **dict.fromkeys(("label", "weight", "shown_first", "shown_second"), pl.lit(None, pl.Float64)),
        identical=False,
    )
    return Contest(battles, names(models), np.zeros((2, models, models)), labelled=False)


def recovered(arenas: int, models: int, tasks: int, repetitions: int, against: str) -> tuple[float, float]:
    """The share of intervals that hold the true rating, and the ratings' root mean square error.

    Half of all answers have the quality that their model has on that task, so battles are not independent.
    Qualities have Gumbel noise, which makes the Bradley-Terry model true.
    """
    rng, (a, b) = (
        np.random.default_rng([models, tasks, repetitions]),
        planned(models, tasks, repetitions, against),
    )
    covered, errors = [], []
    for _ in range(arenas):
        strength, shape = rng.normal(0, 0.7, models), (tasks, repetitions, models)
        usual = np.where(rng.random(shape) < 0.5, rng.gumbel(size=(tasks, 1, models)), rng.gumbel(size=shape))
        quality, lengths = (strength + usual).ravel(), rng.lognormal(6, 0.4, shape).ravel()
        played = contest(models, a, b, a // (repetitions * models), (quality[a] > quality[b]) * 1.0, lengths)
        truth = dict(zip(names(models), MEAN_RATING + POINTS * (strength - strength.mean()), strict=True))
        for row in played.ratings({}, 1):
            covered.append(row["ci_low"] <= truth[row["model"]] <= row["ci_high"])
            errors.append(row["rating"] - truth[row["model"]])
    return float(np.mean(covered)), float(np.sqrt(np.mean(np.square(errors))))


def bought(arenas: int, judge: Judge, times_as_long: float, tasks: int = 200) -> Floats:
    """For a model that is only wordier: its mean win rate, and that at equal length.

    Then how often it leads at equal length, and how often the conclusions call it ahead.
    """
    rng, (a, b), found = np.random.default_rng(0), planned(2, tasks, 1, "all"), []
    for _ in range(arenas):
        lengths = (rng.lognormal(6, 0.4, (tasks, 2)) * [1, times_as_long]).ravel()
        (row,) = contest(2, a, b, a // 2, judge(rng, np.log(lengths[a] / lengths[b])), lengths).matchups(
            {"m000"}
        )
        is_ahead = result({"criterion": "", "corrected": None} | row).kind == "wins"
        found.append([row["win_rate"], row["equal_length"], row["equal_length_low"] > 0.5, is_ahead])
    return np.asarray(np.mean(found, axis=0))


def timed(battles: int, models: int) -> tuple[float, float]:
    """The seconds of a whole run on battles with recorded winners, and the ratings' largest error."""
    rng = np.random.default_rng(0)
    strength, a = rng.normal(0, 0.7, models), rng.integers(models, size=battles)
    b, known = (a + rng.integers(1, models, battles)) % models, names(models)
    columns = {
        "task": np.arange(battles) // 10,
        "model_a": np.array(known)[a],
        "model_b": np.array(known)[b],
        "winner": np.where(rng.random(battles) < expit(strength[a] - strength[b]), "model_a", "model_b"),
    }
    texts = {f"answer_{side}": [f"{side} " * n for n in rng.integers(20, 200, battles)] for side in "ab"}
    rubric = {"criteria": [{"id": "better", "ask": "Which is better?", "pairwise": True}]}
    judges = {"votes": {"provider": "recorded", "column": {"better": "winner"}}}
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(columns | texts).write_parquet(Path(folder, "battles.parquet"))
        Path(folder, "rubric.yaml").write_text(json.dumps(rubric))
        config = Path(folder, "voirdire.yaml")
        config.write_text(
            json.dumps({"samples": "battles.parquet", "rubric": "rubric.yaml", "judges": judges})
        )
        started, project = time.perf_counter(), load_project(config)
        with Run(project) as run:
            run_flow(run)
        seconds = time.perf_counter() - started
        with Results(project.out.results) as results:
            ratings = results.sql("FROM arena WHERE judge = 'panel' ORDER BY model")["rating"].to_numpy()
    return seconds, float(abs(ratings - MEAN_RATING - POINTS * (strength - strength.mean())).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["ratings", "length", "time"])
    parser.add_argument("--intervals", type=int, default=2000, help="to check in each row of `ratings`")
    parser.add_argument("--arenas", type=int, default=100, help="in each row of `length`")
    parser.add_argument("--battles", type=int, default=100_000)
    parser.add_argument("--models", type=int, default=100)
    options = parser.parse_args()
    if options.part == "time":
        seconds, error = timed(options.battles, options.models)
        size = f"{options.battles:,} battles among {options.models} models"
        print(
            f"{size}: {seconds:.1f} s from the file to the report. The largest error is {error:.0f} points."
        )
    elif options.part == "ratings":
        print("| models | against | tasks x repetitions | covered | error in points |\n|---|---|---|---|---|")
        for models, against in ((2, "all"), (10, "all"), (10, "m000"), (50, "all"), (50, "m000")):
            for tasks, repetitions in ((30, 1), (100, 3)):
                covered, error = recovered(options.intervals // models, models, tasks, repetitions, against)
                row = f"{models} | {against if against == 'all' else 'one'} | {tasks} x {repetitions}"
                print(f"| {row} | {covered * 100:.1f} % | {error:.0f} |", flush=True)
    else:
        print("| the judge picks | times as long | wins | at equal length | leads there | called ahead |")
        print("|---" * 6 + "|")
        for name, judge in LIKES_LENGTH.items():
            for times in (1.5, 10):
                figures = " | ".join(f"{x * 100:.0f} %" for x in bought(options.arenas, judge, times))
                print(f"| {name} | {times} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
