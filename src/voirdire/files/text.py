"""Text files in the encodings that editors and spreadsheets write."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from voirdire import limits
from voirdire.errors import InputError
from voirdire.files.compressed import UNREADABLE, open_unpacked
from voirdire.files.encoding import encoding_of


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """`encoding` is what the user states for files that are not Unicode."""
    try:
        with open_unpacked(path, encoding_of(path, encoding)) as text:
            yield text
    except UNREADABLE as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}.") from None
    except UnicodeError:
        raise InputError(f"{path}: not text in one encoding. Save it as UTF-8.") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    with open_text(path, encoding) as text:
        refuse_over(path, path.stat().st_size, limits.CONFIG_BYTES)
        whole = text.read(limits.CONFIG_BYTES + 1)  # the size of a compressed file shows only now
        refuse_over(path, len(whole), limits.CONFIG_BYTES)
        return whole


def lines_of(path: Path, text: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(limits.ROW_CHARACTERS + 1), ""), 1):
        if len(line) > limits.ROW_CHARACTERS:
            most = f"{limits.ROW_CHARACTERS:,} characters"
            raise InputError(f"{path}, line {number}: longer than the limit of {most}.")
        yield line


def refuse_over(path: Path, size: int, most: int) -> None:
    if size > most:
        raise InputError(f"{path}: over the limit of {most // limits.MB} MB for such a file.")
