"""The rows of a user's DuckDB query.

DuckDB looks for a query's files in the working directory first. So the query runs in a process of its
own, which starts in the config's folder and hands its rows over in an Arrow file.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from voirdire.errors import InputError


@contextmanager
def query_result(query: str, database: Path | None, folder: Path) -> Iterator[Path]:
    """An Arrow file that lasts as long as the block."""
    with tempfile.TemporaryDirectory(prefix="voirdire-query-") as scratch:
        result = Path(scratch, "rows.arrow")
        ended = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("query_process.py"), result, database or ""],
            input=query.encode(),
            cwd=folder,
            capture_output=True,
            check=False,
        )
        if ended.returncode:
            cause = ended.stderr.decode(errors="replace").strip() or f"exit code {ended.returncode}"
            raise InputError(f"The query in `samples` failed: {cause}")
        yield result
