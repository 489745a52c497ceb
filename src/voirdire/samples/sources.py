"""What `samples` names, opened for reading: each file, a query's result, or a frame."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from voirdire.digest import digest, file_digest
from voirdire.errors import InputError
from voirdire.files.columnar import arrow_rows
from voirdire.files.companions import companions
from voirdire.files.frames import frame_rows
from voirdire.files.query import query_result
from voirdire.files.rows import find_files, reader_version
from voirdire.row import Rows
from voirdire.settings.project import Project
from voirdire.settings.samples import Frame, Query


@dataclass(frozen=True)
class Table:
    """Rows that come from no file of the user's."""

    name: str
    rows: Callable[[], Rows]
    fingerprint: Callable[[], str]

    def __str__(self) -> str:
        return self.name


Source = Path | Table


@contextmanager
def opened(project: Project) -> Iterator[list[Source]]:
    """A query is run here, once."""
    match project.samples:
        case [Query() as query]:
            with query_result(query.query, query.duckdb, project.path.parent) as file:
                yield [Table("the query's result", partial(arrow_rows, file), partial(file_digest, file))]
        case [Frame() as frame]:
            rows = partial(frame_rows, frame.table)
            yield [Table("the given samples", rows, partial(_digest_of, rows))]
        case patterns:
            yield [*find_files(pattern for pattern in patterns if isinstance(pattern, Path))]


def fingerprint(source: Source) -> str:
    """Changes whenever its samples may. Some formats take the model from a file's or folder's name."""
    if isinstance(source, Table):
        return source.fingerprint()
    try:
        contents = [file_digest(file) for file in (source, *companions(source))]
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from None
    return digest(ascii(source.parts[-2:]), reader_version(source), contents)


def place(source: Source, line: int) -> str:
    return f"{source}, {'row' if isinstance(source, Table) else 'line'} {line}"


def _digest_of(rows: Callable[[], Rows]) -> str:
    running = hashlib.sha256()
    for _, row in rows():
        running.update(ascii(row).encode())
    return running.hexdigest()
