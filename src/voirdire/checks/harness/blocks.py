"""The code in an answer, without the prose and the examples around it."""

import ast
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

# A fence may follow prose on its line. One that prose follows is a mention, unless it names Python.
_OPENING = re.compile(
    r"""(?:^[ \t]*(?P<first>`{3,}|~{3,})(?![`~])[ \t]*\{?\.?(?P<mark>[\w+#-]*)[^`\n]*\n
    | (?P<later>`{3,}|~{3,})[ \t]*(?P<word>[\w+#-]*)[ \t]*\n
    | (?P<inline>`{3,})(?P<python>python3?|py)[ \t]+)""",
    re.MULTILINE | re.VERBOSE | re.IGNORECASE,
)
_ONE_LINE = re.compile(r"(```(?:python3?|py)?)[ \t]+(?=(?:async def|def|class|import|from) )", re.IGNORECASE)
_PYTHON = ("python", "python3", "py", "py3")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Part(NamedTuple):
    code: ast.Module | str
    """Text where it is no Python, so that running it says why."""
    required: bool
    """Whether an error in it fails the answer."""


def _parsed(code: str) -> ast.Module | None:
    for text in (code, textwrap.dedent(code), _as_indented_as_the_first_line(code)):
        with suppress(SyntaxError, ValueError):
            return ast.parse(text, "answer")
    return None


def _as_indented_as_the_first_line(code: str) -> str:
    first = code.lstrip("\n")
    return re.sub(rf"(?m)^[ \t>]{{0,{len(first) - len(first.lstrip(' >'))}}}", "", code)


def _blocks(answer: str) -> Iterator[tuple[str, str]]:
    """Each block's language and text. A fence inside a string or a comment does not close it."""
    at = 0
    while start := _OPENING.search(answer, at):
        fence = start["first"] or start["later"] or start["inline"]
        mark = (start["mark"] or start["word"] or start["python"] or "").lower()
        rest = answer[start.end() :]
        ends = [(end.start(), end.end()) for end in re.finditer(f"{fence[:3]}+", rest)][:20]
        ends = [end for end in ends if not _is_in_a_comment(rest, end[0])] + [(len(rest), len(rest))]
        end = ends[0]
        if mark in ("", *_PYTHON):
            end = next((end for end in ends if _parsed(rest[: end[0]])), end)
        yield mark, rest[: end[0]]
        at = start.end() + end[1]


def _is_in_a_comment(text: str, at: int) -> bool:
    before, after = text[:at].rpartition("\n")[2], text[at:].partition("\n")
    return "#" in before and text[at : at + 3] in after[2] and bool(_parsed(text[:at]))


def _bound(code: ast.AST) -> set[str]:
    """The names that it defines or assigns at the top level."""
    if isinstance(code, _DEFINITIONS):
        return {code.name}
    if isinstance(code, ast.Name):
        return {code.id} if isinstance(code.ctx, ast.Store) else set()
    return set().union(*map(_bound, ast.iter_child_nodes(code)))


def _used(code: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(code) if isinstance(node, ast.Name)}


def parts_of(answer: str, wanted: set[str]) -> list[Part]:
    """What to run, in order. `wanted` are the names that the tests look for."""
    answer = _ONE_LINE.sub("\\1\n", answer.replace("\r\n", "\n"))
    if whole := _parsed(answer):
        return [Part(whole, True)]
    blocks = list(_blocks(answer))
    marked = [text for mark, text in blocks if mark in _PYTHON]
    unmarked = [text for mark, text in blocks if not mark]
    unopened = re.split("```|~~~", answer)[:1]
    for texts in (marked, [text for mark, text in blocks if mark in ("", *_PYTHON)], unopened + marked):
        trees = [tree for text in texts if (tree := _parsed(text))]
        if any(wanted & _bound(tree) for tree in trees):
            return list(_without_examples(trees, wanted))
    texts = marked or unmarked or [answer]
    if _parsed(unopened[0]) and unopened[0].strip() and not marked:
        texts = unopened
    return [Part(_parsed(text) or text, True) for text in texts]


def _without_examples(trees: list[ast.Module], wanted: set[str]) -> Iterator[Part]:
    """After the last block that the tests need, only what that one may need in turn is run."""
    required = [tree for tree in trees if wanted & _bound(tree)]
    needed = set().union(*map(_used, required)) - set().union(*map(_bound, required))
    last = trees.index(required[-1])
    for tree in trees[: last + 1]:
        yield Part(tree, tree in required)
    for tree in trees[last + 1 :]:
        needed |= set().union(*(_used(node) for node in tree.body if isinstance(node, _DEFINITIONS)))
        for node in tree.body:
            if isinstance(node, (ast.Import, ast.ImportFrom, *_DEFINITIONS)) or _bound(node) & needed:
                yield Part(ast.Module([node], []), False)
