"""The errors that users are meant to read, and the exit codes that go with them."""

import difflib
from collections.abc import Iterable
from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    SHORTFALL = 3
    INTERRUPTED = 130


class VoirdireError(Exception):
    """Something failed, and the message says what to do about it."""

    exit_code = Exit.FAILED


class InputError(VoirdireError):
    """A file, setting or argument is wrong. Nothing was judged."""

    exit_code = Exit.BAD_INPUT


class UnratedError(VoirdireError):
    """A verdict was asked for that the panel did not reach. It is neither a pass nor a failure."""


def nearest(word: str, known: Iterable[str]) -> str:
    """The sentence to put after a complaint about an unknown name."""
    names = list(known)
    if close := difflib.get_close_matches(word.strip().lower(), names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Known: {listed(names, 25)}." if names else ""


def listed(names: Iterable[str], most: int = 5) -> str:
    every = list(names)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest
