"""How often `tune` calls a variant better that is not, and how often it finds a true gain.

The verdicts are simulated. The split, the intervals and the findings are those of `voirdire tune`.
"""

import argparse
import math
from dataclasses import dataclass

import numpy as np

from voirdire.diagnostics.tuning.comparison import Case, Comparison, tuning_rows
from voirdire.diagnostics.tuning.labelled import Labelled
from voirdire.results.conclusions.tuning import BETTER
from voirdire.row import Row
from voirdire.rubric.rule import Rule
from voirdire.rubric.scale import binary_scale
from voirdire.samples.sample import Sample
from voirdire.stats.correction import absent_tasks_margin, corrected_mean
from voirdire.stats.gain import split
from voirdire.stats.intervals import Flags, Floats
from voirdire.store.tuning import TEST

_RULE = Rule("ok", None, "binary", binary_scale(), "ok")
_VALUES = np.array(["false", "true"])
_BEFORE = 0.72


@dataclass(frozen=True)
class Setting:
    """A kind of project. Its current judge is right on 72 % of the answers."""

    labels: int = 300
    tasks: int = 300
    variants: int = 1
    in_turn: bool = False
    """Each variant has a tune of its own."""
    weighted: bool = False
    """The labels' weights differ by up to five times."""

    def __str__(self) -> str:
        variants = f"{self.variants}{', one a tune' if self.in_turn else ''}"
        return f"{self.labels}{', weighted' if self.weighted else ''} | {self.tasks} | {variants}"


SETTINGS = [
    Setting(),
    Setting(variants=10),
    Setting(variants=10, in_turn=True),
    Setting(tasks=30),
    Setting(tasks=30, variants=10),
    Setting(tasks=60, weighted=True),
    Setting(labels=100, tasks=100),
]


def simulate(rng: np.random.Generator, setting: Setting, after: float) -> list[Row]:
    """The test row of each variant. The last is right on the share `after`, and the others are no better.

    Each variant has tasks that suit it, and errs independently of the current judge.
    """
    tasks = np.arange(setting.labels) % setting.tasks
    parts = split((f"t{task}" for task in tasks), {}, int(rng.integers(2**31)))
    tasks = tasks[[parts[f"t{task}"] == TEST for task in tasks]]
    truth = rng.random(len(tasks)) < 0.6
    weights = rng.uniform(1, 5 if setting.weighted else 1, len(tasks))
    labels = [
        Labelled(Sample(f"s{n}", task=f"t{task}"), _RULE, str(value), float(weight), "")
        for n, (task, value, weight) in enumerate(zip(tasks, _VALUES[truth * 1], weights, strict=True))
    ]

    def verdicts(right: float) -> list[str]:
        by_task: Floats = rng.beta(5 * right, 5 * (1 - right), setting.tasks)
        hits: Flags = rng.random(len(tasks)) < by_task[tasks]
        return list(_VALUES[(truth == hits) * 1].tolist())

    before, nothing = verdicts(_BEFORE), [None] * len(labels)
    compared = [
        Comparison(f"v{n}", "judge", "judge", TEST, list(map(Case, labels, before, verdicts(right), nothing)))
        for n, right in enumerate([*[_BEFORE] * (setting.variants - 1), after])
    ]
    rows: list[Row] = []
    tries: dict[str, float] = {}
    for tune in [[each] for each in compared] if setting.in_turn else [compared]:
        found, tails = tuning_rows(tune, tries)
        rows, tries = rows + found, tails | tries
    return rows


def false_claims(projects: int, setting: Setting) -> float:
    """The share of projects in which some variant is called better, though none is."""
    rng = np.random.default_rng(0)
    runs = (simulate(rng, setting, _BEFORE) for _ in range(projects))
    return sum(any(row["finding"] == BETTER for row in rows) for rows in runs) / projects


def found(projects: int, setting: Setting, after: float) -> float:
    """The share of projects in which the one variant that is better is called so."""
    rng = np.random.default_rng(1)
    return sum(simulate(rng, setting, after)[-1]["finding"] == BETTER for _ in range(projects)) / projects


def flattery(projects: int, setting: Setting) -> float:
    """By how much the best test accuracy among variants that are all alike lies above the true one."""
    rng = np.random.default_rng(2)
    best = [max(row["accuracy"] for row in simulate(rng, setting, _BEFORE)) for _ in range(projects)]
    return float(np.mean(best)) - _BEFORE


def covered(projects: int, tasks: int, labels: int) -> tuple[float, float]:
    """How often `corrected` holds the truth by the test tasks' labels: without, and with the wider margin.

    Of 6,000 answers, the judge passes the good ones, and a share of the bad ones that depends on the task.
    """
    rng, task = np.random.default_rng(3), np.arange(6000) % tasks
    hits = np.zeros(2)
    for seed in range(projects):
        truth = (rng.random(len(task)) < rng.beta(3, 2, tasks)[task]) * 1.0
        said = np.maximum(truth, rng.random(len(task)) < rng.beta(0.5, 0.5, tasks)[task])
        drawn = rng.choice(len(task), labels, replace=False)
        parts = split(map(str, task[drawn]), {}, seed)
        test = drawn[[parts[str(each)] == TEST for each in task[drawn]]]
        weights, absent = np.full(len(test), len(task) / len(test)), 1 - len(set(task[test])) / len(parts)
        mean = corrected_mean(truth[test], said[test], weights, said.mean())
        margin = absent_tasks_margin(truth[test] - mean.trust * said[test], weights, task[test], absent)
        half = (mean.high - mean.low) / 2
        hits += abs(mean.score - truth.mean()) <= np.array([half, math.hypot(half, margin)])
    return float(hits[0] / projects), float(hits[1] / projects)


def afterwards(projects: int) -> None:
    for setting in (Setting(variants=10), Setting(variants=2)):
        points = flattery(projects // 5, setting) * 100
        print(f"The best of {setting.variants} equal variants is flattered by {points:.1f} points.")
    for tasks, labels in ((20, 400), (40, 200), (300, 200)):
        plain, wider = covered(projects, tasks, labels)
        print(f"{labels} labels on {tasks} tasks: corrected covers {wider:.1%}, and {plain:.1%} unwidened.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", type=int, default=1000)
    projects = parser.parse_args().projects
    print("| labels | tasks | variants | a false claim | finds 72 to 95 % | finds 72 to 85 % |")
    print("|---" * 6 + "|")
    for setting in SETTINGS:
        shares = false_claims(projects, setting), *(found(projects // 5, setting, x) for x in (0.95, 0.85))
        print(f"| {setting} | {' | '.join(f'{share * 100:.1f} %' for share in shares)} |", flush=True)
    afterwards(projects)


if __name__ == "__main__":
    main()
