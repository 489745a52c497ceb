"""The tasks of `tune`."""

from pathlib import Path

import polars as pl

from voirdire.diagnostics.tuning.study import Tuning
from voirdire.diagnostics.tuning.tables import figures_table
from voirdire.digest import digest
from voirdire.files.write import write_table
from voirdire.results.text_tables import TextTable
from voirdire.tasks.artifacts import show
from voirdire.tasks.policy import step


@step("ask {variant}")
def ask_variant(study: Tuning, variant: str, folder: Path) -> Path:
    """The file of its judges' judgments on the labelled answers."""
    write_table(study.ask(variant), path := folder / f"{digest(variant)}.parquet")
    return path


@step("compare", retry=False)  # a second try would store the rows again
def compare_variants(study: Tuning, files: dict[str, Path]) -> list[str]:
    """Stores and shows the figures. It returns why judges fell short."""
    tuned = study.compare({name: pl.read_parquet(path, glob=False) for name, path in files.items()})
    show(figures_table(tuned.rows))
    return tuned.problems


@step("suggest")
def suggest_variants(study: Tuning, current: Path) -> list[str]:
    """Writes variants, and shows their names. It returns what went wrong."""
    paths, problems = study.suggest(pl.read_parquet(current, glob=False))
    show(TextTable("suggested", "Suggested variants", ["file"], [[path] for path in paths]))
    return problems
