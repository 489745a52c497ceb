"""One side's requests to the other, and what it does for the other."""

import importlib
import operator
import socket
import sys
import types
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from .channel import Channel
from .coroutines import advance
from .mirrors import defined, is_mirror
from .values import Values

_set_depth = sys.setrecursionlimit  # before `relays` replaces it
_OWN_FRAMES = 16
"""What one crossing and the way back add to the stack."""

# These look inside an object, so they are run where it is.
_INSPECTING = {
    "asyncio": "iscoroutinefunction",
    "builtins": "isinstance issubclass",
    "copy": "copy deepcopy",
    "dataclasses": "asdict astuple fields is_dataclass replace",
    "inspect": """getdoc getfullargspec isabstract isasyncgen isasyncgenfunction iscoroutinefunction
        isfunction isgenerator isgeneratorfunction ismethod signature""",
    "typing": "get_type_hints",
}


def _method(kind: type, name: str, instance: Any, /, *arguments: Any, **options: Any) -> Any:
    found = defined(kind, name)
    bound = found.__get__(instance, type(instance)) if hasattr(type(found), "__get__") else found
    return bound(*arguments, **options)


def _subclass(_: type, name: str, bases: tuple[type, ...], body: dict[str, Any], options: Any) -> type:
    return types.new_class(name, bases, options, lambda namespace: namespace.update(body))


def _inspect(target: Any, module: str, name: str, /, *arguments: Any, **options: Any) -> Any:
    if name not in _INSPECTING[module].split():
        raise AttributeError(name)
    return getattr(importlib.import_module(module), name)(target, *arguments, **options)


class Bridge:
    def __init__(self, end: socket.socket, first_number: int, lost: Callable[[], NoReturn]) -> None:
        self.values = Values(first_number, self.ask)
        self.channel = Channel(end, self._serve, lost)
        self.actions: dict[str, Callable[..., Any]] = {
            "get": getattr,
            "setattr": setattr,
            "delattr": delattr,
            "call": operator.call,
            "iter": iter,
            "len": len,
            "getitem": operator.getitem,
            "contains": operator.contains,
            "method": _method,
            "subclass": _subclass,
            "inspect": _inspect,
            "advance": advance,
        }

    def ask(self, action: str, /, *arguments: Any, **options: Any) -> Any:
        request = self.values.pack((action, arguments, tuple(options.items())))
        worked, result = self.values.unpack(self.channel.ask(request))
        if worked:
            return result
        raise result

    def do(self, action: str, arguments: tuple[Any, ...], options: Any) -> Any:
        return self.actions[action](*arguments, **dict(options))

    def _serve(self, request: Any) -> Any:
        _set_depth(sys.getrecursionlimit() + _OWN_FRAMES)
        try:
            return self.values.pack((True, self.do(*self.values.unpack(request))))
        except BaseException as error:
            return self.values.pack((False, error.with_traceback(None)))
        finally:
            _set_depth(sys.getrecursionlimit() - _OWN_FRAMES)

    def inspect_mirrors(self, source: str) -> None:
        """Lets the functions that look inside an object take a mirror, if the source names them."""
        for module, names in _INSPECTING.items():
            if module in source and module not in ("builtins", "copy"):
                found = importlib.import_module(module)
                for name in filter(source.__contains__, names.split()):
                    setattr(found, name, partial(self._inspecting, module, name, getattr(found, name)))

    def _inspecting(
        self, module: str, name: str, own: Any, target: Any, /, *rest: Any, **options: Any
    ) -> Any:
        if is_mirror(target):
            return self.ask("inspect", target, module, name, *rest, **options)
        return own(target, *rest, **options)
