"""A row of a file or a table, by column."""

from typing import Any

Row = dict[str, Any]
