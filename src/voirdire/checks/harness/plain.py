"""The types whose values cross as copies, and the classes that both sides know by name."""

import importlib
import sys
import types
from collections import Counter, OrderedDict, defaultdict, deque
from functools import cache
from itertools import chain
from typing import Any

ATOMS = frozenset([type(None), bool, int, float, complex, str, bytes])
CONTAINERS = {
    kind.__name__: kind for kind in (list, dict, set, bytearray, deque, OrderedDict, Counter, defaultdict)
}
SINGLETONS = (NotImplemented, Ellipsis)
REDUCED = {
    "builtins": ("range", "slice"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "datetime": ("date", "time", "datetime", "timedelta", "timezone"),
    "pathlib": ("PosixPath", "PurePosixPath"),
    "uuid": ("UUID",),
}
"""Values that are taken apart, and made anew by calling their class."""

_KNOWN = {
    *REDUCED,
    "abc",
    "collections",
    "collections.abc",
    "enum",
    "inspect",
    "io",
    "numbers",
    "re",
    "types",
}
_NAMELESS = {kind: name for name, kind in vars(types).items() if isinstance(kind, type)}

Name = tuple[str, str]


def is_standard(module: str) -> bool:
    """Not so unittest, which has an exception that skips a test and an object that equals anything."""
    package = module.partition(".")[0]
    return package in sys.stdlib_module_names and package != "unittest"


@cache
def class_named(module: str, name: str) -> type | None:
    found = vars(importlib.import_module(module)).get(name) if is_standard(module) else None
    if isinstance(found, type) and (module in _KNOWN or issubclass(found, BaseException)):
        return found
    return None


def name_of(kind: type) -> Name | None:
    if kind in _NAMELESS:
        return "types", _NAMELESS[kind]
    module = str(kind.__module__).partition("._")[0]
    return (module, kind.__name__) if class_named(module, kind.__name__) is kind else None


def items_of(container: Any) -> list[Any]:
    return list(chain.from_iterable(container.items()) if isinstance(container, dict) else container)


def fill(container: Any, items: list[Any]) -> None:
    container.clear()
    if isinstance(container, dict):
        for key, value in zip(items[::2], items[1::2], strict=True):
            container[key] = value
    else:
        (container.update if isinstance(container, set) else container.extend)(items)
