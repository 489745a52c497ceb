"""The rows of a Parquet or Arrow file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from voirdire.errors import InputError
from voirdire.row import Row, Rows

_BATCH_ROWS = 2048


def parquet_rows(path: Path) -> Rows:
    import polars as pl

    try:
        batches = pl.scan_parquet(path, glob=False).collect_batches(chunk_size=_BATCH_ROWS)
        yield from enumerate((row for b in batches for row in b.iter_rows(named=True)), 1)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}).") from None


def arrow_rows(path: Path) -> Rows:
    """Feather writes Arrow's file format, and Hugging Face its stream format."""
    import pyarrow as pa

    try:
        with pa.memory_map(str(path)) as file:
            if file.read_at(6, 0) == b"ARROW1":
                reader = pa.ipc.open_file(file)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            else:
                file.seek(0)
                batches = pa.ipc.open_stream(file)
            parts = (b.slice(at, _BATCH_ROWS) for b in batches for at in range(0, len(b), _BATCH_ROWS))
            yield from enumerate((row for part in parts for row in _rows_of(part)), 1)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path}: not a readable Arrow file ({error}).") from None


def _rows_of(batch: Any) -> Iterator[Row]:
    """A column of Arrow's JSON type gives its values, not their JSON text."""
    packed = [one.name for one in batch.schema if getattr(one.type, "extension_name", "") == "arrow.json"]
    for row in batch.to_pylist(maps_as_pydicts="lossy"):
        yield row | {name: json.loads(row[name]) for name in packed if row[name] is not None}
