"""The rows of a table that is in memory: a data frame, a data set or a list of dicts."""

from collections.abc import AsyncIterable, Awaitable, Iterable, Iterator, Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

from voirdire import limits
from voirdire.errors import InputError
from voirdire.row import Rows


def frame_rows(table: Any) -> Rows:
    for number, row in enumerate(_records(table), 1):
        if not isinstance(row, Mapping):
            raise InputError(
                f"The given samples, row {number}: expected a dict with column names as its keys."
            )
        try:
            yield number, plain(row)
        except ValueError as problem:
            raise InputError(f"The given samples, row {number}: {problem}.") from None


def _records(table: Any) -> Iterable[Any]:
    """It goes by the library's name, since most of these are not installed."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(table).__mro__}
    if "polars" in libraries:
        return table.lazy().collect().iter_rows(named=True)  # type: ignore[no-any-return]
    if "pandas" in libraries:
        named = [name for name in table.index.names if name and name not in table.columns]
        table = table.reset_index(named) if named else table
        if not table.columns.is_unique:
            raise InputError("The given samples have two columns of the same name.")
        cells = table.astype(object).where(table.notna(), None).itertuples(index=False, name=None)
        return (dict(zip(table.columns, row, strict=True)) for row in cells)
    if "pyarrow" in libraries:
        return table.to_pylist()  # type: ignore[no-any-return]
    return table.with_format(None) if "datasets" in libraries else table  # type: ignore[no-any-return]


def plain(value: Any, levels: int = limits.NESTING) -> Any:
    """As JSON would have it: no NumPy types or SDK objects, and None for NaN. Raises ValueError."""
    if isinstance(value, str):
        return str(value)
    if levels < 0:
        raise ValueError(f"nested deeper than the limit of {limits.NESTING}")
    if isinstance(value, Mapping):
        return {str(key): plain(item, levels - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, levels - 1) for item in value]
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, Awaitable | Iterator | AsyncIterable):
        raise ValueError(f"it holds an unfinished {type(value).__name__}. Await it, or read it to its end")
    if hasattr(value, "tolist"):
        return plain(value.tolist(), levels - 1)
    if hasattr(value, "model_dump"):  # the messages of most SDKs are pydantic models
        return plain(value.model_dump(), levels - 1)
    if is_dataclass(value) and not isinstance(value, type):
        return plain(asdict(value), levels - 1)
    return None if isinstance(value, float) and value != value else value
