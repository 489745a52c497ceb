"""Conclusions and tables as Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable
from typing import Any

from voirdire.results.text_tables import TextTable

_SYNTAX = re.compile(r"[\\`*_\[\]<>|!#&~$@]|:(?=//)")
# GitHub finds mentions, references, links and emoji after it has taken the backslashes out, but not in code.
_LIVE = re.compile(
    r"((?:(?<!\w)@[\w/-]+|[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|(?:#|\bGH-)\d+"
    r"|\b(?:https?://|ftp://|www\.)[^\s|`<>]*|(?<!\w):[\w+-]+:)+)",
    re.IGNORECASE,
)
_COMMAND = re.compile(r"(?<!\S)(`[a-z-][^`“”]{2,}`)(?=[.,;:)]?(?: |$))")
_STARTS_A_BLOCK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")


def text(value: Any) -> str:
    """Markdown that shows the value and does nothing."""
    return _inert(" ".join(str(value).split()))


def _inert(line: str) -> str:
    parts = _LIVE.split(line)
    return "".join(f"`{part}`" if n % 2 else _SYNTAX.sub(r"\\\g<0>", part) for n, part in enumerate(parts))


def paragraph(value: Any) -> str:
    """A command or a setting in backticks is set as code."""
    parts = _COMMAND.split(" ".join(str(value).split()))
    return _STARTS_A_BLOCK.sub(r"\1\\", "".join(x if n % 2 else _inert(x) for n, x in enumerate(parts)))


def section(title: str, sentences: Iterable[str]) -> str:
    return "\n".join([f"## {text(title)}\n", *(f"- {paragraph(sentence)}" for sentence in sentences)])


def table(cells: TextTable) -> str:
    lines = ["| " + " | ".join(map(text, line)) + " |" for line in (cells.headers, *cells.rows)]
    lines.insert(1, "|---" * len(cells.headers) + "|")
    body = "\n".join(lines) if cells.rows else "None."
    return "\n\n".join(filter(None, [f"## {text(cells.title)}", body, paragraph(cells.footnote)]))
