"""A script that runs the query on its standard input, and writes the rows as an Arrow stream."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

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
_JSON_FILE = re.compile(r"\.(nd)?jsonl?(\.(gz|zst))?$", re.IGNORECASE)
_READERS = {
    **dict.fromkeys(
        ("read_csv", "read_csv_auto"),
        "system.main.read_csv(file, auto_type_candidates = ['BIGINT', 'DOUBLE', 'VARCHAR'])",
    ),
    **dict.fromkeys(
        ("read_json", "read_json_auto", "read_ndjson", "read_ndjson_auto"),
        """query_table('"' || hex(file) || '"')""",
    ),
}
_GUESSED = ("date", "time", "uuid")
"""How the types start that DuckDB takes a JSON string for, and would write in its own way."""


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _as_text(kind: Any) -> Any:
    """The type, with text in place of what was guessed from text."""
    if kind.id == "struct":
        return duckdb.struct_type({name: _as_text(inner) for name, inner in kind.children})
    if kind.id == "list":
        return duckdb.list_type(_as_text(kind.child))
    if kind.id == "map":
        return duckdb.map_type(_as_text(kind.key), _as_text(kind.value))
    return duckdb.sqltype("VARCHAR") if kind.id.startswith(_GUESSED) else kind


def _holds_json(kind: Any) -> bool:
    nested = kind.children if kind.id in ("struct", "list", "map") else ()
    return str(kind) == "JSON" or any(_holds_json(inner) for _, inner in nested)


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    for inner in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from _nodes(inner)


def _keep_texts(db: duckdb.DuckDBPyConnection, query: str) -> None:
    """Macros take the place of the readers that the query calls with just a file, as `FROM 'a.csv'` does."""
    ((tree,),) = db.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    readers, files = dict(_READERS), set()
    for node in _nodes(json.loads(tree)):
        if node.get("type") == "BASE_TABLE":
            name = ".".join(filter(None, (node.get(f"{of}_name") for of in ("catalog", "schema", "table"))))
            files.update([name] if _JSON_FILE.search(name) else [])
        elif (reader := node.get("function_name")) in _READERS:
            given = [one["expression"].get("literal", {}).get("text") for one in node["arguments"]]
            if len(given) != 1 or not given[0]:
                readers.pop(reader, None)
            elif "json" in reader:
                files.add(given[0])
    for name in files:
        _add_view(db, name)
    for reader, source in readers.items():
        if files or "json" not in reader:
            db.execute(f"CREATE TEMP MACRO {reader}(file) AS TABLE FROM {source}")


def _add_view(db: duckdb.DuckDBPyConnection, name: str) -> None:
    """Of a JSON file, under its name in hexadecimal digits."""
    read = f"FROM system.main.read_json({_literal(name)}"
    found = db.sql(f"{read}, sample_size = -1, hive_partitioning = false)")
    kinds = zip(found.columns, map(_as_text, found.types), strict=True)
    columns = ", ".join(f"{_literal(column)}: {_literal(str(kind))}" for column, kind in kinds)
    db.execute(f'CREATE TEMP VIEW "{name.encode().hex()}" AS {read}, columns = {{{columns}}})')


def _exported(name: str, kind: Any) -> str:
    """Where a key holds texts in some rows and lists in others, only JSON tells the two apart."""
    column = '"' + name.replace('"', '""') + '"'
    if _holds_json(kind):
        return f"to_json({column}) AS {column}"
    return f"{column}::VARCHAR AS {column}" if kind.id == "interval" else column


def run(query: str, result: Path, database: str) -> None:
    spill = {"temp_directory": str(result.with_name("spill"))}
    db = duckdb.connect(database or ":memory:", read_only=bool(database), config={**spill})
    for setting in _SETTINGS:
        db.execute(f"SET {setting}")
    if [statement.type for statement in db.extract_statements(query)] != [duckdb.StatementType.SELECT]:
        sys.exit("it must be one SELECT statement.")
    _keep_texts(db, query)
    rows = db.sql(query)
    if len(set(names := rows.columns)) < len(names):
        sys.exit(f"two of its columns have the same name. They are: {', '.join(names)}.")
    kinds = dict(zip(names, rows.types, strict=True))
    columns = ", ".join(_exported(name, kind) for name, kind in kinds.items())
    batches: pa.RecordBatchReader = rows.project(columns).to_arrow_reader(2048)
    schema = pa.schema(
        one.with_type(pa.json_()) if _holds_json(kinds[one.name]) else one for one in batches.schema
    )
    with pa.ipc.new_stream(str(result), schema) as stream:
        for batch in batches:
            stream.write_batch(batch.cast(schema))


if __name__ == "__main__":
    try:
        run(sys.stdin.buffer.read().decode(), Path(sys.argv[1]), sys.argv[2])
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        sys.exit(str(error))
