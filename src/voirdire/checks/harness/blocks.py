"""The code in an answer, without the prose and the examples around it."""

import ast
import builtins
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
_USAGE = re.compile(
    r"^[ \t]*#[^\w\n]*(?=example|usage|sample usage|demo|driver|test|\w*beispiel|verwendung)"
    r"(?:(?:example|usage|use|sample|demo|driver|test|testing|code|case|call|run|of|the|function"
    r"|\w*beispiel\w*|verwendung)s?\b[^\w\n]*)+$",
    re.MULTILINE | re.IGNORECASE,
)
_DEFINED = re.compile(r"^(?:async def|def|class) +(\w+)", re.MULTILINE)
_ELISION = re.compile(r"^[ \t]*(?:(?:# *)?\.\.\..*|pass)$", re.MULTILINE)
_NO_CODE = re.compile(r"(\"{3}|'{3})(?s:.*?)\1|#.*")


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


def _called(code: ast.AST) -> set[str]:
    """The functions that a statement calls by name as it runs."""
    if isinstance(code, (*_DEFINITIONS, ast.Lambda)):
        return set()
    own = {code.func.id} if isinstance(code, ast.Call) and isinstance(code.func, ast.Name) else set()
    return own.union(*map(_called, ast.iter_child_nodes(code)))


def _lines(text: str) -> list[str]:
    code = _NO_CODE.sub("", _ELISION.sub("", textwrap.dedent(text)))
    return [line.rstrip() for line in code.splitlines() if line.strip()]


def _is_an_excerpt(text: str, earlier: str) -> bool:
    """Whether it repeats earlier code, but breaks off inside a definition or leaves a part out."""
    own, whole = _lines(text), _lines(earlier)
    if _ELISION.search(text) and set(own) < set(whole):
        return True
    return any(whole[n - len(own) : n] == own and whole[n][0].isspace() for n in range(len(own), len(whole)))


def _code_and_usage(text: str, tree: ast.Module, functions: set[str]) -> list[ast.Module]:
    """Parted at a comment such as `# Example usage`, and without the likes of `area = area(2)`."""
    body = [n for n in tree.body if not (isinstance(n, ast.Assign) and functions & _bound(n) & _called(n))]
    for heading in _USAGE.finditer(text):
        line = text.count("\n", 0, heading.end()) + 1
        if not any(node.lineno <= line <= (node.end_lineno or 0) for node in body):
            n = sum(node.lineno < line for node in body)
            return [ast.Module(body[:n], []), ast.Module(body[n:], [])]
    return [ast.Module(body, [])]


def _versions(texts: list[str], wanted: set[str], answer: str) -> list[Part]:
    """Nothing if no block defines what the tests want."""
    trees: list[ast.Module] = []
    sound: list[str] = []
    functions: set[str] = set()
    broken: dict[str, str] = {}
    for text in texts:
        defined = wanted.intersection(_DEFINED.findall(textwrap.dedent(text)))
        functions |= defined
        is_cut_off = answer.endswith(text)
        if defined and not is_cut_off and any(_is_an_excerpt(text, earlier) for earlier in sound):
            continue
        if tree := _parsed(text):
            sound.append(text)
            trees += _code_and_usage(text, tree, functions)
            broken = {name: code for name, code in broken.items() if name not in _bound(tree)}
        elif is_cut_off or len(_lines(text)) > 1:  # a signature alone is no version
            broken |= dict.fromkeys(defined, text)
    if not any(wanted & _bound(tree) for tree in trees):
        return []
    return [Part(text, True) for text in broken.values()] or list(_without_examples(trees, wanted))


def parts_of(answer: str, wanted: set[str]) -> list[Part]:
    """What to run, in order. `wanted` are the names that the tests look for."""
    answer = _ONE_LINE.sub("\\1\n", answer.replace("\r\n", "\n"))
    if whole := _parsed(answer):
        return _versions([answer], wanted, answer) or [Part(whole, True)]
    blocks = list(_blocks(answer))
    marked = [text for mark, text in blocks if mark in _PYTHON]
    unmarked = [text for mark, text in blocks if not mark]
    unopened = re.split("```|~~~", answer)[:1]
    for texts in (marked, [text for mark, text in blocks if mark in ("", *_PYTHON)], unopened + marked):
        if parts := _versions(texts, wanted, answer):
            return parts
    texts = marked or unmarked or [answer]
    if _parsed(unopened[0]) and unopened[0].strip() and not marked:
        texts = unopened
    return [Part(_parsed(text) or text, True) for text in texts]


def _without_examples(trees: list[ast.Module], wanted: set[str]) -> Iterator[Part]:
    """After the last block that the tests need, only what that one may need in turn is run."""
    required = [tree for tree in trees if wanted & _bound(tree)]
    needed = set().union(*map(_used, required)) - set().union(*map(_bound, required))
    last = trees.index(required[-1])
    final = {name: tree for tree in required for name in wanted & _bound(tree)}.values()
    for tree in trees[: last + 1]:
        if tree in final or tree not in required:
            yield Part(tree, tree in final)
        else:  # a draft, or the faulty code of the question
            yield from (Part(ast.Module([n], []), False) for n in tree.body if not wanted & _called(n))
    for tree in trees[last + 1 :]:
        needed |= set().union(*(_used(node) for node in tree.body if isinstance(node, _DEFINITIONS)))
        needed -= vars(builtins).keys()
        for node in tree.body:
            if isinstance(node, (ast.Import, ast.ImportFrom, *_DEFINITIONS)) or _bound(node) & needed:
                yield Part(ast.Module([node], []), False)
