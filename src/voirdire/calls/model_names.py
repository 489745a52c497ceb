"""Whether two names stand for one model."""

import re
from functools import lru_cache
from pathlib import PureWindowsPath
from typing import NamedTuple

_DATE = r"[-@_]20\d\d-?\d\d-?\d\d(?!\d)"
_REVISION = r"@\w+$"
_QUANTISATION = r"(?<![a-z0-9])(i?q\d(_[a-z0-9]{1,3})*|b?fp?\d+|int[48]|[48]bit|awq|gptq)(?![a-z0-9])"
_SPLIT_FILE = r"-\d{5}-of-\d{5}"
_FILLERS = {"latest", "model", "ggml", "gguf"}
# What may follow a model's name without making it another: a tuning, a format, a version stamp or a size.
_ADDITIONS = re.compile(
    r"(?:(?:instruct|it|chat|hf|ud|qat|mlx|bin|safetensors|preview|exp|v \d+(?: \d+)?"
    r"|\d{3,4}|\d\d \d\d|(?:a |[01] (?=[567] ))?\d+ [bm]) )*"
)


class _Name(NamedTuple):
    words: tuple[str, ...]
    details: tuple[str, ...]
    """The date, revision and quantisation. Each may be empty."""


@lru_cache(maxsize=1024)
def _read(name: str) -> _Name:
    """From the last part of a path that says anything: a file may be called just `model.gguf`."""
    for part in reversed(PureWindowsPath(name.lower()).parts):
        details = []
        for pattern in (_DATE, _REVISION, _QUANTISATION):
            details.append(re.sub(r"[\W_]", "", "".join(found[0] for found in re.finditer(pattern, part))))
            part = re.sub(pattern, "", part)
        words = re.findall(r"[^\W\d_]+|\d+", re.sub(_SPLIT_FILE, "", part))
        if telling := tuple(word for word in words if word not in _FILLERS):
            return _Name(telling, tuple(details))
    return _Name((name.lower(),), ("", "", ""))


def same_model(one: str, other: str) -> bool:
    """Folder, case and punctuation do not count. A date, revision or quantisation does if both have one."""
    a, b = _read(one), _read(other)
    return a.words == b.words and _details_fit(a, b)


def _details_fit(a: _Name, b: _Name) -> bool:
    return all(x == y for x, y in zip(a.details, b.details, strict=True) if x and y)


def related(one: str, other: str) -> bool:
    """Whether one name only spells the other out, as `gpt-4-0613` does `gpt-4`, and `gpt-4o` does not."""
    a, b = sorted((_read(one), _read(other)), key=lambda name: len(name.words))
    _, held, added = f" {' '.join(b.words)} ".partition(f" {' '.join(a.words)} ")
    is_a_family = len(a.words) == 1 and added[:1].isdigit()  # `granite` leaves the version open
    return bool(held and (is_a_family or _ADDITIONS.fullmatch(added))) and _details_fit(a, b)
