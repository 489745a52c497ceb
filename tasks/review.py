"""The tasks of `audit`, `probe` and `release`."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from voirdire.diagnostics.published import Study, outcome_of, rows_of
from voirdire.digest import digest
from voirdire.files.write import write_table
from voirdire.releases import freeze as freezing
from voirdire.results.text_tables import TextTable
from voirdire.settings.project import Project
from voirdire.store.ownership import SCRATCH_PREFIX
from voirdire.tasks.artifacts import show
from voirdire.tasks.policy import step


@contextmanager
def scratch_folder(project: Project) -> Iterator[Path]:
    """For the files that a study's tasks hand on."""
    with tempfile.TemporaryDirectory(dir=project.out.work, prefix=SCRATCH_PREFIX) as folder:
        yield Path(folder)


@step("ask {judge}")
def ask(study: Study, judge: str, folder: Path) -> Path:
    """The file of the judge's judgments."""
    write_table(rows_of(study.ask(judge)), path := folder / f"{digest(judge)}.parquet")
    return path


@step("compare")
def compare(study: Study, files: dict[str, Path]) -> str | None:
    """Shows what the study found. It returns why it fell short, if it did."""
    said = {judge: pl.read_parquet(path, glob=False) for judge, path in files.items()}
    text_tables, problem = outcome_of(lambda: study.compare(said))
    for text_table in text_tables:
        show(text_table)
    return problem


@step("freeze {name}", retry=False)  # a second try could find its own release, and refuse
def freeze(project: Project, name: str, notes: str | None) -> Path:
    """The release's folder."""
    folder = freezing.freeze(project, name, notes)
    show(TextTable("release", "Release", ["name", "folder"], [[name, folder]]))
    return folder
