"""Reading published results."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import duckdb

from voirdire.errors import InputError, VoirdireError, nearest
from voirdire.store.duck import FORMAT, Db, first_cell, frame, identifier, in_memory, literal, script, select
from voirdire.store.output import Output
from voirdire.store.tuning import copy_tuning
from voirdire.store.upgrade import upgrade

if TYPE_CHECKING:
    import polars as pl

GIVEN_SAMPLES = "(FROM samples ANTI JOIN (FROM pairs WHERE against IS NOT NULL) USING (sample_id))"
"""In SQL: the samples that came as rows, and not the battles that `against` made of them."""
TAG_COLUMNS = ("example_tags", "tags")
CRITERION_TAG = "criterion_tag"
"""The dimension of `slices` whose values are the tags of criteria."""


def attach(db: Db, path: Path, name: str) -> int:
    """Its format. It is read-only, and one that an analyst holds open for writing is read through a copy."""
    if not path.exists():
        raise InputError(f"There are no results at {path} yet. Make them with `voirdire run`.")
    file = path.resolve()
    try:
        db.execute(f"ATTACH {literal(file)} AS {name} (READ_ONLY)")
    except (duckdb.IOException, duckdb.BinderException):
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copyfile(file, Path(scratch, file.name))
            try:
                db.execute(f"ATTACH {literal(copy)} AS {name} (READ_ONLY)")
            except duckdb.Error as error:
                raise VoirdireError(f"{path} cannot be opened: {error}") from None
    stated = int(first_cell(db, f"SELECT format FROM {name}.meta"))
    if stated > FORMAT:
        raise VoirdireError(f"{path} was written by a later voirdire. Upgrade to open it.")
    return stated


class Results:
    """One snapshot. A later run does not change what this object sees."""

    def __init__(self, path: str | Path, or_tuning: bool = False) -> None:
        """With `or_tuning`, a project that was tuned but never run has empty tables beside `tuning`."""
        given = Path(path)
        self.path = given / "results.duckdb" if given.is_dir() or not given.suffix else given
        self.file = self.path.resolve()
        self._db = in_memory()
        tuning = Output(self.path.parent).tuning
        self._tuned = tuning.exists()
        if self._tuned:  # a tune publishes nothing, so its rows may be newer than the snapshot's
            copy_tuning(tuning, self._db, "CREATE TABLE latest_tuning AS")
        if self._tuned and or_tuning and not self.path.exists():
            self._db.execute(f"ATTACH ':memory:' AS results; USE results; {script('tables')}")
        elif attach(self._db, self.path, "results") < FORMAT:
            self._db.execute("DETACH results")
            attach(self._db, self.file, "stored")
            upgrade(self._db, "stored", "results")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def cursor(self) -> Db:
        """A connection for one thread."""
        latest = "CREATE TEMP VIEW tuning AS FROM memory.latest_tuning; " if self._tuned else ""
        return self._db.cursor().execute(f"{latest}USE results")

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[dict[str, Any]]:
        with self.cursor() as db:
            return select(db, query, parameters)

    def value(self, query: str, parameters: Sequence[Any] = ()) -> Any:
        """The first cell, or None if there is no row."""
        with self.cursor() as db:
            return first_cell(db, query, parameters)

    @contextmanager
    def _asking(self) -> Iterator[Db]:
        try:
            with self.cursor() as db:
                yield db
        except duckdb.Error as error:
            raise InputError(str(error)) from None

    def sql(self, query: str, parameters: Sequence[Any] = ()) -> "pl.DataFrame":
        with self._asking() as db:
            return frame(db, query, parameters)

    def cells(self, query: str) -> tuple[list[str], list[tuple[Any, ...]]]:
        """The column names and rows of a user's query, without loading polars."""
        with self._asking() as db:
            answer = db.execute(query)
            return [column[0] for column in answer.description], answer.fetchall()

    def table(self, name: str) -> "pl.DataFrame":
        names = [row["name"] for row in self.rows("SHOW TABLES")]
        if name not in names:
            raise InputError(f"There is no table {name!r}. {nearest(name, names)}")
        return self.sql(f"FROM {identifier(name)}")

    def slice(self, column: str) -> "pl.DataFrame":
        """Each model's score within each value of a column of the samples, or on each criterion's tag."""
        if column == CRITERION_TAG:
            return self.sql("FROM slices WHERE dimension = ?", [column])
        return self.sql(slice_query(column))

    @property
    def exit_code(self) -> int:
        """That of the run which wrote these results: 0, or 3 if it fell short."""
        return int(self.value("SELECT exit_code FROM runs JOIN meta USING (run_id)"))

    @property
    def samples(self) -> "pl.DataFrame":
        return self.table("samples")

    @property
    def judgments(self) -> "pl.DataFrame":
        return self.table("judgments")

    @property
    def verdicts(self) -> "pl.DataFrame":
        return self.table("verdicts")

    @property
    def leaderboard(self) -> "pl.DataFrame":
        return self.table("leaderboard")

    @property
    def conclusions(self) -> "pl.DataFrame":
        return self.table("conclusions")

    @property
    def agreement(self) -> "pl.DataFrame":
        return self.table("agreement")

    @property
    def validation(self) -> "pl.DataFrame":
        return self.table("validation")

    def export(self, wide: bool = False) -> "pl.DataFrame":
        """A row for each judgment, or each input row with columns for each judge."""
        from voirdire.store.export import long_form, wide_form

        return wide_form(self) if wide else long_form(self)


def slice_value(column: str) -> str:
    """SQL for the slice of a sample `s`. An answer counts under each item of a list of tags."""
    value = f"s.{identifier(column)}::VARCHAR"
    if column in TAG_COLUMNS:
        return f"unnest(list_distinct(coalesce(TRY_CAST({value} AS VARCHAR[]), [{value}])))"
    return value


def slice_query(column: str) -> str:
    answers = (
        f"SELECT {slice_value(column)} AS value, a.* FROM answer_scores a JOIN samples s USING (sample_id)"
    )
    return script("slice").format(name=literal(column), answers=answers)
