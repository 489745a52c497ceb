"""Refuses tests that would pass every answer, or fail every answer."""

import ast
import re
import sys
from collections import Counter
from collections.abc import Iterator

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_CALLED_BY_NAME = re.compile(
    r"__\w+__|runTest|(async)?(set_?up|tear_?down)(_method|_?class|module)?", re.IGNORECASE
)


def review(tests: ast.Module) -> None:
    """Raises ValueError with what is wrong."""
    nodes = list(ast.walk(tests))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    used |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    for complaint in (*_imports(nodes), *_never_run(tests, used), *filter(None, map(_idle, nodes))):
        raise ValueError(complaint)
    calls = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    only_shows = not calls or any(re.match(r"print$|doctest\.", call) for call in calls)
    if only_shows and not _asserts(tests):
        raise ValueError("the tests hold no `assert`")


def _imports(nodes: list[ast.AST]) -> Iterator[str]:
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module or "." for node in nodes if isinstance(node, ast.ImportFrom)]
    for module in modules:
        if module.partition(".")[0] not in {*sys.stdlib_module_names, "answer"}:
            yield f"the tests import {module}, but the sandbox has only the standard library"


def _is_assertion(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return bool(re.search(r"(\.assert\w+|\.fail|\bexit)$", ast.unparse(node.func)))
    return isinstance(node, ast.Assert)


def _asserts(*code: ast.AST) -> bool:
    return any(_is_assertion(n) or isinstance(n, ast.Raise) for part in code for n in ast.walk(part))


def _definitions(code: ast.AST) -> Iterator[_Function | ast.ClassDef]:
    """Those in its own scope."""
    for node in ast.iter_child_nodes(code):
        yield from [node] if isinstance(node, _Function | ast.ClassDef) else _definitions(node)


def _never_run(scope: ast.Module | _Function | ast.ClassDef, used: set[str]) -> Iterator[str]:
    names = Counter(node.name for node in scope.body if isinstance(node, _Function | ast.ClassDef))
    for name, times in names.items():
        if times > 1 and "test" in name.lower() and name not in used:
            yield f"{name} is defined twice, so the first would never run"
    for node in _definitions(scope):
        if node.name not in used and not _CALLED_BY_NAME.fullmatch(node.name):
            yield from _unused(node, scope) if isinstance(node, _Function) else _unused_class(node, scope)
        is_a_case = isinstance(node, ast.ClassDef) and ("test" in node.name.lower() or _is_a_case(node))
        if is_a_case or isinstance(node, _Function) or node.name not in used:
            yield from _never_run(node, used)


def _is_a_case(kind: ast.AST) -> bool:
    return isinstance(kind, ast.ClassDef) and any(ast.unparse(b).endswith("TestCase") for b in kind.bases)


def _unused(function: _Function, scope: ast.AST) -> Iterator[str]:
    name, in_class = function.name, isinstance(scope, ast.ClassDef)
    parameters = len(function.args.args) - len(function.args.defaults) - in_class
    is_patched = any("patch" in ast.unparse(decorator) for decorator in function.decorator_list)
    if name.startswith("test") and (parameters <= 0 or is_patched) and not isinstance(scope, _Function):
        if any(isinstance(n, ast.Yield | ast.YieldFrom) for n in _own_nodes(function)):
            yield f"{name} yields, so it would never run"
        if (
            isinstance(function, ast.AsyncFunctionDef)
            and _is_a_case(scope)
            and "Asyncio" not in ast.unparse(scope)
        ):
            yield f"{name} would never be awaited. Use unittest.IsolatedAsyncioTestCase"
    elif isinstance(scope, ast.Module) or any(map(_is_assertion, ast.walk(function))):
        yield f"nothing calls {name}. Call it, or make it a test_ with no parameters"


def _own_nodes(code: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(code):
        if not isinstance(node, _Function | ast.Lambda):
            yield node
            yield from _own_nodes(node)


def _unused_class(kind: ast.ClassDef, scope: ast.AST) -> Iterator[str]:
    has_tests = any(node.name.startswith(("test", "runTest")) for node in _definitions(kind))
    if has_tests and not isinstance(scope, ast.Module):
        yield f"nothing runs {kind.name}. Move it to the top level"
    if not has_tests and _is_a_case(kind) and len(kind.bases) == 1:
        yield f"{kind.name} has no method whose name starts with test"


def _is_always_true(test: ast.expr) -> bool:
    match test:
        case ast.Tuple([_, *_]) | ast.List([_, *_]) | ast.Set() | ast.ListComp():
            return not any(isinstance(node, ast.Starred) for node in ast.walk(test)) and (
                not isinstance(test, ast.ListComp) or isinstance(test.elt, ast.Compare)
            )
        case ast.GeneratorExp() | ast.Lambda() | ast.JoinedStr():
            return True
        case ast.Constant(str(text)):
            return bool(text)
        case ast.BoolOp(ast.Or(), parts):
            return any(_is_always_true(p) or (isinstance(p, ast.Constant) and bool(p.value)) for p in parts)
    return False


def _idle(node: ast.AST) -> str | None:
    """What is wrong with a statement that looks like a test, and tests nothing."""
    match node:
        case ast.Expr(ast.Compare()):
            return f"`{ast.unparse(node)}` tests nothing. Put `assert` before it"
        case ast.Assert(test) | ast.Call(ast.Attribute(attr="assertTrue"), [test, *_]) if _is_always_true(
            test
        ):
            return f"`{ast.unparse(test)}` is always true. Write `assert condition, message`"
        case ast.Call(ast.Attribute(attr="assertTrue"), [ast.Call(), ast.Constant(int() | float())]):
            return f"`{ast.unparse(node)}` takes its second value for a message. Use assertEqual"
        case ast.Try(body, handlers) if any(_is_assertion(n) for part in body for n in ast.walk(part)):
            if any(map(_swallows, handlers)):
                return f"the `try` on line {node.lineno} hides an assertion that fails"
    return None


def _swallows(handler: ast.ExceptHandler) -> bool:
    caught = ast.unparse(handler.type) if handler.type else "Exception"
    return bool(re.search(r"\b(AssertionError|(Base)?Exception)\b", caught)) and all(
        re.match(r"pass$|continue$|print\(|traceback\.", ast.unparse(step)) for step in handler.body
    )
