"""State of the standard library that both processes need to share, where the tests mention it."""

import importlib
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

_IN_BOTH = {"seed": "random", "setrecursionlimit": "sys"}


def connect(tests: str, ask: Callable[..., Any]) -> None:
    """In the tests' process."""
    for name in filter(tests.__contains__, _IN_BOTH):
        home = vars(importlib.import_module(_IN_BOTH[name]))
        home[name] = partial(_call_in_both, ask, name, home[name])
    if "warn" in tests.lower():
        ask("relay_warnings", lambda warning: warnings.warn(warning, stacklevel=1))
    if "logging" in tests or "Logs(" in tests:
        logging = importlib.import_module("logging")
        ask("relay_logs", lambda name, level, text: logging.getLogger(name).log(level, text))


def _call_in_both(ask: Callable[..., Any], name: str, own: Any, /, *arguments: Any, **options: Any) -> None:
    own(*arguments, **options)
    ask("call_too", name, *arguments, **options)


def _call_too(name: str, /, *arguments: Any, **options: Any) -> None:
    getattr(importlib.import_module(_IN_BOTH[name]), name)(*arguments, **options)


def _relay_warnings(warn: Callable[..., None]) -> None:
    warnings.simplefilter("always")
    vars(warnings)["showwarning"] = lambda warning, *_: warn(warning)


def _relay_logs(log: Callable[..., None]) -> None:
    logging = importlib.import_module("logging")
    handler = logging.Handler()
    handler.emit = lambda record: log(record.name, record.levelno, record.getMessage())
    logging.root.addHandler(handler)
    logging.root.setLevel(logging.DEBUG)


ACTIONS: dict[str, Callable[..., None]] = {
    "call_too": _call_too,
    "relay_warnings": _relay_warnings,
    "relay_logs": _relay_logs,
}
"""For the answer's process."""
