"""How well a few labels correct each of many models, and whether the pooled intervals hold.

Usage: OMP_NUM_THREADS=1 python -m benchmarks.pooling [DATA] [DRAWS]
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.labels import labelled_pool
from voirdire.gold.draw import pick
from voirdire.stats import sampling
from voirdire.stats.correction import corrected_mean
from voirdire.stats.intervals import Floats, Ints
from voirdire.stats.pooling import LEAST_TO_POOL, pooled_means
from voirdire.store.results import Results

_MTRAG = "faithfulness", "rl_f", "rb_llm"
"""The people's rating from 1 to 4, and two judges' scores."""


@dataclass
class Case:
    """Answers whose labels are all known, and how some of them are drawn."""

    pool: pl.DataFrame
    """As `gold draw` sees it, with the column `human`."""
    said: Floats
    """The panel's score, and each judge's."""
    disputed: float | None = None
    odds: Floats | None = None
    """For each model, where a draw is not spread evenly."""


@dataclass
class Measured:
    """Root mean squared errors over all models and draws, and how the intervals did."""

    judges: float
    labels_alone: float
    corrected: float
    cover: float
    worst_cover: float
    width: float


def public(data: Path) -> Iterator[tuple[str, Case]]:
    for name in ("nq301", "hanna"):
        with tempfile.TemporaryDirectory() as folder:
            pool = labelled_pool(data / name, Path(folder))
            with Results(Path(folder, "results")) as results:
                scores = results.sql("SELECT sample_id, judge, score FROM answer_scores")
        wide = scores.pivot("judge", index="sample_id", sort_columns=True)
        pool = pool.join(wide, on="sample_id", maintain_order="left")
        pool = pool.with_columns(pl.col("panel").fill_null(pl.mean("panel").over("model")))
        said = pl.col("panel", *wide.drop("sample_id", "panel").columns).fill_null(pl.col("panel"))
        if name == "nq301":
            # The file has an answer once, with all the systems that gave it.
            systems = pl.read_ndjson(data / name / "samples.jsonl").select(sample_id="id", model="models")
            each = pool.drop("model").join(
                systems.explode("model").drop_nulls(), on="sample_id", maintain_order="left"
            )
            yield "nq301, 12 systems", Case(each, each.select(said).to_numpy())
        yield name, Case(pool, pool.select(said).to_numpy())


def _case(models: pl.Series, human: Floats, votes: Floats) -> Case:
    """`votes` has a column for each judge."""
    said = np.column_stack([votes.mean(1), votes])
    disputed = (votes > 0.5).any(1) != (votes > 0.5).all(1)
    columns = {"model": models, "disputed": disputed, "score": said[:, 0], "human": human}
    return Case(pl.DataFrame(columns).with_columns(groups=pl.lit(["all"])), said)


def unseen(data: Path) -> Iterator[tuple[str, Case]]:
    """Sets that had no part in the choice of the method's constants."""
    for name, group, human, good, judges in (
        ("realmistake", ["model", "task"], "expert", "no", "^.*/p1$"),
        ("llmbar", ["subset"], "gold", "A", "^.*/Vanilla/ab$"),
    ):
        wide = pl.read_csv(data / name / "ratings.csv").pivot("rater", index="sample_id", values="value")
        wide = wide.join(pl.read_ndjson(data / name / "samples.jsonl"), left_on="sample_id", right_on="id")
        wide = wide.sort("sample_id")
        marks = wide.select((pl.col(human, judges) == good).cast(pl.Float64).fill_null(0.5)).to_numpy()
        yield name, _case(wide.select(pl.concat_str(group)).to_series(), marks[:, 0], marks[:, 1:])

    rated = json.loads((data / "mtrag/reference_subset_with_human_evaluations.json").read_bytes())[
        "evaluations"
    ]
    marks = np.array(
        [
            [np.mean([float(x["value"]) for x in row["annotations"][name].values()]) for name in _MTRAG]
            for row in rated
        ]
    )
    yield "mtrag", _case(pl.Series([row["model_id"] for row in rated]), (marks[:, 0] - 1) / 3, marks[:, 1:])

    # GPT-4 Turbo stands for the labeller, and the judge only looks at which answer is longer.
    wins = pl.read_csv(data / "alpaca_eval/wins.csv")
    longer = wins.select((pl.col("length") > pl.col("baseline_length")) * 1.0).to_numpy()
    yield "alpaca_eval", _case(wins["model"], wins["win"].to_numpy(), longer)


def simulated(
    models: int = 41,
    tasks: int = 100,
    repetitions: int = 1,
    judges: int = 3,
    error: float = 0.15,
    favour: float = 0.0,
) -> Case:
    """Passes and failures. The judges pass twice as many faults as they fail sound answers.

    Their errors run alike on a model's answers to one task. The first judge also passes `favour` of the
    faults of one middling model.
    """
    rng = np.random.default_rng([models, tasks, judges])
    model, task = np.indices((models, tasks, repetitions)).reshape(3, -1)[:2]
    odds = np.exp(rng.normal(0.5, 0.7, models)[model] + rng.normal(0, 1, tasks)[task])
    human = rng.random(len(model)) < odds / (1 + odds)
    tricky = rng.gamma(2, 0.5, (models, tasks))[model, task]
    votes = human ^ (rng.random((judges, len(model))) < error * tricky * np.where(human, 2 / 3, 4 / 3))
    favoured = np.argsort(np.bincount(model, human))[models // 2]
    votes[0] |= (model == favoured) & (rng.random(len(model)) < favour)
    return _case(pl.Series(model), human * 1.0, votes.T * 1.0)


def simulations() -> Iterator[tuple[str, Case]]:
    yield "41 models", simulated()
    yield "41 models, 1 of 3 judges favours one", simulated(favour=0.8)
    yield "41 models, the only judge favours one", simulated(judges=1, favour=0.5)
    yield "41 models, the only judge passes all of one", simulated(judges=1, favour=1)
    yield "6 models, the only judge favours one", simulated(6, 300, judges=1, favour=0.8)
    yield "10 models, one with no label", replace(simulated(10), odds=np.arange(10).clip(0, 1) * 1.0)
    yield "10 models, judges wrong on 0.5 %", simulated(10, 200, error=0.005)
    yield "10 models, odds from 1 to 50", replace(simulated(10, 200), odds=np.geomspace(1, 50, 10))
    yield "10 models, `--disputed 0.8`", replace(simulated(10, 200), disputed=0.8)
    yield "10 models, 4 tasks x 50", simulated(10, 4, 50)


def _draw(case: Case, groups: Ints, n: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    every = np.ones(len(groups), bool)
    if case.odds is None:
        return pick(case.pool, every, n, case.disputed, False, rng)
    chances = sampling.chances(case.odds[groups], every, n)
    return chances, sampling.systematic(chances, [groups], rng)


def measure(case: Case, n: int, draws: int) -> Measured:
    """As in a run, a model with enough labels of its own is corrected by those alone."""
    groups, human = case.pool["model"].rank("dense").to_numpy().astype(int) - 1, case.pool["human"].to_numpy()
    truth, raw = (np.bincount(groups, values) / np.bincount(groups) for values in (human, case.said[:, 0]))
    found, alone = np.empty((3, draws, len(truth))), np.empty((draws, len(truth)))
    for seed in range(draws):
        chances, rows = _draw(case, groups, n, np.random.default_rng([seed, n]))
        labels, weights = np.full((2, len(human)), np.nan)
        labels[rows], weights[rows] = human[rows], 1 / chances[rows]
        pooled = pooled_means(groups, case.said, labels, weights, np.ones(len(human)))
        found[:, seed] = pooled.score, pooled.low, pooled.high
        for group in np.flatnonzero(np.bincount(groups[rows]) >= LEAST_TO_POOL):
            own = rows[groups[rows] == group]
            one = corrected_mean(human[own], case.said[own, 0], weights[own], raw[group])
            found[:, seed, group] = one.score, one.low, one.high
        sums, sizes = (np.bincount(groups[rows], x[rows], len(truth)) for x in (labels * weights, weights))
        alone[seed] = sums / np.where(sizes > 0, sizes, np.nan)
    score, low, high = found
    covered = (low <= truth + 1e-9) & (truth - 1e-9 <= high)
    errors = (float(np.sqrt(np.nanmean((estimate - truth) ** 2))) for estimate in (raw, alone, score))
    return Measured(*errors, covered.mean(), covered.mean(0).min(), (high - low).mean())


def main(data: Path | None, draws: int) -> None:
    print("| case | labels | judges | labels alone | corrected | cover | worst model | width |")
    for name, case in [*((*public(data), *unseen(data)) if data else ()), *simulations()]:
        for n in (100, 200):
            x = measure(case, n, draws)
            errors = f"{x.judges:.3f} | {x.labels_alone:.3f} | {x.corrected:.3f}"
            print(f"| {name} | {n} | {errors} | {x.cover:.1%} | {x.worst_cover:.0%} | {x.width:.2f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute() if sys.argv[1:] else None, int(sys.argv[2]) if sys.argv[2:] else 200)
