"""`sql` and `export`."""

import io
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from voirdire.cli.options import DEFAULT_CONFIG, Config, Folder, Json, output_of
from voirdire.errors import InputError

if TYPE_CHECKING:
    import polars as pl


class Format(StrEnum):
    CSV = "csv"
    TSV = "tsv"
    JSONL = "jsonl"
    JSON = "json"
    PARQUET = "parquet"


Kind = Annotated[Format | None, typer.Option("--format", "-f", help="The format to write.")]


def sql(
    query: str,
    config: Config = DEFAULT_CONFIG,
    kind: Kind = None,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Query the results, read-only."""
    from voirdire.store.results import Results

    with Results(output_of(config, folder).results, or_tuning=True) as results:
        if kind or as_json:
            _print(results.sql(query), kind or "json")
            return
        from voirdire.cli.display import say, show_table

        headers, rows = results.cells(query)
    texts = [
        ["NULL" if cell is None else f"{cell:.6g}" if isinstance(cell, float) else cell for cell in row]
        for row in rows
    ]
    show_table("", headers, texts)
    if not rows:
        say("No rows.")


def export(
    file: Annotated[Path | None, typer.Argument(help="Where to write. Its ending picks the format.")] = None,
    config: Config = DEFAULT_CONFIG,
    out: Annotated[Path | None, typer.Option("--output", "-o", help="The same as FILE.")] = None,
    wide: Annotated[
        bool,
        typer.Option(
            "--wide/--long", help="Each input row with columns for each judge, or a row for each judgment."
        ),
    ] = False,
    passing: Annotated[
        bool,
        typer.Option(
            "--passing", help="The samples that pass, as they came. The others go into files beside it."
        ),
    ] = False,
    table: Annotated[str | None, typer.Option(help="Write this table instead.")] = None,
    kind: Kind = None,
    folder: Folder = None,
) -> None:
    """Write the results as CSV, JSON Lines or Parquet."""
    from voirdire.cli.display import say
    from voirdire.files.write import write_table
    from voirdire.store.results import Results

    file = file or out
    if passing:
        _export_passing(file or Path(f"passing.{kind or 'jsonl'}"), config, kind, folder)
        return
    if file:
        _refuse_to_replace([file], config, folder)
    with Results(output_of(config, folder).results) as results:
        frame = results.table(table) if table else results.export(wide)
    if file:
        write_table(frame, file, kind)
        say(f"Wrote {frame.height:,} rows to {file}.")
    else:
        _print(frame, kind or "csv")


def _print(frame: "pl.DataFrame", kind: str) -> None:
    """A pipe gets the text unchanged. A terminal would obey the control codes in it."""
    from voirdire.files.write import write_to, writing_to

    if not sys.stdout.isatty():
        with writing_to("Standard output"):
            write_to(frame, sys.stdout.buffer, kind)
        return
    if kind == "parquet":
        raise InputError("A terminal cannot show Parquet. Write it to a file.")
    from voirdire.cli.display import plain

    write_to(frame, text := io.BytesIO(), kind)
    sys.stdout.write(plain(text.getvalue().decode()))


def _export_passing(file: Path, config: Path, kind: Format | None, folder: Path | None) -> None:
    from voirdire.cli.display import say
    from voirdire.results.passing import paths_for, refuse_foreign_side_files, sort_out, write_rows
    from voirdire.store.results import Results

    paths = paths_for(file)
    _refuse_to_replace(list(paths.values()), config, folder)
    refuse_foreign_side_files(paths, kind)
    with Results(output_of(config, folder).results) as results:
        found = sort_out(results)
    for fate, rows in found.rows.items():
        write_rows(rows, paths[fate], kind, found.example(fate))
        say(f"{len(rows):,} {fate}: {paths[fate]}")
    say(found.faults_left)


def _refuse_to_replace(files: list[Path], config: Path, folder: Path | None) -> None:
    from voirdire.results.inputs import refuse_to_replace
    from voirdire.settings.project import config_path, load_project

    project = load_project(config) if config_path(config).exists() else None
    for file in files:
        refuse_to_replace(file, output_of(config, folder), project)
