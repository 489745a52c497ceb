"""Content hashes."""

import hashlib
from functools import cache
from pathlib import Path

import orjson


def key_of(value: object) -> bytes:
    """128 bits that stand for a JSON-like value."""
    encoded = orjson.dumps(value, default=str, option=orjson.OPT_SORT_KEYS)
    return hashlib.sha256(encoded).digest()[:16]


def digest(*values: object) -> str:
    return key_of(values).hex()


def stable_random(*values: object) -> float:
    """A number in [0, 1) that looks random and depends on the values alone."""
    return int.from_bytes(key_of(values)[:6]) / (1 << 48)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_digest() -> str:
    """Part of every key of derived data, so that a better parser or estimator takes effect."""
    sources = sorted(p for p in Path(__file__).parent.rglob("*") if p.suffix in (".py", ".sql"))
    return digest([file_digest(path) for path in sources])
