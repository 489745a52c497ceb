"""Limits on input, well above real use. docs/files.md states them."""

MB = 1 << 20
CONFIG_BYTES = 32 * MB
CONFIG_NODES = 2_000_000
NESTING = 64
ROW_CHARACTERS = 16 * MB
WHOLE_FILE_BYTES = 512 * MB
COLUMNS = 2_000
CARRIED_CRITERIA = 1_000
MODELS_IN_BATTLES = 500
INTERRUPTIBLE = 1e9
"""A timeout that is never reached. Once polars is imported, Ctrl-C does not end a wait that has none."""
