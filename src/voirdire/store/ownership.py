"""Telling voirdire's files from the user's, in an output folder that may hold both."""

import re
import shutil
from collections.abc import Collection
from pathlib import Path

import duckdb

from voirdire.errors import InputError, VoirdireError
from voirdire.files.drafts import remove_dead_drafts
from voirdire.store.output import Output
from voirdire.store.results import Results

SCRATCH_PREFIX = "voirdire-scratch-"
_WORK_FILE = re.compile(
    r"(\.[0-9a-f]{8}\.)?"
    r"((samples|shard|partial|routing)-[0-9a-f]{32}\.parquet|(labels|statistics)-[0-9a-f]{32}\.json)"
    rf"|{SCRATCH_PREFIX}\w{{8}}"
)
_REPORT_TITLE = "<title>Report · voirdire</title>".encode()


def refuse_foreign_files(out: Output) -> None:
    """Raises InputError if publishing would replace a file that voirdire did not write."""
    for path, is_ours in ((out.results, _is_results), (out.report, _is_report)):
        if path.exists() and not is_ours(path):
            raise InputError(
                f"{path} was not written by voirdire, and a run would replace it. "
                "Move it, or choose another output folder."
            )


def _is_results(path: Path) -> bool:
    if path.is_symlink():
        return path.readlink().parent == Path("snapshots")
    try:
        Results(path).close()
    except (VoirdireError, duckdb.Error):
        return False
    return True


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _REPORT_TITLE in file.read(1024)


def remove_work_files(out: Output, but: Collection[Path]) -> None:
    """Removes the work files of earlier runs, and what killed runs left behind. Other files stay."""
    for path in set(out.work.iterdir()) - set(but):
        if _WORK_FILE.fullmatch(path.name):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    remove_dead_drafts(out.releases)
