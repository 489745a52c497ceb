"""The Python API. It blocks, also inside a notebook's event loop, and returns polars frames."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from voirdire.errors import VoirdireError
from voirdire.settings.project import CONFIG_NAME, Project, load_project, project_from
from voirdire.single.verdict import Verdict
from voirdire.store.results import Results

if TYPE_CHECKING:
    from voirdire.single.request import Judges, RubricGiven

__all__ = ["Results", "Verdict", "agreement", "judge", "judge_async", "load", "run", "try_samples", "tune"]
Config = str | Path | Mapping[str, Any]


def _project(config: Config) -> Project:
    if isinstance(config, Mapping):
        return project_from(dict(config), None)
    return load_project(config)


def run(config: Config = CONFIG_NAME, only: Sequence[str] | str = (), rejudge: bool = False) -> Results:
    """Runs the `score` flow. `config` is a file, its folder, or the same keys as a dict.

    Raises InputError for bad input, and VoirdireError if nothing could be rated. A run that falls
    short in coverage or at a gate warns, and its results have the `exit_code` 3. With `rejudge`, it
    pays again for what an upgrade's new prompts have outdated.
    """
    from voirdire.flows.start import score_under_prefect
    from voirdire.pipeline.run import Run

    project = _project(config)
    with Run(project, [only] if isinstance(only, str) else only, rejudge=rejudge) as opened:
        summary = score_under_prefect(opened)
    if not summary.published:
        raise VoirdireError(" ".join(summary.problems))
    for problem in summary.problems:
        warnings.warn(problem, stacklevel=2)
    return Results(project.out.results)


def load(config: Config = CONFIG_NAME) -> Results:
    """The project's latest results."""
    return Results(_project(config).out.results)


def try_samples(
    config: Config = CONFIG_NAME, n: int = 3, ids: Sequence[str] = (), only: Sequence[str] = ()
) -> pl.DataFrame:
    """The judgments of the first `n` samples, or of those with these ids. Nothing is published."""
    from voirdire.diagnostics.trial import try_out

    return try_out(_project(config), n, ids, only).judgments


def judge(
    answer: Any = None,
    ask: str | None = None,
    *,
    rubric: "RubricGiven | None" = None,
    judges: "Judges | None" = None,
    config: Config | None = None,
    **columns: Any,
) -> Verdict:
    """Rates one answer on a yes-or-no question, on a rubric, or on the config's rubric.

    `columns` are the rest of the sample: question, context, reference, messages or any other.
    `judges` take the place of the config's. Replies are journaled, so a repeated call asks nobody.
    """
    from voirdire.single.rate import rate
    from voirdire.single.request import request_of

    return rate(partial(request_of, answer, columns, ask, rubric, judges, config))


async def judge_async(
    answer: Any = None,
    ask: str | None = None,
    *,
    rubric: "RubricGiven | None" = None,
    judges: "Judges | None" = None,
    config: Config | None = None,
    **columns: Any,
) -> Verdict:
    """The same as `judge`, without blocking the event loop."""
    from voirdire.single.rate import rate_async
    from voirdire.single.request import request_of

    return await rate_async(partial(request_of, answer, columns, ask, rubric, judges, config))


def tune(
    config: Config = CONFIG_NAME,
    variants: Sequence[str | Path] | str | Path = (),
    suggest: str | None = None,
    only: Sequence[str] = (),
    criteria: Sequence[str] = (),
) -> pl.DataFrame:
    """Tries the variants' files on the labelled answers, and gives the new rows of `tuning`.

    A judge that falls short warns. With `suggest`, a warning also names the files that were written.
    """
    from voirdire.diagnostics.tuning.study import tuning

    paths = [variants] if isinstance(variants, str | Path) else variants
    with tuning(_project(config), paths, suggest, only, criteria) as study:
        tuned = study.conduct()
    for text in (*tuned.problems, *(f"Suggested: {path}" for path in tuned.suggested)):
        warnings.warn(text, stacklevel=2)
    return pl.DataFrame(tuned.rows, infer_schema_length=None)


def agreement(
    *files: str | Path,
    key: Sequence[str] = (),
    levels: Sequence[str] = (),
    encoding: str | None = None,
    raters: Sequence[str] = (),
    criteria: Sequence[str] = (),
    rater_column: str | None = None,
) -> pl.DataFrame:
    """The rows that `voirdire compare --json` prints."""
    from voirdire.ratings.compare import compare_files

    found = compare_files(
        [Path(file) for file in files],
        key,
        raters=raters,
        levels=levels,
        encoding=encoding,
        criteria=criteria,
        rater_column=rater_column,
    )
    return pl.DataFrame(found.agreement, infer_schema_length=None)
