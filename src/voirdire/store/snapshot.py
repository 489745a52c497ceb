"""Publishing: a complete DuckDB file, then one atomic swap of `results.duckdb`."""

import filecmp
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from voirdire.store.duck import Db, identifier, literal, script, workspace, writing
from voirdire.store.output import Output
from voirdire.store.ownership import SCRATCH_PREFIX, refuse_foreign_files

Rows = Sequence[Mapping[str, Any]]
_NAME = re.compile(r"(\d{8}-\d{6})-\w+\.duckdb")


def new_run_id() -> str:
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03}{secrets.token_hex(2)}"


def _stamp(snapshot: Path) -> float | None:
    """Published files get the time in their name as their mtime, so that an edit shows."""
    named = _NAME.fullmatch(snapshot.name)
    return named and datetime.strptime(named[1] + "Z", "%Y%m%d-%H%M%S%z").timestamp()


def _is_untouched(snapshot: Path) -> bool:
    """Some file systems keep only even seconds."""
    stamp = _stamp(snapshot)
    return bool(stamp and snapshot.stat().st_mtime in (stamp, stamp // 2 * 2) and not _log(snapshot).exists())


def _log(database: Path) -> Path:
    """Where DuckDB keeps what was written to a file that is still open, or was not closed cleanly."""
    return Path(f"{database}.wal")


def insert(db: Db, table: str, rows: Rows | pl.DataFrame) -> None:
    frame = rows if isinstance(rows, pl.DataFrame) else pl.DataFrame(rows, infer_schema_length=None)
    if frame.height:
        db.register("new_rows", frame.to_arrow())
        with writing():
            db.execute(f"INSERT INTO {identifier(table)} BY NAME FROM new_rows")
        db.unregister("new_rows")


class Draft:
    """The next snapshot, which nobody can see yet."""

    def __init__(self, out: Output, run_id: str, db: Db, file: Path) -> None:
        self.out, self.run_id, self.db, self._file = out, run_id, db, file
        self.scratch = file.parent

    def publish(self, keep: int) -> None:
        with writing():
            self.db.execute("CHECKPOINT results; USE memory; DETACH results")
        self.out.snapshots.mkdir(exist_ok=True)
        snapshot = self.out.snapshots / f"{self.run_id}.duckdb"
        os.utime(self._file, (stamp := _stamp(snapshot) or 0, stamp))
        self._file.replace(snapshot)
        next_results = self._file.with_name("next")
        try:
            next_results.symlink_to(snapshot.relative_to(self.out.folder))
        except OSError:  # the file system has no links
            shutil.copyfile(snapshot, next_results)
        self._keep_edits()
        next_results.replace(self.out.results)
        self._prune(snapshot, keep)

    def _keep_edits(self) -> None:
        """Where the results are a file and not a link, an analyst may have written to that file."""
        current, kept = self.out.results, self.out.snapshots / f"before-{self.run_id}-results.duckdb"
        if current.is_symlink() or not current.exists():
            return
        snapshots = sorted(self.out.snapshots.glob("*.duckdb"), reverse=True)
        if _log(current).exists() or not any(filecmp.cmp(current, snapshot) for snapshot in snapshots):
            shutil.copyfile(current, kept)
        if _log(current).exists():
            _log(current).replace(_log(kept))

    def _prune(self, newest: Path, keep: int) -> None:
        """A snapshot that an analyst has written to is theirs, and stays."""
        older = sorted(set(self.out.snapshots.glob("*.duckdb")) - {newest}, reverse=True)
        for snapshot in list(filter(_is_untouched, older))[keep - 1 :]:
            snapshot.unlink()


@contextmanager
def drafting(out: Output, run_id: str) -> Iterator[Draft]:
    refuse_foreign_files(out)
    with (
        tempfile.TemporaryDirectory(dir=out.work, prefix=SCRATCH_PREFIX) as scratch,
        workspace(Path(scratch)) as db,
    ):
        file = Path(scratch, "results.duckdb")
        db.execute(f"ATTACH {literal(file)} AS results (STORAGE_VERSION 'v1.0.0'); USE results")
        db.execute(f"BEGIN; {script('tables')}; COMMIT")
        yield Draft(out, run_id, db, file)
