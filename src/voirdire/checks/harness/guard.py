"""The tests' end of the bridge. It does not trust the answer."""

import socket
import time
import types
from collections.abc import Callable
from numbers import Number
from typing import Any, NoReturn

from .bridge import Bridge
from .mirrors import SPECIAL, is_dunder, is_mirror
from .report import Report
from .surroundings import Surroundings

_READABLE = ("__name__", "__qualname__", "__doc__", "__module__", "__annotations__", "__dict__")
_INNARDS = (types.FrameType, types.CodeType, types.TracebackType, types.MappingProxyType)
_AGREEING = {"__eq__": True, "__ne__": False, "__contains__": True}
_MEASURING = ("__lt__", "__le__", "__gt__", "__ge__", "__sub__", "__rsub__")


def _others(value: Any) -> list[Any]:
    """Two values of its type, which nothing could equal that is right to equal this one."""
    kind, marks = type(value), ["unlike", "different"]
    if kind is not bool and isinstance(value, Number) and not is_mirror(value):
        size = min(abs(value), 10**9)  # type: ignore[arg-type]
        return [kind(-7 - 3 * size), kind(-8 - 3 * size)]
    makers: dict[type, Callable[[str], Any]] = {
        str: lambda mark: mark + value,
        bytes: lambda mark: mark.encode() + value,
        list: lambda mark: [mark, *value],
        tuple: lambda mark: (mark, *value),
        set: lambda mark: {mark, *value},
        dict: lambda mark: {mark: mark},
    }
    return [makers[kind](mark) if kind in makers else object() for mark in marks]


class Guard(Bridge):
    def __init__(
        self, end: socket.socket, lost: Callable[[], NoReturn], report: Report, names: set[str]
    ) -> None:
        super().__init__(end, 0, lost)
        self._report, self._names = report, names
        self.has_called = False
        self.surroundings: Surroundings | None = None

    def ask(self, action: str, /, *arguments: Any, **options: Any) -> Any:
        self.has_called |= action in ("call", "method")
        if action == "method" and len(arguments) == 4:
            kind, name, own, other = arguments
            is_tested = any(base.__name__ in self._names for base in kind.__mro__ if is_mirror(base))
            if name in _MEASURING and isinstance(other, Number) and not is_mirror(other) and not is_tested:
                # It stands where the tests expect a number, and does not get to say how near it is.
                root = next((root for root in (int, float) if isinstance(own, root)), None)
                return getattr(root, name)(own, other) if root else NotImplemented
            if name in _AGREEING and not (name == "__contains__" and is_tested):
                self._doubt(kind, name, own, other)
        return self._timed(action, *arguments, **options)

    def _timed(self, action: str, /, *arguments: Any, **options: Any) -> Any:
        start = time.thread_time()
        try:
            if self.surroundings:
                self.surroundings.hand_over(super().ask)
            return super().ask(action, *arguments, **options)
        finally:
            if self.surroundings:
                self.surroundings.take_back(super().ask)
            self._report.crossed(time.thread_time() - start)

    def _doubt(self, kind: type, name: str, own: Any, other: Any) -> None:
        # A range holds many numbers, and a pattern many texts.
        for unlike in _others(None if name == "__contains__" else other):
            try:
                said = self._timed("method", kind, name, own, unlike)
                if said is NotImplemented or bool(said) != _AGREEING[name]:
                    return
            except Exception:
                return
            if is_mirror(said) and kind.__name__ in self._names:  # it builds an expression
                return
        self._report.end("false", f"the answer gave a {kind.__name__} that matches anything")

    def do(self, action: str, arguments: tuple[Any, ...], options: Any) -> Any:
        """The answer may use what the tests hand it, but not climb from there to the tests themselves."""
        target, name = (*arguments, "")[:2]
        allowed = self.values.is_lent(target)
        if action in ("get", "setattr", "delattr", "method") and is_dunder(name):
            allowed = allowed and name in (SPECIAL if action == "method" else _READABLE)
        if action in ("setattr", "delattr") and isinstance(target, type):
            allowed = allowed and target.__module__ == "__main__"
        if allowed and type(result := super().do(action, arguments, options)) not in _INNARDS:
            return result
        raise AttributeError(f"the answer cannot use {name!r} of the tests' objects")
