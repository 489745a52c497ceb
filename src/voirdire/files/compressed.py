"""Files that gzip or zstd has packed are read as if they were not."""

import gzip
import io
import sys
import zlib
from pathlib import Path
from typing import Any, TextIO

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

UNREADABLE = (OSError, EOFError, zlib.error, zstd.ZstdError)
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".zst": zstd.open, ".zstd": zstd.open}


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def ending_of(path: Path) -> str:
    """`jsonl` for `a.JSONL` and for `a.jsonl.gz`."""
    return unpacked_name(path).suffix.lower().removeprefix(".")


def open_bytes(path: Path) -> io.BufferedReader:
    file: io.BufferedReader = _OPENERS.get(path.suffix.lower(), open)(path, "rb")
    return file


def open_unpacked(path: Path, encoding: str, newline: str | None = None) -> TextIO:
    return io.TextIOWrapper(open_bytes(path), encoding, newline=newline)
