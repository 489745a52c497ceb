"""`compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from voirdire.cli.options import DEFAULT_CONFIG, Config, Encoding, Folder, Json
from voirdire.errors import InputError, VoirdireError

if TYPE_CHECKING:
    from voirdire.rubric.scale import Scale

_PAIRS_IN_FULL = 6


def _split(given: list[str] | None) -> list[str]:
    return [part.strip() for text in given or () for part in text.split(",")]


def compare(
    files: Annotated[
        list[Path], typer.Argument(help="A long or wide ratings file, or a file for each judge.")
    ],
    key: Annotated[list[str] | None, typer.Option(help="The columns that identify a sample: A,B.")] = None,
    reference: Annotated[str | None, typer.Option(help="The rater to validate the others against.")] = None,
    raters: Annotated[list[str] | None, typer.Option(help="Only these raters or columns.")] = None,
    criteria: Annotated[list[str] | None, typer.Option(help="Only these criteria or columns.")] = None,
    rater_column: Annotated[str | None, typer.Option(help="The column that names each row's rater.")] = None,
    levels: Annotated[list[str] | None, typer.Option(help="The scale, best first: A,B,C.")] = None,
    passing: Annotated[list[str] | None, typer.Option("--pass", help="The values that are no fault.")] = None,
    as_json: Json = False,
    encoding: Encoding = None,
    config: Config = DEFAULT_CONFIG,
    folder: Folder = None,
) -> None:
    """Agreement among the raters of ratings files. It needs no config and no model."""
    from voirdire.cli.display import say, show_json, show_table, show_tables
    from voirdire.files.encoding import known_encoding
    from voirdire.files.rows import find_files
    from voirdire.ratings.compare import compare_files
    from voirdire.results.text_tables import agreement_table, validation_table
    from voirdire.wording import interval

    scales, stated = _from_the_project(config, folder)
    try:
        encoding = known_encoding(encoding) if encoding else stated
    except ValueError as problem:
        raise InputError(f"--encoding: {problem}.") from None
    found = compare_files(
        find_files(files),
        _split(key),
        reference,
        _split(raters),
        _split(levels),
        _split(passing),
        scales,
        encoding,
        _split(criteria),
        rater_column,
    )
    if as_json:
        show_json(found.agreement)
        return
    show_tables([agreement_table(found.agreement)])
    if len(found.agreement) <= _PAIRS_IN_FULL:
        for row in found.agreement:
            _show_pair(row)
    else:
        say("\nFor the confusion matrices and the other statistics, use --json or pick raters with --raters.")
    ranks = [
        [r["rater_a"], r["rater_b"], interval(r, "spearman"), interval(r, "kendall")]
        for r in found.rank_agreement
    ]
    show_table("Rankings of the models", ["rater", "rater", "Spearman", "Kendall"], ranks)
    show_tables([validation_table(found.validation)])
    for criterion, values in found.passing.items() if reference else ():
        if values:
            say(f"On {criterion}, a fault is anything but {', '.join(values)}. Change that with --pass.")
        else:
            say(f"On {criterion}, it is not known which values are good. Name them with --pass.")


def _from_the_project(config: Path, folder: Path | None) -> tuple[dict[str, "Scale"], str | None]:
    """The scales of its results and its encoding, as far as there are any."""
    from voirdire.cli.display import warn
    from voirdire.ratings.levels import judged_scales

    results, encoding = folder or Path("results"), None
    try:
        if config != DEFAULT_CONFIG or config.exists():
            from voirdire.settings.project import load_project

            project = load_project(config)
            results, encoding = folder or project.output, project.encoding
        if folder or (results / "results.duckdb").exists():
            return judged_scales(results), encoding
    except VoirdireError as error:
        if folder or config != DEFAULT_CONFIG:
            raise
        warn(f"The project in this folder is left out: {error}")
    return {}, encoding


def _show_pair(row: dict[str, Any]) -> None:
    from voirdire.cli.display import say, show_table
    from voirdire.wording import interval

    title = f"{row['criterion']}: {row['rater_a']} (rows) and {row['rater_b']} (columns)"
    matrix = [[level, *counts] for level, counts in zip(row["levels"], row["confusion"] or (), strict=False)]
    show_table(title, ["", *row["levels"]], matrix)
    names = ("agreement", "alpha", "kappa_linear", "kappa_quadratic", "distance")
    say(
        row["reason"] or "; ".join(f"{name} {interval(row, name)}" for name in names if row[name] is not None)
    )
    if row["n"] and row["distance"] is None:
        say("The levels have no known order. If they are a scale, give it with --levels, best first.")
    for pattern in row["patterns"]:
        say(
            f"{pattern['a']} against {pattern['b']}: {pattern['n']:,} times, as in "
            f"{', '.join(pattern['examples'])}"
        )
