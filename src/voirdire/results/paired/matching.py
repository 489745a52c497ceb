"""Which answer of B takes the place of which answer of A."""

import polars as pl

from voirdire.samples.topics import ASKED, plain_questions
from voirdire.store.duck import Db, frame

_ANSWERS = f"""
    SELECT sample_id AS id, model, task, repetition, _row AS row, _content AS content, {ASKED} AS question
    FROM samples WHERE $1 IS NULL OR model = $1 ORDER BY _row"""
_LIKENESSES = (
    ("question", "repetition", "id"),
    ("question", "repetition", "content"),
    ("question", "repetition"),
    ("question",),
    ("id",),
    ("repetition",),
    (),
)
"""What partners within a task share, from the surest sign down. Alike answers pair in their files' order."""


def answers_of(db: Db, model: str | None = None) -> pl.DataFrame:
    """What `match` needs to know of the samples: of one model's, or of all."""
    history = "_history" if "_history" in db.sql("FROM samples").columns else "0"
    return frame(db, _ANSWERS.format(history=history), [model])


def match(a: pl.DataFrame, b: pl.DataFrame) -> pl.DataFrame:
    """The columns model, task, id_a, id_b and shared, in A's order.

    Partners have the same model and task. An answer without a partner has one id, and is `shared`
    if it is a further try at a question that both sides have.
    """
    a, b = _with_clarity(a), _with_clarity(_under_tasks_of(a, b))
    pairs, rest_a, rest_b = [], a, b
    for stage, likeness in enumerate(_LIKENESSES):
        keys = ["model", "task", *likeness]
        left, right = (
            rest.filter(f"clear_{stage}").select(
                *dict.fromkeys([*keys, "id", "row"]), nth=pl.col("row").rank("ordinal").over(keys)
            )
            for rest in (rest_a, rest_b)
        )
        met = left.join(right, on=[*keys, "nth"], nulls_equal=True, coalesce=False)
        pairs.append(met.select("model", "task", "row", id_a="id", id_b="id_right", shared=True))
        rest_a = rest_a.filter(~pl.col("id").is_in(met["id"].implode()))
        rest_b = rest_b.filter(~pl.col("id").is_in(met["id_right"].implode()))
    pairs += [_alone(a, rest_a).rename({"id": "id_a"}), _alone(b, rest_b).rename({"id": "id_b"}).drop("row")]
    return pl.concat(pairs, how="diagonal").sort("row", nulls_last=True, maintain_order=True).drop("row")


def _with_clarity(answers: pl.DataFrame) -> pl.DataFrame:
    """A question may be reworded where a likeness leaves only one. Of several, none stands for another."""
    return answers.with_columns(
        (
            pl.lit(True) if {"question", "id"} & {*likeness} else _one("question", "model", "task", *likeness)
        ).alias(f"clear_{stage}")
        for stage, likeness in enumerate(_LIKENESSES)
    )


def _one(column: str, *within: str) -> pl.Expr:
    return pl.n_unique(column).over(within) == 1


def _alone(answers: pl.DataFrame, rest: pl.DataFrame) -> pl.DataFrame:
    alone = pl.col("id").is_in(rest["id"].implode())
    shared = (~alone).any().over("model", "task", "question")
    return answers.select("model", "task", "row", "id", shared=shared).filter(alone)


def _under_tasks_of(a: pl.DataFrame, b: pl.DataFrame) -> pl.DataFrame:
    """B, in which each plain question has the task that it has in A."""
    keys = ["model", "question"]
    both = pl.concat([own.select(*keys, "task", side=n) for n, own in enumerate((a, b))])
    in_a = a.join(plain_questions(both, "side", ["model"]), on=keys, how="semi").unique(keys)
    known = b.join(in_a.select(*keys, in_a="task"), on=keys, how="left", maintain_order="left")
    return known.with_columns(task=pl.coalesce("in_a", "task")).drop("in_a")
