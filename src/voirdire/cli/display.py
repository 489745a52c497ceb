"""The terminal. Users' text is printed as it is: never as markup, never as control codes."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from voirdire.results.conclusions.conclusion import Conclusion
    from voirdire.results.text_tables import TextTable

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNWRAPPED = 10_000


def _console(stderr: bool) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    return Console(
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        width=None if stream.isatty() else _UNWRAPPED,
    )


out, err = _console(False), _console(True)


def plain(value: Any) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else _CONTROL.sub("\ufffd", str(value))


def say(text: str = "", style: str = "") -> None:
    out.print(Text(plain(text), style), soft_wrap=True)


def warn(text: str) -> None:
    err.print(Text(plain(text), "yellow"), soft_wrap=True)


def complain(text: str) -> None:
    err.print(Text(plain(text), "bold red"), soft_wrap=True)


def show_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """On a terminal it is wrapped to fit. Elsewhere each row stays one line."""
    lines = [[plain(cell) for cell in row] for row in (headers, *rows)]
    if len(lines) == 1:
        return
    if title:
        say(f"\n{title}", "bold")
    if out.is_terminal:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for header in lines[0]:
            table.add_column(Text(header), overflow="fold")
        for line in lines[1:]:
            table.add_row(*map(Text, line))
        out.print(table)
        return
    widths = [min(60, max(map(len, column))) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(c.replace("\n", "\\n").ljust(w) for c, w in zip(line, widths, strict=True)).rstrip())


def show_tables(text_tables: Iterable["TextTable"]) -> None:
    for text_table in text_tables:
        show_table(text_table.title, text_table.headers, text_table.rows)
        if text_table.footnote:
            say(text_table.footnote)


def show_conclusions(sections: Mapping[str, Sequence["Conclusion"]]) -> None:
    """Without those that fail the run, which go to stderr at the end."""
    for title, said in sections.items():
        if shown := [one for one in said if not one.fails_run]:
            say(f"\n{title}", "bold")
        for one in shown:
            say(one.text, {"serious": "red", "warning": "yellow"}.get(one.severity, ""))


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=1, default=str, allow_nan=False))
