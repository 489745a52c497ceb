"""Importing the user's own modules as they are now. A notebook or a server outlives an edit."""

import ast
import importlib
import importlib.util
import pkgutil
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import psutil

_texts: dict[Path, bytes | None] = {}
"""Each source file as it was when it was imported."""
_brought: dict[Path, set[str]] = {}
"""For a project's folder, the modules that were new after importing its checks."""


def resolve(name: str, folder: Path) -> Any:
    """The object called `name`, from the folder or from what is installed."""
    for other in _brought.keys() - {folder}:  # its modules may have the same names
        _forget({n for n in _brought.pop(other) if (file := _source(n)) and file.is_relative_to(other)})
    brought = _brought.setdefault(folder, set())
    named = set(_with_parents(name.partition(":")[0]))
    used = _used_by(named | brought)
    if any(map(_is_edited, used.values())):
        # A package that is imported anew would lack the submodules that stayed behind.
        _forget({n for n in list(sys.modules) if not used.keys().isdisjoint(_with_parents(n))})
    importlib.invalidate_caches()
    before = set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        return pkgutil.resolve_name(name)
    finally:
        sys.path.remove(str(folder))
        brought.update(filter(_source, set(sys.modules) - before))
        for file in _used_by(named | brought).values():
            _texts.setdefault(file, _read(file))


@cache
def _installed() -> tuple[str, ...]:
    return (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def _source(name: str) -> Path | None:
    """The file of an imported module, if it is the user's own and can be imported again."""
    if name not in sys.modules or name.partition(".")[0] in ("__main__", "voirdire"):
        return None
    file = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
    return Path(file) if file.endswith(".py") and not file.startswith(_installed()) else None


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except OSError:
        return None


def _is_edited(file: Path) -> bool:
    if file in _texts:
        return _read(file) != _texts[file]
    # The program imported it, at some time since it started. That time is known to a second or so.
    return not file.exists() or file.stat().st_mtime > psutil.Process().create_time() - 2


def _used_by(names: set[str]) -> dict[str, Path]:
    """The user's modules among these, and those that they import, however indirectly."""
    found: dict[str, Path] = {}
    while names:
        name = names.pop()
        if file := _source(name):
            found[name] = file
            names |= _imports(_read(file) or b"", sys.modules[name].__package__) - found.keys()
    return found


@lru_cache(maxsize=256)
def _imports(source: bytes, package: str | None) -> frozenset[str]:
    names: set[str] = set()
    with suppress(SyntaxError, ValueError, ImportError):  # importing it will say what is wrong
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names.update(*(_with_parents(alias.name) for alias in node.names))
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names.update(*(_with_parents(f"{base}.{alias.name}") for alias in node.names))
    return frozenset(names)


def _with_parents(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition(".")[0]


def _forget(names: set[str]) -> None:
    for name in names:
        if file := _source(name):
            _texts.pop(file, None)
            # Python trusts its bytecode after an edit that keeps the size and falls in the same second.
            with suppress(OSError):
                Path(importlib.util.cache_from_source(str(file))).unlink()
            del sys.modules[name]
