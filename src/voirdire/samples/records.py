"""From a source's records to rows: through its format, if it has a known one, and the paths in `columns`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from voirdire.errors import InputError
from voirdire.files.cells import column_name
from voirdire.files.columns import KNOWN_NAMES, found_header
from voirdire.files.rows import read_rows
from voirdire.row import Row
from voirdire.samples.formats import format_of
from voirdire.samples.formats.format import Format, Log
from voirdire.samples.paths import ColumnPath
from voirdire.samples.sources import Source, place


class Records:
    """Reads the sources of one run."""

    def __init__(
        self, sources: Sequence[Source], columns: Mapping[str, str | None], encoding: str | None, pairs: bool
    ) -> None:
        self._named = {field: name for field, name in columns.items() if name}
        self._paths: dict[str, ColumnPath] = {}
        for field, name in self._named.items():
            with suppress(ValueError):  # such as `Model Answer`, which can only be a header
                self._paths[field] = ColumnPath(name)
        starts = (start for path in self._paths.values() for start in path.names)
        expected = KNOWN_NAMES | set(map(column_name, (*self._named.values(), *starts)))
        beside: list[Log] = []
        for source in sources:
            if isinstance(source, Path):
                records = partial(read_rows, source, expected, encoding, is_row=format_of)
                beside.append(Log(records, source, beside, pairs))
            else:
                beside.append(Log(source.rows, None, beside, pairs))
        self.logs = dict(zip(sources, beside, strict=True))
        self.formats: dict[Source, Format | None] = {}

    def rows(self, source: Source) -> Iterator[tuple[int, Row, Row]]:
        """Each line with its row, and the cells that `columns` finds outside the row's own headers."""
        log = self.logs[source]
        known = self.formats[source] = self._format(log)
        mapped = known.rows(log) if known else ((record, record) for record in log)
        try:
            for record, row in mapped:
                yield log.line, row, self._found(record, row)
        except ValueError as problem:
            raise InputError(f"{place(source, log.line or 1)}: {problem}.") from None
        except (LookupError, TypeError, AttributeError) as error:
            if not known:
                raise
            shape = f"starts as {known.name}, but here has another shape ({error!r})"
            raise InputError(f"{place(source, log.line or 1)}: {shape}.") from None

    def _format(self, log: Log) -> Format | None:
        known = format_of(log.first())
        return known if known and self._named.keys().isdisjoint(known.plain_with) else None

    def _found(self, record: Row, row: Row) -> Row:
        """A header comes before a path, and the tool's own record before what was made from it."""
        found = {}
        for field, name in self._named.items():
            path = self._paths.get(field)
            whole = row if record is row else row | record
            if path and not path.is_name and name not in whole and not path.names.isdisjoint(whole):
                value = path.value_in(whole)
            elif path and not path.names:  # a literal
                value = path.value_in({})
            elif record is row:
                continue
            else:
                value = {column_name(header): cell for header, cell in whole.items()}.get(column_name(name))
            if value is not None:
                found[found_header(field)] = value
        return found
