"""Whether two names stand for one model."""

import re
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

_DATE = re.compile(r"[-@_](20\d\d)-?(\d\d)-?(\d\d)(?!\d)")
_PACKAGING = re.compile(
    r"@\w+$|-\d{5}-of-\d{5}|(?<![a-z0-9])(i?q\d(_[a-z0-9]{1,3})*|b?f(p?\d+)|int[48]|[48]bit)(?![a-z0-9])"
)
_FILLERS = {"latest", "instruct", "it", "meta", "model", "hf", "ggml", "gguf", "awq", "gptq", "mlx"}


class _Name(NamedTuple):
    words: tuple[str, ...]
    date: str | None


@lru_cache(maxsize=1024)
def _read(name: str) -> _Name:
    """The last part of a path that says anything: a file may be called just `model.gguf`."""
    for part in reversed(PurePosixPath(name.lower().replace("\\", "/")).parts):
        date = _DATE.search(part)
        words = re.findall(r"[^\W\d_]+|\d+", _PACKAGING.sub("-", _DATE.sub("", part)))
        if telling := tuple(word for word in words if word not in _FILLERS):
            return _Name(telling, date and "".join(date.groups()))
    return _Name((name.lower(),), None)


def same_model(one: str, other: str) -> bool:
    """Folder, case, punctuation and quantisation do not count. A date counts if both names have one."""
    a, b = _read(one), _read(other)
    return a.words == b.words and (a.date == b.date or not (a.date and b.date))


def related(one: str, other: str) -> bool:
    """Whether one name holds the other, as `gpt-5-mini` does `gpt-5`."""
    a, b = (f" {' '.join(_read(name).words)} " for name in (one, other))
    return a in b or b in a
