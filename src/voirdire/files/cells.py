"""Headers and cells as their authors meant them."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=8192)
def column_name(header: str) -> str:
    """`Model Answer `, `modelAnswer` and `model-answer` are all `model_answer`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header))
    return re.sub(r"[\W_]+", "_", words).strip("_").lower() or header.strip()


def cell_text(value: Any) -> str | None:
    """A cell as the text that its author would recognise."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value != value else str(value)


def cell_name(value: Any) -> str:
    """A cell that identifies something, without what one cannot see."""
    return unicodedata.normalize("NFC", (cell_text(value) or "").strip())


def repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
