"""Putting the parts of the samples into one ordered Parquet file, in bounded memory.

DuckDB's sort runs out of memory on gigabytes of long rows. So the rows are dealt out to piles, each of
which follows the one before and is small enough to be sorted on its own.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from voirdire import limits

_ORDER = ("_prefix", "_row")
_PILE_BYTES, _BYTES_A_CELL, _GROUP_ROWS = 64 * limits.MB, 16, 2048
_TYPES = (({int}, pl.Int64), ({int, float}, pl.Float64), ({bool}, pl.Boolean))


def write_sorted(
    parts: Sequence[Path], held: Mapping[str, set[type]], target: Path, metadata: Mapping[str, str]
) -> None:
    """`held` has the types that each of the users' columns held. The piles lie beside the parts."""
    columns = {name: kind for part in parts for name, kind in _scan(part).collect_schema().items()}
    empty = pl.DataFrame(schema=columns)
    casts = [
        cast
        for at, name in enumerate(columns)
        if (cast := _typed(pl.nth(at), held.get(name, set()))) is not None
    ]
    schema = empty.with_columns(casts).to_arrow().schema
    with pq.ParquetWriter(target, schema, compression="lz4") as file:
        for pile in _deal(parts, empty):
            rows = pl.read_ipc_stream(pile.read_bytes()).sort(_ORDER).with_columns(casts)
            file.write_table(rows.to_arrow(), _GROUP_ROWS)
            pile.unlink()
        file.add_key_value_metadata(dict(metadata))


def _scan(part: Path) -> pl.LazyFrame:
    return pl.scan_parquet(part, glob=False, hive_partitioning=False)


def _deal(parts: Sequence[Path], empty: pl.DataFrame) -> list[Path]:
    """The piles in their order, with the columns of `empty`. The parts are numbered through by `_row`."""
    index = pl.concat(_scan(part).select(*_ORDER, "_bytes").collect() for part in parts).sort(_ORDER)
    size = pl.col("_bytes") + _BYTES_A_CELL * empty.width
    pile_of = index.with_columns(pile=size.cum_sum() // _PILE_BYTES).sort("_row")["pile"]
    paths = {number: parts[0].with_name(f"pile-{number}") for number in pile_of.unique().sort()}
    schema, packed = empty.to_arrow().schema, pa.ipc.IpcWriteOptions(compression="lz4")
    with ExitStack() as stack:
        piles = {
            number: stack.enter_context(pa.ipc.new_stream(str(path), schema, options=packed))
            for number, path in paths.items()
        }
        for part in parts:
            rows = pl.concat([empty, _scan(part).collect()], how="diagonal")
            for (number,), own in rows.group_by(pile_of.gather(rows["_row"]).alias("_pile")):
                piles[number].write_table(own.to_arrow())
            part.unlink()
    return list(paths.values())


def _typed(column: pl.Expr, seen: set[type]) -> pl.Expr | None:
    """A column that held only numbers or booleans gets its type back."""
    held = seen - {type(None)}
    kind = next((kind for types, kind in _TYPES if held and held <= types), None)
    if kind is pl.Boolean:
        return column == "true"
    return None if kind is None else column.cast(kind, strict=False)
