"""A script that runs the query on its standard input, and writes the rows as an Arrow stream."""

import sys
from pathlib import Path

import duckdb
import pyarrow as pa

_SETTINGS = (
    "autoinstall_known_extensions = false",
    "autoload_known_extensions = false",
    "allow_persistent_secrets = false",
    "python_enable_replacements = false",
    "enable_progress_bar = false",
    "allowed_directories = ['/']",
    "enable_external_access = false",
    "lock_configuration = true",
)
"""Local files can be read. Addresses, extensions and stored credentials cannot."""


def run(query: str, result: Path, database: str) -> None:
    spill = {"temp_directory": str(result.with_name("spill"))}
    db = duckdb.connect(database or ":memory:", read_only=bool(database), config={**spill})
    for setting in _SETTINGS:
        db.execute(f"SET {setting}")
    if [statement.type for statement in db.extract_statements(query)] != [duckdb.StatementType.SELECT]:
        sys.exit("it must be one SELECT statement.")
    batches: pa.RecordBatchReader = db.execute(query).to_arrow_reader(2048)
    if len(set(names := batches.schema.names)) < len(names):
        sys.exit(f"two of its columns have the same name. They are: {', '.join(names)}.")
    with pa.ipc.new_stream(str(result), batches.schema) as stream:
        for batch in batches:
            stream.write_batch(batch)


if __name__ == "__main__":
    try:
        run(sys.stdin.buffer.read().decode(), Path(sys.argv[1]), sys.argv[2])
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        sys.exit(str(error))
