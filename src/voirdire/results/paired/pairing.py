"""The scores of matched answers, and the differences between them, task by task."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from voirdire.results.paired.matching import answers_of, match
from voirdire.store.duck import Db, frame

SAME = 1e-9
"""Scores that differ by less are equal."""
_SCORES = """
    SELECT sample_id AS id, score, worst_case AS worst, best_case AS best, coalesce(skipped, []) AS skipped
    FROM answer_scores LEFT JOIN (
        SELECT sample_id, list(DISTINCT rule) AS skipped FROM judgments
        SEMI JOIN (FROM criteria WHERE weight > 0 OR must_pass) USING (rule)
        WHERE reason LIKE 'not_applicable: the sample has no %' GROUP BY sample_id
    ) USING (sample_id) WHERE judge = 'panel' AND ($1 IS NULL OR model = $1)"""
# An answer that has no battle, as its own or the baseline's is lacking, is as good as unrated.
_WINS = """
    WITH rules AS (FROM criteria WHERE criterion = $2), fought AS (
        SELECT unnest([sample_a, sample_b]) AS sample_id, unnest([score, 1 - score]) AS score
        FROM battles JOIN pairs USING (sample_id) WHERE judge = 'panel' AND criterion = $2
    )
    SELECT sample_id AS id, avg(score) AS score, avg(coalesce(score, 0)) AS worst,
           avg(coalesce(score, 1)) AS best, []::VARCHAR[] AS skipped
    FROM samples s LEFT JOIN fought USING (sample_id) ANTI JOIN pairs USING (sample_id)
    WHERE ($1 IS NULL OR model = $1)
      AND EXISTS (FROM rules WHERE coalesce(rules.task = s.task, true) AND against <> s.model)
    GROUP BY sample_id"""


@dataclass(frozen=True)
class Side:
    """One model's answers in some results, or else those of all models."""

    db: Db
    model: str | None = None


class Pairing:
    """Two sides. Where they name no model, each model of A meets the one of that name in B."""

    def __init__(self, a: Side, b: Side) -> None:
        self.a, self.b = a, b

    @cached_property
    def _matched(self) -> pl.DataFrame:
        a, b = (answers_of(side.db, side.model) for side in (self.a, self.b))
        return match(a, b if self.a.model is None else b.with_columns(model=pl.lit(self.a.model)))

    @cached_property
    def answers(self) -> pl.DataFrame:
        """The rows of `match`, with each side's score, worst, best and skipped rules: score_a and so on."""
        return self._scored(_SCORES)

    def wins(self, criterion: str) -> pl.DataFrame:
        """Like `answers`, where the score is what an answer won against the criterion's baseline model."""
        return self._scored(_WINS, criterion)

    def _scored(self, query: str, *parameters: str) -> pl.DataFrame:
        pairs = self._matched
        for name, side in (("a", self.a), ("b", self.b)):
            scores = frame(side.db, query, [side.model, *parameters]).select(pl.all().name.suffix(f"_{name}"))
            pairs = pairs.join(scores, on=f"id_{name}", how="left", maintain_order="left")
        return pairs


def by_task(answers: pl.DataFrame, within: Sequence[str] = ()) -> pl.DataFrame:
    """For each task that has a score on both sides: score_a, score_b, and B less A as `difference`."""
    means = (
        answers.filter("shared")
        .group_by(*within, "task", maintain_order=True)
        .agg(pl.mean("score_a", "score_b"))
    )
    return means.with_columns(difference=pl.col("score_b") - pl.col("score_a")).drop_nulls("difference")


@dataclass(frozen=True)
class Gaps:
    """The tasks of one model that the two sides do not both have in full."""

    only_a: list[str]
    only_b: list[str]
    fewer_in_b: list[str]
    """B has the task, but lacks some of A's answers to it. `fewer_in_a` is the reverse."""
    fewer_in_a: list[str]
    unrated_a: list[str]
    """An answer is partly or wholly unrated, or skipped a criterion that its partner was judged on."""
    unrated_b: list[str]

    @classmethod
    def of(cls, answers: pl.DataFrame) -> "Gaps":
        no_a, no_b = pl.col("id_a").is_null(), pl.col("id_b").is_null()
        tasks = answers.group_by("task", maintain_order=True).agg(
            only_a=no_b.all(),
            only_b=no_a.all(),
            fewer_in_b=no_b.any() & ~no_b.all(),
            fewer_in_a=no_a.any() & ~no_a.all(),
            unrated_a=_is_open("a", "b").any(),
            unrated_b=_is_open("b", "a").any(),
        )
        return cls(**{name: tasks.filter(name)["task"].to_list() for name in tasks.columns[1:]})


def skips_more(side: str, other: str) -> pl.Expr:
    """Whether an answer skipped a criterion that its partner did not."""
    more = pl.col(f"skipped_{side}").list.set_difference(pl.col(f"skipped_{other}"))
    return (more.list.len() > 0).fill_null(False)


def _is_open(side: str, other: str) -> pl.Expr:
    return (pl.col(f"best_{side}") - pl.col(f"worst_{side}") > SAME) | skips_more(side, other)
