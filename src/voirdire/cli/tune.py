"""`tune`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from voirdire.cli.options import DEFAULT_CONFIG, Config, DryRun, Json, Only
from voirdire.errors import Exit


def tune(
    variants: Annotated[
        list[Path] | None, typer.Argument(help="Rubric files, or files with `judges`, `prompts` or `rubric`.")
    ] = None,
    config: Config = DEFAULT_CONFIG,
    suggest: Annotated[
        str | None, typer.Option(metavar="JUDGE", help="Write variants from the dev errors, with this judge.")
    ] = None,
    only: Only = None,
    criterion: Annotated[list[str] | None, typer.Option(help="Just this criterion. May be repeated.")] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Try other rubrics, judges or prompts on the labelled answers, and tell whether they are better."""
    from voirdire.cli.display import complain, say, show_json, show_tables, warn
    from voirdire.cli.run import show_estimate
    from voirdire.diagnostics.tuning.study import tuning
    from voirdire.diagnostics.tuning.tables import cases_table, figures_table
    from voirdire.settings.project import load_project

    project = load_project(config)
    with tuning(project, variants or (), suggest, only or (), criterion or ()) as study:
        if dry_run:
            estimates = study.estimate()
            show_json(list(map(vars, estimates))) if as_json else show_estimate(project, estimates)
            if suggest:
                warn(f"--suggest adds up to two calls of {suggest} for each criterion.")
            return
        tuned = study.conduct()
    if as_json:
        show_json(tuned.rows)
    else:
        show_tables([cases_table(tuned.cases), figures_table(tuned.rows)])
    if tuned.suggested:
        command = [
            "voirdire",
            "tune",
            *(os.path.relpath(path) for path in tuned.suggested),
            *(["-c", config] if config != DEFAULT_CONFIG else []),
        ]
        (warn if as_json else say)(
            f"\nRead the suggested variants, then try them: {shlex.join(map(str, command))}"
        )
    for problem in tuned.problems:
        complain(problem)
    if tuned.problems:
        raise typer.Exit(Exit.SHORTFALL)
