"""Where a question stands for its task.

A task that voirdire derived from a context changes with the retrieval. So two models, or two runs, may
answer one question under different tasks.
"""

from collections.abc import Sequence

import polars as pl

DERIVED_TASK = "task-[0-9a-f]{12}"
"""The pattern of a task that voirdire named."""
ASKED = "if({history} > 0, NULL, md5(trim(question)))"
"""In SQL: what a sample asks. A conversation takes its own course, so its last question tells nothing."""


def plain_questions(answers: pl.DataFrame, side: str, within: Sequence[str] = ()) -> pl.DataFrame:
    """Each question that every `side` has under just one task, a derived one. `tasks` counts those."""
    keys, derived = [*within, "question"], pl.col("task").str.contains(f"^{DERIVED_TASK}$")
    return (
        answers.drop_nulls("question")
        .group_by(*keys, side)
        .agg(pl.first("task"), plain=derived.all() & (pl.n_unique("task") == 1))
        .group_by(keys)
        .agg(pl.col("plain").all(), tasks=pl.n_unique("task"))
        .filter("plain")
        .drop("plain")
    )
