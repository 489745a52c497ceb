"""Values as they are written into a message, and read from one."""

import importlib
import sys
import threading
import types
from collections import defaultdict, deque
from collections.abc import Callable, Coroutine
from itertools import count
from typing import Any

from . import mirrors
from .containers import Containers
from .coroutines import awaited
from .plain import ATOMS, CONTAINERS, REDUCED, SINGLETONS, class_named, fill, is_standard, name_of


class Values:
    """A written value is an atom, or a tuple that starts with the name of the method that reads it."""

    def __init__(self, first_number: int, ask: Callable[..., Any]) -> None:
        self._next = count(first_number, 2)
        self._ask = ask
        self._mirror_class = mirrors.metaclass(ask)
        self._containers = Containers(self._next)
        self._objects: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}
        self._layouts: dict[int, tuple[Any, ...]] = {}
        self._first = first_number
        self._lock = threading.RLock()

    def is_foreign(self, value: Any) -> bool:
        return self._numbers.get(id(value), self._first) % 2 != self._first

    def is_lent(self, value: Any) -> bool:
        return id(value) in self._numbers and not self.is_foreign(value)

    def pack(self, value: Any) -> Any:
        """With the items of each container in it, and of each that has changed."""
        with self._lock:
            changed = set(self._containers.changed())
            met = [self._containers.held[number] for number in changed]
            written, contents = self._write(value, met), {}
            while met:
                if (number := self._containers.number_of(met[-1])) in contents:
                    met.pop()
                else:
                    contents[number] = self._contents(number, met.pop(), met)
            return written, contents, changed, list(self._containers.forget_unused())

    def unpack(self, packed: Any) -> Any:
        written, contents, changed, unused = packed
        with self._lock:
            held = self._containers.held
            new = contents.keys() - held.keys()
            for number, (kind, length, _, _) in contents.items():
                if number in new:
                    self._containers.add(
                        number, deque(maxlen=length) if kind == "deque" else CONTAINERS[kind]()
                    )
            for number, (kind, _, factory, items) in contents.items():
                if number in new or number in changed:
                    fill(container := held[number], self._read_all(items))
                    self._containers.agree(number, container)
                    if kind == "defaultdict":
                        container.default_factory = self._read(factory)
            value = self._read(written)
            for number in unused:
                self._containers.forget(number)
            return value

    def _contents(self, number: int, container: Any, met: list[Any]) -> tuple[Any, ...]:
        factory = self._write(container.default_factory, met) if isinstance(container, defaultdict) else None
        items = self._write_all(self._containers.agree(number, container), met)
        return type(container).__name__, getattr(container, "maxlen", None), factory, items

    def _write_all(self, values: Any, met: list[Any]) -> list[Any]:
        if ATOMS.issuperset(map(type, values)):
            return list(values)
        return [self._write(value, met) for value in values]

    def _write(self, value: Any, met: list[Any]) -> Any:
        """The containers that it meets are added to `met`."""
        kind = type(value)
        if kind in ATOMS:
            return value
        if kind is types.TracebackType:
            return None
        if kind is tuple or kind is frozenset:
            return kind.__name__, self._write_all(value, met)
        if CONTAINERS.get(kind.__name__) is kind:
            met.append(value)
            return "container", self._containers.number_of(value)
        if self.is_foreign(value):
            return "yours", self._numbers[id(value)]
        if value is NotImplemented or value is Ellipsis:
            return "singleton", SINGLETONS.index(value)
        if issubclass(kind, type):
            return ("named", *name) if (name := name_of(value)) else self._layout(value)
        if kind is types.ModuleType and is_standard(value.__name__) and value.__name__ in sys.modules:
            return "module", value.__name__
        return self._write_instance(value, met)

    def _write_instance(self, value: Any, met: list[Any]) -> tuple[Any, ...]:
        kind = type(value)
        name = name_of(kind)
        if name and name[1] in REDUCED.get(name[0], ()):
            parts = (value.hex,) if name[0] == "uuid" else value.__reduce__()[1]
            return "reduced", name, self._write_all(parts, met)
        number = self._lend(value)
        if name and issubclass(kind, BaseException):
            cause = None if value.__cause__ is value else value.__cause__
            parts = value.__reduce__()[1], tuple(vars(value).items()), cause
            return "error", number, name, self._write_all(parts, met)
        core = self._write(mirrors.core_of(value), met)
        return "instance", number, self._layout(kind), core, issubclass(kind, Coroutine)

    def _lend(self, value: Any) -> int:
        if id(value) not in self._numbers:
            self._keep(next(self._next), value)
        return self._numbers[id(value)]

    def _keep(self, number: int, value: Any) -> Any:
        self._objects[number], self._numbers[id(value)] = value, number
        return value

    def _layout(self, kind: type) -> tuple[Any, ...]:
        if (number := self._lend(kind)) not in self._layouts:
            bases = self._write_all(kind.__bases__, [])
            self._layouts[number] = "class", number, kind.__name__, bases, *mirrors.methods_of(kind)
        return self._layouts[number]

    def _read_all(self, written: list[Any]) -> list[Any]:
        return written if ATOMS.issuperset(map(type, written)) else [self._read(each) for each in written]

    def _read(self, written: Any) -> Any:
        return written if type(written) in ATOMS else getattr(self, f"_as_{written[0]}")(*written[1:])

    def _as_tuple(self, items: list[Any]) -> Any:
        return tuple(self._read_all(items))

    def _as_frozenset(self, items: list[Any]) -> Any:
        return frozenset(self._read_all(items))

    def _as_container(self, number: int) -> Any:
        return self._containers.held[number]

    def _as_yours(self, number: int) -> Any:
        return self._objects[number]

    def _as_singleton(self, index: int) -> Any:
        return SINGLETONS[index]

    def _as_named(self, module: str, name: str) -> Any:
        return class_named(module, name)

    def _as_module(self, name: str) -> Any:
        return importlib.import_module(name) if is_standard(name) else None

    def _as_reduced(self, name: tuple[str, str], parts: list[Any]) -> Any:
        return self._as_named(*name)(*self._read_all(parts)) if name[1] in REDUCED[name[0]] else None

    def _as_error(self, number: int, name: tuple[str, str], parts: list[Any]) -> Any:
        kind = self._as_named(*name)
        if number not in self._objects and issubclass(kind, BaseException):
            arguments, attributes, cause = self._read_all(parts)
            error = self._keep(number, kind(*arguments))
            vars(error).update(attributes)
            error.__cause__ = cause
        return self._objects[number]

    def _as_class(self, number: int, name: str, bases: list[Any], methods: list[str], hashable: bool) -> Any:
        if number not in self._objects:
            made = mirrors.mirror_class(self._mirror_class, name, self._read_all(bases), methods, hashable)
            self._keep(number, made)
        return self._objects[number]

    def _as_instance(self, number: int, layout: Any, core: Any, is_coroutine: bool) -> Any:
        if number not in self._objects:
            self._keep(number, mirrors.mirror(self._as_class(*layout[1:]), self._read(core)))
        return awaited(self._objects[number], self._ask) if is_coroutine else self._objects[number]
