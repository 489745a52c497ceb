"""`try` and `doctor`."""

from typing import Annotated

import typer

from voirdire.cli.options import DEFAULT_CONFIG, Config, Only
from voirdire.errors import Exit


def try_(
    config: Config = DEFAULT_CONFIG,
    n: Annotated[int, typer.Option("-n", min=1, help="How many samples, from the top.")] = 3,
    sample: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="This sample. May be repeated.")
    ] = None,
    criterion: Annotated[list[str] | None, typer.Option(metavar="ID", help="Just this criterion.")] = None,
    only: Only = None,
    prompts: Annotated[bool, typer.Option(help="Print the prompts too.")] = True,
) -> None:
    """Judge a few samples, and print prompts and verdicts. For writing rubrics."""
    from voirdire.cli.display import say
    from voirdire.diagnostics.trial import try_out
    from voirdire.settings.project import load_project

    trial = try_out(load_project(config), n, sample or (), only or (), criterion or ())
    say(trial.read_as)
    by_cell = trial.judgments.rows_by_key(["sample_id", "rule"], named=True)
    for found, rule in sorted(trial.cells, key=lambda cell: cell[0]["sample_id"]):
        cell = found["sample_id"], rule.id
        say(f"\n── {cell[0]} · {rule.criterion}", "bold")
        for text, judges in trial.prompts.get(cell, {}).items() if prompts else ():
            say(f"Prompt for {', '.join(judges)}:\n{text}\n", "dim")
        for row in by_cell[cell]:
            chance = "" if row["probability"] is None else f" (passes with p = {row['probability']:.2f})"
            say(
                f"{row['judge']}: {row['value'] or row['status']}{chance}",
                "bold green" if row["score"] else "bold yellow",
            )
            for name in ("reason", "reasoning", "quote", "raw"):
                if row[name]:
                    say(f"  {name}: {row[name]}")
    if not trial.judgments["score"].count():
        raise typer.Exit(Exit.FAILED)


def doctor(
    config: Config = DEFAULT_CONFIG,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Accept these weights, or this judge's model, as they are now."),
    ] = None,
) -> None:
    """Check each judge, the weights and the sandbox."""
    from voirdire.cli.display import say
    from voirdire.diagnostics.doctor import examine
    from voirdire.settings.project import load_project

    marks = {True: ("ok  ", "green"), False: ("FAIL", "bold red"), None: ("note", "yellow")}
    failed = False
    for finding in examine(load_project(config), accept or ()):
        mark, style = marks[finding.ok]
        say(f"{mark} {finding.subject}, {finding.what}: {finding.detail}", style)
        failed = failed or finding.ok is False
    raise typer.Exit(Exit.FAILED if failed else Exit.DONE)
