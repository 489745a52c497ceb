"""`gold draw`: choosing the answers to label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from voirdire.errors import InputError, nearest
from voirdire.gold.store import open_gold
from voirdire.samples.sample import FIRST_ANSWER
from voirdire.settings.project import Project
from voirdire.stats import sampling
from voirdire.stats.intervals import Flags, Floats, Ints
from voirdire.store.results import Results

POOL = f"""
    SELECT sample_id, any_value(s.model) AS model, any_value([s.model, p.model_a, p.model_b]) AS names,
           bool_or(p.task IS NOT NULL) AS is_battle, bool_or(disputed) AS disputed, count(*) AS criteria,
           coalesce(avg(v.score), -1) AS score, list_sort(list(DISTINCT "group")) AS groups,
           coalesce(bool_or(v.reason = 'waits for a human'), false) AS waits
    FROM verdicts v JOIN criteria c USING (rule) JOIN samples s USING (sample_id)
    LEFT JOIN pairs p USING (sample_id)
    WHERE c.type <> 'check' AND s.error IS NULL AND {FIRST_ANSWER} IS NOT NULL
    GROUP BY sample_id ORDER BY sample_id"""


@dataclass(frozen=True)
class Drawn:
    """The counts that one draw reports."""

    answers: int
    disputed: int
    labels: int
    total: int
    models: int
    """How many it drew from."""


def pick(
    pool: pl.DataFrame, open_: Flags, n: int, disputed: float | None, by_model: bool, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """Every answer's probability, and the rows picked. `by_model` gives each model an equal part."""
    hard, models = pool["disputed"].to_numpy(), pool["model"].rank("dense").to_numpy().astype(int)
    odds = sampling.odds(hard, open_, disputed)
    if by_model:
        odds = odds / np.maximum(np.bincount(models, odds * open_), 1e-12)[models]
    chances = sampling.chances(odds, open_, n)
    groups, score = pool["groups"].list.join(",").rank("dense").to_numpy(), pool["score"].to_numpy()
    strata = [models, groups, score] if disputed is None else [hard, models, groups, score]
    return chances, sampling.systematic(chances * open_, strata, rng)


def _names(given: str, known: set[str]) -> list[str]:
    return [given] if given in known else [name.strip() for name in given.split(",")]


def draw_gold(
    project: Project,
    n: int = 100,
    disputed: float | None = None,
    models: Sequence[str] = (),
    seed: int | None = None,
    queue: bool = False,
    group: str | None = None,
) -> Drawn:
    """Adds `n` answers to those drawn before. `queue` takes them from those that a cascade left to humans.

    Each of `models` is a name, or several with commas between them.
    """
    with Results(project.out.results) as results:
        pool = results.sql(POOL)
    known = set(pool["names"].explode().drop_nulls())
    models = [name for given in models for name in _names(given, known)]
    for model in set(models) - known:
        raise InputError(f"There is no model {model!r}. {nearest(model, known)}")
    is_named = pl.col("names").list.eval(pl.element().is_in(models or known)).list.any()
    pool = pool.filter(is_named, pl.col("waits") | (not queue))
    if group is not None:
        if group not in (groups := set(pool["groups"].explode())):
            raise InputError(f"No answer to draw from has the group {group!r}. {nearest(group, groups)}")
        pool = pool.filter(pl.col("groups").list.contains(group))
    seed = project.seed if seed is None else seed
    with open_gold(project.out.gold) as store:
        before = [item.sample_id for item in store.items()]
        open_ = ~pool["sample_id"].is_in(before).to_numpy()
        if not open_.any():
            raise InputError("There is no answer left to draw.")
        chances, rows = pick(
            pool, open_, n, disputed, bool(models), np.random.default_rng([seed, len(before)])
        )
        picked = pool[rows]
        store.add_draw(
            {
                "n": n,
                "disputed": disputed,
                "models": list(models),
                "seed": seed,
                "queue": queue,
                "group": group,
            },
            [(id_, p) for id_, p in zip(pool["sample_id"], chances.tolist(), strict=True) if p > 0],
            [
                (id_, "disputed" if hard else "agreed")
                for id_, hard in picked.select("sample_id", "disputed").rows()
            ],
        )
    return Drawn(
        picked.height,
        int(picked["disputed"].sum()),
        int(picked["criteria"].sum()),
        len(before) + picked.height,
        pool.filter(~pl.col("is_battle"))["model"].n_unique(),
    )
