"""What the tests set up for the answer: redirected output, mocks, the folder, and names that they provide."""

import ast
import importlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from .plain import is_standard

Place = tuple[str, str]
"""A module, and a name in it."""

_originals: dict[Place, Any] = {}


def _patched(tests: ast.Module) -> Iterator[str]:
    """Dotted names that the tests may replace."""
    yield from ("sys.stdin", "sys.stdout", "sys.stderr")
    for node in ast.walk(tests):
        match node:
            case ast.Attribute(ctx=ast.Store()):
                yield ast.unparse(node)
            case ast.Call(args=[ast.Constant(str(name)), *_]) if "patch" in ast.unparse(node.func):
                yield name
            case ast.Call(args=[owner, ast.Constant(str(name)), *_]):
                if re.search(r"(patch\.object|setattr)$", ast.unparse(node.func)):
                    yield f"{ast.unparse(owner)}.{name}"


def _expectations(tests: ast.Module) -> Iterator[str]:
    """Variables that may hold what is expected: the tests compare with them, or go through them."""
    for node in ast.walk(tests):
        match node:
            case ast.For(iter=cases) | ast.comprehension(iter=cases):
                yield from (part.id for part in ast.walk(cases) if isinstance(part, ast.Name))
            case ast.Compare(one, _, [other]) | ast.Call(ast.Attribute(attr="assertEqual"), [one, other, *_]):
                if all(any(isinstance(part, ast.Name) for part in ast.walk(side)) for side in (one, other)):
                    yield from (side.id for side in (one, other) if isinstance(side, ast.Name))


def _provided(tests: ast.Module) -> Iterator[Place]:
    """What the tests define that the answer may use. Their own helpers do not replace the answer's."""
    used = {node.id for node in ast.walk(tests) if isinstance(node, ast.Name)}
    withheld = set(_expectations(tests))
    for node in tests.body:
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) if name in used:
                yield "builtins", name
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield "answer", name
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) if name not in withheld:
                yield "answer", name


def _setting() -> tuple[Any, ...]:
    return os.getcwd(), tuple(os.environ.items()), tuple(sys.argv)  # noqa: PTH109  (it is slow to import)


class Surroundings:
    def __init__(self, tests: ast.Module, names: dict[str, Any], answer: str) -> None:
        words, assigned = (
            set(re.findall(r"\w+", text)) for text in (answer, str(re.findall("global .*", answer)))
        )
        self._homes = {place: names for place in _provided(tests) if place[1] in words}
        self._assigned = self._homes.keys() & {("answer", name) for name in assigned}
        """The tests' variables that the answer may give a new value."""
        for dotted in _patched(tests):
            module, _, name = dotted.removeprefix("answer.").rpartition(".")
            if is_standard(module):
                with suppress(ImportError):
                    self._homes[module, name] = vars(importlib.import_module(module))
        self._first = {place: home.get(place[1]) for place, home in self._homes.items()}
        self._told = dict(self._first)
        self._setting = _setting()

    def take_back(self, ask: Callable[..., Any]) -> None:
        for place in self._assigned:
            if self._told[place] is not None:
                self._homes[place][place[1]] = self._told[place] = ask("get", sys.modules["answer"], place[1])

    def hand_over(self, ask: Callable[..., Any]) -> None:
        changes: list[Any] = []
        for place, home in self._homes.items():
            if (now := home.get(place[1])) is not self._told[place]:
                self._told[place] = now
                changes.append((place, now is self._first[place], None if now is self._first[place] else now))
        if (setting := _setting()) != self._setting:
            self._setting = setting
            changes.append((None, False, setting))
        if changes:
            ask("adopt", tuple(changes))


def adopt(changes: tuple[Any, ...]) -> None:
    """In the answer's process."""
    for place, is_restored, value in changes:
        if place:
            home = vars(importlib.import_module(place[0]))
            original = _originals.setdefault(place, home.get(place[1]))
            home[place[1]] = original if is_restored else value
        else:
            folder, environment, sys.argv[:] = value
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(environment)
