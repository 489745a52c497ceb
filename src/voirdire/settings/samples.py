"""What `samples` can name: files, a query, or a table that is in memory."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, ValidationInfo, ValidatorFunctionWrapHandler, WrapValidator

from voirdire.files.companions import companions
from voirdire.files.compressed import ending_of
from voirdire.files.models import Location, Many, Strict, Text
from voirdire.files.rows import ENDINGS
from voirdire.files.yaml import Section

_NAME_IN_SQL = re.compile(r"""--.*|'((?:[^']|'')++)'|"([^"]++)"|(\b\w++\.[\w.]++)""")


class Query(Strict):
    query: Text
    duckdb: Location | None = None

    def files(self, folder: Path) -> list[Path]:
        """Its database, and whatever in its text looks like a file or a glob."""
        names = ("".join(found).replace("''", "'") for found in _NAME_IN_SQL.findall(self.query))
        paths = [folder / os.path.expanduser(name) for name in names if 0 < len(name) < 1000]  # noqa: PTH111
        read = [p for p in paths if ending_of(p) in ENDINGS or p.name == "*" or os.path.isfile(p)]  # noqa: PTH113
        return [self.duckdb, *read] if self.duckdb else read


class Frame:
    """A data frame, a data set or a list of dicts. It is no dataclass, so that nothing prints its rows."""

    def __init__(self, table: Any) -> None:
        self.table = table


Source = Path | Query | Frame


def _sources(value: Any, as_paths: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    if isinstance(value, Mapping):
        if not isinstance(value, Section) and value.keys().isdisjoint(Query.model_fields):
            raise ValueError("is a dict without a `query`. Of a data set with splits, give one split")
        return [Query.model_validate(value, context=info.context)]
    if isinstance(value, Iterator):
        value = list(value)
    if isinstance(value, list | tuple):
        rows = value and all(isinstance(row, Mapping) and not isinstance(row, Section) for row in value)
        return [Frame(value)] if rows else as_paths(value)
    is_table = hasattr(type(value), "schema") or (isinstance(value, Iterable) and not isinstance(value, str))
    return [Frame(value)] if is_table else as_paths(value)


if TYPE_CHECKING:
    Sources = list[Source]
else:
    Sources = Annotated[Many[Location], Field(min_length=1), WrapValidator(_sources)]


def files_of(sources: Iterable[Source], folder: Path) -> list[Path]:
    """The files and globs behind them. `folder` is that of the config."""
    files = []
    for source in sources:
        if isinstance(source, Query):
            files += source.files(folder)
        elif isinstance(source, Path):
            files += source, *companions(source)
    return files
