"""A row of a file or a table, by column."""

from collections.abc import Iterator
from typing import Any

Row = dict[str, Any]
Rows = Iterator[tuple[int, Row]]
"""Each with its line or number."""
