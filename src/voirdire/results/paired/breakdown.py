"""The paired difference between two models' answers: as a whole, by criterion and by slice."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from voirdire.results.paired.pairing import SAME, Pairing, Side, by_task
from voirdire.row import Row
from voirdire.stats.differences import paired_difference
from voirdire.store.duck import frame, select
from voirdire.store.results import CRITERION_TAG, slice_value

# The tasks' own criteria go by their group, since each may have an id of its own.
_CRITERIA = """
    SELECT sample_id AS id, if(c.task IS NULL, c.criterion, c."group") AS value, avg(v.score) AS score
    FROM verdicts v JOIN criteria c USING (rule) SEMI JOIN (FROM samples WHERE model = ?) USING (sample_id)
    GROUP BY ALL"""
_SLICED = "SELECT DISTINCT dimension FROM slices WHERE dimension NOT IN ('task', 'repetition', ?)"
EMPTY = "(empty)"
PAIR = ("task", "id_a", "id_b", "shared")


def differences(answers: pl.DataFrame, within: Sequence[str] = (), models: int = 2) -> Iterator[Row]:
    """A row for each value of `within`. The intervals hold for all pairs of so many `models` at once."""
    tasks = by_task(answers, within)
    groups = tasks.partition_by(within, as_dict=True) if within else {(): tasks}
    for key, own in groups.items() if tasks.height else ():
        gaps = own["difference"].to_numpy()
        mean, half = paired_difference(gaps, models)
        known = not math.isnan(half)
        yield dict(zip(within, key, strict=True)) | {
            "score_a": own["score_a"].mean(),
            "score_b": own["score_b"].mean(),
            "difference": mean,
            "ci_low": max(-1.0, mean - half) if known else None,
            "ci_high": min(1.0, mean + half) if known else None,
            "tie": not abs(mean) > half,
            "tasks": len(gaps),
            "better": int((gaps > SAME).sum()),
            "worse": int((gaps < -SAME).sum()),
        }


def on_criteria(pairing: Pairing) -> pl.DataFrame:
    """A row for each pair of answers and criterion, with the criterion as `value`, score_a and score_b."""
    a, b = (frame(side.db, _CRITERIA, [side.model]) for side in (pairing.a, pairing.b))
    pairs = pairing.answers.select(PAIR).with_row_index("place")
    left, right = (
        pairs.join(own.rename({"id": f"id_{name}", "score": f"score_{name}"}), on=f"id_{name}")
        for name, own in (("a", a), ("b", b))
    )
    keys = ["place", *PAIR, "value"]
    return left.join(right, on=keys, how="full", coalesce=True, nulls_equal=True).sort("place", "value")


def dimensions(pairing: Pairing) -> list[str]:
    """The columns that both sides have, and that one is sliced by."""
    sides = pairing.a, pairing.b
    sliced = {row["dimension"] for side in sides for row in select(side.db, _SLICED, [CRITERION_TAG])}
    return sorted(sliced.intersection(*(side.db.sql("FROM samples").columns for side in sides)))


def on_slices(pairing: Pairing, column: str) -> pl.DataFrame:
    """The answers under each `value` of the column. Partners that differ in it are under neither."""
    a, b = (_values(side, column, name) for side, name in ((pairing.a, "a"), (pairing.b, "b")))
    answers = pairing.answers.select(*PAIR, "score_a", "score_b")
    of_a = answers.join(a, on="id_a", maintain_order="left")
    return pl.concat(
        [
            of_a.join(b, on=["id_b", "value"], how="semi"),
            of_a.filter(pl.col("id_b").is_null()),
            answers.filter(pl.col("id_a").is_null()).join(b, on="id_b"),
        ]
    )


def _values(side: Side, column: str, name: str) -> pl.DataFrame:
    query = f"SELECT sample_id AS id_{name}, {slice_value(column)} AS value FROM samples s WHERE model = ?"
    return frame(side.db, query, [side.model]).with_columns(pl.col("value").fill_null(EMPTY))
