"""Lists and objects that JSON, Python, pandas or NumPy wrote out as text."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

_PYTHON_TOKEN = re.compile(
    r"""(?P<text>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")
      | (?P<numpy>\b(?:array|np\.\w+)\( | ,\s*+dtype=[^)]{1,20}\) | \))
      | [\w.+-]++ | \S""",
    re.VERBOSE,
)
_PYTHON_WORDS = {"None": "null", "nan": "null", "True": "true", "False": "false"}


def decoded(text: str) -> Any:
    """The list or object that the text spells out. Raises ValueError."""
    for as_json in (str, _python_as_json):
        with suppress(ValueError, SyntaxError, RecursionError):
            return json.loads(as_json(text), strict=False)
    raise ValueError("is not valid JSON")


def list_in(cell: str) -> list[Any]:
    """The items of the list that a cell spells out. Other text has none."""
    if cell.lstrip().startswith("[") and cell.rstrip().endswith("]"):
        with suppress(ValueError):
            return list(decoded(cell))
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
