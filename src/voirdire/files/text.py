"""Text files in the encodings that editors and spreadsheets write."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from voirdire import limits
from voirdire.errors import InputError
from voirdire.files.encoding import encoding_of


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """`encoding` is what the user states for files that are not Unicode."""
    try:
        with path.open(encoding=encoding_of(path, encoding)) as text:
            yield text
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path}: not text in one encoding. Save it as UTF-8.") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    with open_text(path, encoding) as text:
        refuse_over(path, path.stat().st_size, limits.CONFIG_BYTES)
        return text.read()


def refuse_over(path: Path, size: int, most: int) -> None:
    if size > most:
        raise InputError(f"{path}: over the limit of {most // limits.MB} MB for such a file.")
