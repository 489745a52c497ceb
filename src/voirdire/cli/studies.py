"""`audit` and `probe`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from voirdire.cli.options import DEFAULT_CONFIG, Config
from voirdire.errors import Exit

if TYPE_CHECKING:
    from voirdire.results.text_tables import TextTable


def audit(
    config: Config = DEFAULT_CONFIG,
    judge: Annotated[str | None, typer.Option(help="The auditor: best a judge with `panel: false`.")] = None,
    n: Annotated[int, typer.Option("-n", min=1, help="How many answers.")] = 200,
) -> None:
    """Have another judge rate a sample blind, and list the conflicts."""
    from voirdire.diagnostics import audit as study
    from voirdire.settings.project import load_project

    _show(lambda: study.audit(load_project(config), judge, n))


def probe(
    config: Config = DEFAULT_CONFIG,
    n: Annotated[int, typer.Option("-n", min=1, help="How many answers that passed.")] = 20,
    judge: Annotated[
        list[str] | None, typer.Option("--judge", "--only", help="Just this judge. May be repeated.")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="How often each original is asked.")] = 3,
) -> None:
    """Test the judges on planted faults, harmless changes and repeats."""
    from voirdire.diagnostics import probe as study
    from voirdire.settings.project import load_project

    _show(lambda: study.probe(load_project(config), n, judge or (), repeats))


def _show(study: Callable[[], list["TextTable"]]) -> None:
    from voirdire.cli.display import complain, show_tables
    from voirdire.diagnostics.published import outcome_of

    text_tables, problem = outcome_of(study)
    show_tables(text_tables)
    if problem:
        complain(problem)
        raise typer.Exit(Exit.SHORTFALL)
