"""The names that the tests use without defining them: Python's own, and else the answer's."""

import ast
import builtins
import importlib
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .mirrors import is_mirror


def wanted_by(tests: ast.Module) -> set[str]:
    """What the answer has to define. That is one of Python's own names only if the tests use no other."""
    used: set[str] = set()
    taken: set[str] = set()
    own = {"answer", "exit", "quit"}
    for node in ast.walk(tests):
        match node:
            case ast.Name(name, ast.Load()):
                used.add(name)
            case ast.Name(name) | ast.arg(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                own.add(name)
            case ast.ClassDef(name) | ast.ExceptHandler(name=str(name)):
                own.add(name)
            case ast.alias(name, other):
                own.add(other or name.partition(".")[0])
            case ast.ImportFrom("answer", aliases):
                taken.update(alias.name for alias in aliases if alias.name != "*")
            case ast.Attribute(ast.Name("answer"), name):
                taken.add(name)
    return taken | (used - own - vars(builtins).keys()) or used - own


class Names(dict[str, Any]):
    """The tests' builtins."""

    def __init__(self, tests: ast.Module, answer: Any, ask: Callable[..., Any]) -> None:
        wanted = wanted_by(tests)
        super().__init__(__import__=__import__, exit=sys.exit, quit=sys.exit)
        self._answer, self._ask = answer, ask
        self._replaced = {name for name in wanted & vars(builtins).keys() if hasattr(answer, name)}
        self.is_used = False
        for test in (isinstance, issubclass):
            self[test.__name__] = self._also_there(test)
        for node in ast.walk(tests):
            match node:  # `math.isclose` is the real one, though only the answer imports it
                case ast.Attribute(ast.Name(name), part) if name in wanted & sys.stdlib_module_names:
                    with suppress(ImportError):
                        if hasattr(module := importlib.import_module(name), part):
                            self[name] = module

    def __missing__(self, name: str) -> Any:
        if name in vars(builtins) and name not in self._replaced:
            return vars(builtins)[name]
        self.is_used = True
        try:
            return getattr(self._answer, name)
        except AttributeError:
            raise KeyError(name) from None

    def _also_there(self, test: Any) -> Any:
        """A mirror has only some of its original's bases."""
        return lambda value, kind: (
            test(value, kind)
            or (is_mirror(value) and self._ask("inspect", value, "builtins", test.__name__, kind) is True)
        )
