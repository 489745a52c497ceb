"""Inspect's `.eval` file: a zip archive with a header, and a JSON file for each sample and epoch."""

import re
import sys
from pathlib import Path
from typing import Any

from voirdire import limits
from voirdire.errors import InputError
from voirdire.files.compressed import UNREADABLE
from voirdire.files.json_rows import decoded
from voirdire.files.text import refuse_over
from voirdire.row import Rows

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

_SAMPLE = re.compile(r"samples/(.*)_epoch_(\d+)\.json", re.DOTALL)


def archive_rows(path: Path) -> Rows:
    """Each sample as a `.json` log of its own, in the order of epoch and id."""
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was run again is there twice, and its name leads to the later one.
            names = set(archive.namelist())
            header = _member(
                path, archive, "header.json" if "header.json" in names else "_journal/start.json"
            )
            samples = sorted((int(m[2]), m[1].zfill(12), m[0]) for m in map(_SAMPLE.fullmatch, names) if m)
            for number, (_, _, name) in enumerate(samples, 1):
                yield number, {"eval": header["eval"], "samples": [_member(path, archive, name)]}
    except (*UNREADABLE, zipfile.BadZipFile, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path}: not a readable Inspect log ({error}).") from None


def _member(path: Path, archive: zipfile.ZipFile, name: str) -> Any:
    refuse_over(path, archive.getinfo(name).file_size, limits.WHOLE_FILE_BYTES)
    ((_, value),) = decoded(path / name, archive.read(name).decode(), 1)
    return value
