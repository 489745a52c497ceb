"""The rows of a table that is in memory: a data frame, a data set or a list of dicts."""

from collections.abc import Iterable, Mapping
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
            yield number, _plain(row, limits.NESTING)
        except RecursionError:
            too_deep = f"nested deeper than the limit of {limits.NESTING}"
            raise InputError(f"The given samples, row {number}: {too_deep}.") from None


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


def _plain(value: Any, levels: int) -> Any:
    """Without NumPy's types, and with None for NaN."""
    if isinstance(value, str):
        return str(value)
    if levels < 0:
        raise RecursionError
    if isinstance(value, Mapping):
        return {str(key): _plain(item, levels - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, levels - 1) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist(), levels - 1)
    return None if isinstance(value, float) and value != value else value
