"""Stand-ins for the other side's classes and objects. They pass on whatever is done to them."""

from collections.abc import Callable
from typing import Any

_ARITHMETIC = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
_OTHERS = """eq ne lt le gt ge hash bool repr str bytes format dir call len iter next reversed contains
    getitem setitem delitem neg pos abs invert int float complex index round trunc floor ceil enter exit
    aenter aexit aiter anext get set delete set_name fspath init"""
SPECIAL = frozenset(
    [f"__{side}{name}__" for name in _ARITHMETIC.split() for side in ("", "r", "i")]
    + [f"__{name}__" for name in _OTHERS.split()]
)
_BY_IDENTITY = frozenset(["__eq__", "__ne__", "__hash__", "__lt__", "__le__", "__gt__", "__ge__"])
_LOCAL = frozenset(
    ["__class__", "__traceback__", "__context__", "__suppress_context__", "__notes__", "with_traceback"]
)
_IMMUTABLE = (int, float, str, bytes, tuple)
_ROOTS = (*_IMMUTABLE, list, dict)


class Mirrored(type):
    """The class of a class of the other side."""

    __ask__: Any


def is_mirror(value: Any) -> bool:
    return issubclass(type(value), Mirrored) or issubclass(type(type(value)), Mirrored)


def is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def defined(kind: type, name: str) -> Any:
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)


def methods_of(kind: type) -> tuple[list[str], bool]:
    """Those that an operator or `super()` looks for in the class, and whether it has a hash."""
    names = [name for name in SPECIAL if defined(kind, name) is not None]
    names = [
        name for name in names if name not in _BY_IDENTITY or defined(kind, name) is not vars(object)[name]
    ]
    names += [name for name, value in vars(kind).items() if not is_dunder(name) and callable(value)]
    return names, defined(kind, "__hash__") is not None


def core_of(value: Any) -> Any:
    """The plain value within one of a subclass, such as a named tuple."""
    root: Any = next((root for root in _IMMUTABLE if issubclass(type(value), root)), None)
    return root.__getnewargs__(value)[0] if root else None


def metaclass(ask: Callable[..., Any]) -> type[Mirrored]:
    class Class(Mirrored):
        __ask__ = staticmethod(ask)

        def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any], **options: Any) -> Any:
            """A subclass is made where its base is."""
            cell = body.pop("__classcell__", None)
            made = ask("subclass", next(filter(is_mirror, bases)), name, bases, body, options)
            if cell is not None:
                cell.cell_contents = made
            return made

        def __getattribute__(cls, name: str) -> Any:
            is_local = is_dunder(name) and name not in ("__doc__", "__annotations__")
            return type.__getattribute__(cls, name) if is_local else ask("get", cls, name)

        def __getattr__(cls, name: str) -> Any:
            return ask("get", cls, name)

        def __bool__(cls) -> bool:
            return True

    def passing(action: str) -> Any:
        return lambda *arguments, **options: ask(action, *arguments, **options)

    for action in ("call", "setattr", "delattr", "iter", "len", "getitem", "contains"):
        setattr(Class, f"__{action}__", passing(action))
    return Class


def mirror_class(
    meta: type[Mirrored], name: str, bases: list[type], methods: list[str], hashable: bool
) -> type:
    ask = meta.__ask__

    def method(name: str) -> Any:
        return lambda self, /, *arguments, **options: ask("method", made, name, self, *arguments, **options)

    def get(self: Any, name: str) -> Any:
        if name in ("__copy__", "__deepcopy__"):
            return lambda *_: ask("inspect", self, "copy", name.strip("_"))
        return object.__getattribute__(self, name) if name in _LOCAL else ask("get", self, name)

    def set_(self: Any, name: str, value: Any) -> None:
        object.__setattr__(self, name, value) if name in _LOCAL else ask("setattr", self, name, value)

    body = {name: method(name) for name in methods if name in SPECIAL or not is_dunder(name)}
    body |= {"__getattribute__": get, "__setattr__": set_, "__module__": "answer"}
    body["__delattr__"] = lambda self, name: ask("delattr", self, name)
    if not hashable:
        body["__hash__"] = None
    kept = [base for base in bases if is_mirror(base) or issubclass(base, BaseException)]
    roots = [root for root in _ROOTS if any(issubclass(base, root) for base in bases)]
    made: type = type.__new__(meta, name, (*kept, *roots), body)
    return made


def mirror(kind: type, core: Any) -> Any:
    root: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    made = root.__new__(kind) if core is None else root.__new__(kind, core)
    if root is dict:  # or json would take it for empty without asking
        dict.__setitem__(made, None, None)
    return made
