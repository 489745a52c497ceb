"""The tests' process: it runs the tests, and reports."""

import ast
import importlib
import inspect
import os
import re
import signal
import socket
import sys
import traceback
import types
from collections.abc import Iterator
from typing import Any, NoReturn

from . import relays
from .guard import Guard
from .mirrors import is_dunder, is_mirror
from .names import Names, wanted_by
from .plain import is_standard
from .report import Report
from .surroundings import Surroundings

BEFORE, AFTER = ("setup", "setup_method", "setUp"), ("teardown", "teardown_method", "tearDown")


class Failed(Exception):
    """With what to report."""


def _call(test: Any) -> None:
    """A test with parameters is one that the other tests call."""
    parameters = inspect.signature(test, follow_wrapped=False).parameters.values()
    if any(p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD for p in parameters):
        return
    if inspect.iscoroutine(result := test()):
        result = importlib.import_module("asyncio").run(result)
    if result is False:
        raise Failed(f"AssertionError: {test.__name__} returned False")


def _run_class(kind: Any) -> None:
    if hasattr(kind, "setup_class"):
        kind.setup_class()
    for name in (name for name in dir(kind) if name.startswith("test") and callable(getattr(kind, name))):
        case = kind()
        for step in (getattr(case, step) for step in (*BEFORE, name, *AFTER) if hasattr(case, step)):
            is_told = step.__name__.endswith("_method") and step.__name__ != name
            step(getattr(case, name)) if is_told and inspect.signature(step).parameters else _call(step)


def _run_cases(cases: list[type]) -> int:
    """How many were not skipped."""
    import unittest

    suite = unittest.TestSuite(map(unittest.defaultTestLoader.loadTestsFromTestCase, cases))
    result = suite.run(unittest.TestResult())
    for _, problem in result.errors + result.failures:
        raise Failed(problem[-400:].strip())
    if not result.wasSuccessful():
        raise Failed("a test passed that is expected to fail")
    return max(0, result.testsRun - len(result.skipped))


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        is_main = isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
        yield from node.body if isinstance(node, ast.If) and is_main else [node]


class TestRun:
    def __init__(self, end: socket.socket, child: int, report: Report, tests: str) -> None:
        self._child, self._report, self._source = child, report, tests
        self._tests = ast.parse(tests, "tests")
        self._checks = 0
        names = {node.id for node in ast.walk(self._tests) if isinstance(node, ast.Name)}
        self._guard = Guard(end, self._lost, report, names | wanted_by(self._tests))

    def judge(self, answer: str) -> NoReturn:
        try:
            told_something = self._run(answer)
        except Failed as error:
            self._report.end("false", str(error))
        except BaseException as error:
            if type(error) is getattr(sys.modules.get("unittest"), "SkipTest", None):
                self._report.end("unrated", "the tests skip themselves")
            self._report.end("false", self._described(error))
        if not told_something:
            self._report.end("unrated", "none of the tests ran")
        self._report.end("true", "the tests pass")

    def _run(self, answer: str) -> bool:
        guard, module = self._guard, types.ModuleType("__main__")
        imports = [ast.unparse(node) for node in self._tests.body if _is_a_standard_import(node)]
        guard.ask("prepare", answer)
        loaded: Any = guard.ask("load", answer, list(wanted_by(self._tests)), imports)
        guard.ask("setattr", loaded, "__all__", [])  # `import *` must not replace Python's names
        self._prepare()
        builtins = Names(self._tests, loaded, guard.ask)
        names = vars(module)
        names |= {"__builtins__": builtins, "__check__": self._count}
        if re.search(r"\b(globals|locals|vars|dir)\(\)", self._source):  # they look for the answer's names
            names |= {name: builtins[name] for name in dir(loaded) if not (name in names or is_dunder(name))}
        sys.modules |= {"answer": loaded, "__main__": module}
        guard.surroundings = Surroundings(self._tests, names, answer)
        for node in ast.walk(self._tests):
            if isinstance(node, ast.Assert):
                count = ast.Call(ast.Name("__check__", ast.Load()), [], [])
                node.test = ast.BoolOp(ast.Or(), [count, node.test])
        try:
            exec(compile(ast.fix_missing_locations(self._tests), "tests", "exec"), names)
        except SystemExit as ending:
            is_from_main = isinstance(ending.code, types.SimpleNamespace)  # sys.exit(unittest.main())
            if guard.values.is_foreign(ending) or (ending.code and not is_from_main):
                raise
        self._discover(names)
        return bool(self._checks or builtins.is_used or guard.has_called)

    def _count(self) -> None:
        self._checks += 1

    def _prepare(self) -> None:
        self._guard.inspect_mirrors(self._source)
        if "unittest" in self._source:  # the cases are run afterwards
            unittest = importlib.import_module("unittest")
            vars(unittest)["main"] = lambda *_, **__: types.SimpleNamespace(result=unittest.TestResult())
        relays.connect(self._source, self._guard.ask)

    def _discover(self, names: dict[str, Any]) -> None:
        statements = {
            ast.unparse(node) for node in _statements(self._tests.body) if isinstance(node, ast.Expr)
        }
        used = {node.id for node in ast.walk(self._tests) if isinstance(node, ast.Name)}
        case = getattr(sys.modules.get("unittest"), "TestCase", ())
        own = {name: test for name, test in names.items() if not is_mirror(test)}
        classes = [kind for kind in own.values() if isinstance(kind, type) and kind.__module__ == "__main__"]
        for name, test in own.items():
            if name.startswith("test") and inspect.isfunction(test) and f"{name}()" not in statements:
                _call(test)
        for kind in classes:
            is_a_mixin = bool(kind.__subclasses__()) and not kind.__name__.startswith("Test")
            is_a_helper = "test" not in kind.__name__.lower() and kind.__name__ in used
            if not (issubclass(kind, case) or is_a_mixin or is_a_helper):
                _run_class(kind)
        if cases := [kind for kind in classes if issubclass(kind, case)]:
            self._checks += _run_cases(cases)

    def _described(self, error: BaseException) -> str:
        lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if _is_in_the_tests(frame)]
        where = f" in `{self._source.splitlines()[lines[-1] - 1].strip()}`" if lines else ""
        return f"{type(error).__name__}{where}: {error}".removesuffix(": ")

    def _lost(self) -> NoReturn:
        """The answer's process has hung up."""
        status = os.waitpid(self._child, 0)[1]
        if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGKILL:
            self._report.end("unrated", "the code was killed, as when the host runs out of memory")
        self._report.end("false", "ended before the tests did")


def _is_in_the_tests(frame: types.FrameType) -> bool:
    return frame.f_code.co_filename == "tests"


def _is_a_standard_import(node: ast.stmt) -> bool:
    if isinstance(node, ast.Import):
        return all(is_standard(alias.name) for alias in node.names)
    return isinstance(node, ast.ImportFrom) and is_standard(node.module or "")
