"""The tasks and answers that a model lacks, going by what the other models have.

A row that was left out of the file must count like one that failed, or dropping bad answers would pay.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

LEAST_SHARED = 0.1
"""Of the smaller model's tasks. Two models that share fewer were given different tasks."""


@dataclass(frozen=True)
class Completeness:
    tasks: pl.DataFrame
    """For each model and task that it has: `present`, the share of the expected answers that are there."""
    models: pl.DataFrame
    """For each model: `own_tasks`, `missing_tasks`, and the `missing_answers` to its own tasks."""


def completeness(counts: pl.DataFrame) -> Completeness:
    """`counts` has the columns model, task, answers, questions and numbered.

    `questions` is the share of the task's questions that the model has. It is null where each model
    has questions of its own, so that their numbers say nothing. `numbered` is how many of the
    other models' repetition numbers it uses: one whose answers are numbered up to 5 was run 5 times.
    """
    questions = pl.col("questions")
    of_numbered = pl.col("answers") / pl.min_horizontal("numbered", pl.max("answers").over("task"))
    least = pl.min_horizontal(repetitions(), questions, of_numbered)
    present = pl.when(questions.is_null()).then(1.0).otherwise(least)
    tasks = counts.with_columns(present=present)
    models = tasks.group_by("model").agg(
        own_tasks=pl.len().cast(pl.Int64),
        missing_answers=(pl.col("answers") / pl.col("present") - pl.col("answers")).sum().round().cast(int),
    )
    return Completeness(
        tasks.select("model", "task", "present"),
        models.join(_expected_tasks(counts), on="model")
        .with_columns(missing_tasks=pl.col("expected") - pl.col("own_tasks"))
        .drop("expected"),
    )


def repetitions() -> pl.Expr:
    """The share of its repetitions that a model has on a task, from the columns model, task and answers.

    A model may be run less often than the others throughout. It lacks answers where it has fewer than
    both its own fullest task and its usual part of the others' answers.
    """
    answers = pl.col("answers")
    most = answers.max().over("task")
    part = (answers / most).max().over("model")
    return answers / pl.min_horizontal((part * most + 1e-9).floor(), answers.max().over("model"))


def _expected_tasks(counts: pl.DataFrame) -> pl.DataFrame:
    """For each model, the number of tasks of its group: the models that shared tasks link it to."""
    own = (
        counts.with_columns(pl.col("task").rank("dense") - 1)
        .group_by("model")
        .agg("task")
        .sort(pl.col("task").list.len(), "model", descending=[True, False])
    )
    tasks = [numbers.to_numpy() for numbers in own["task"]]
    # A task belongs to the largest model that has it, and a model joins the groups that hold enough of its.
    holder, group = np.full(counts["task"].n_unique(), -1), np.arange(own.height)
    for model, numbers in enumerate(tasks):
        held = holder[numbers]
        groups, shared = np.unique(group[held[held >= 0]], return_counts=True)
        joined = groups[shared >= LEAST_SHARED * len(numbers)]
        for other in joined[1:]:
            group[group == other] = joined[0]
        group[model] = joined[0] if len(joined) else model
        holder[numbers[held < 0]] = model
    grouped = own.with_columns(group=group)
    sizes = grouped.explode("task").group_by("group").agg(expected=pl.n_unique("task").cast(pl.Int64))
    return grouped.join(sizes, on="group").select("model", "expected")
