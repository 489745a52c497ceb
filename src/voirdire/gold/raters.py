"""Labellers' names, in which case and spacing do not count."""

from collections.abc import Iterable

from voirdire.errors import InputError
from voirdire.files.rows import cell_name

LONGEST_NAME = 80


def _tidy(name: str) -> str:
    return " ".join(cell_name(name).split())


def rater_name(text: str, judges: Iterable[str]) -> str:
    """Labellers and judges stand side by side in the results, so their names must differ."""
    name = _tidy(text)
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise InputError(f"A name needs from 1 to {LONGEST_NAME} printable characters.")
    if name in ("panel", "gold", "check", *judges):
        raise InputError(f"The name {name!r} is taken. Choose another.")
    return name


class Spellings:
    """A function from a rater's name to its first spelling."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._first: dict[str, str] = {}
        self._known: dict[str, str] = {}
        for name in names:
            self(name)

    def __call__(self, name: str) -> str:
        if name not in self._known:
            self._known[name] = self._first.setdefault(_tidy(name).casefold(), _tidy(name))
        return self._known[name]
