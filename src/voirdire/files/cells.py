"""Headers and cells as their authors meant them."""

import ast
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

_PYTHON_TOKEN = re.compile(
    r"""(?P<text>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")
      | (?P<numpy>\b(?:array|np\.\w+)\( | ,\s*+dtype=[^)]{1,20}\) | \))
      | [\w.+-]++ | \S""",
    re.VERBOSE,
)
_PYTHON_WORDS = {"None": "null", "nan": "null", "True": "true", "False": "false"}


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


def list_in(cell: str) -> list[Any]:
    """The items of a list that JSON, pandas or NumPy wrote. Other text has none."""
    if cell.lstrip().startswith("[") and cell.rstrip().endswith("]"):
        for as_json in (str, _python_as_json):
            with suppress(ValueError, SyntaxError, RecursionError):
                return list(json.loads(as_json(cell)))
    return []


def _python_as_json(cell: str) -> str:
    """NumPy puts no commas between the items, and Python itself would join such texts."""
    tokens: list[str] = []
    for found in _PYTHON_TOKEN.finditer(cell):
        if found["numpy"]:
            continue
        token = json.dumps(ast.literal_eval(found[0])) if found["text"] else found[0]
        if tokens and tokens[-1] not in ("[", "{", ",", ":") and token not in ("]", "}", ",", ":"):
            tokens.append(",")
        tokens.append(_PYTHON_WORDS.get(token, token))
    return "".join(tokens)


def repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
