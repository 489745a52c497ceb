"""Messages with all that could be a sample's text left out.

Nothing in a message tells whether it quotes a sample. So what stays is what is known not to: the
wording that stands in voirdire's own source, the names that it is given, line numbers and counts.
"""

import ast
import os
import re
import traceback
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import FrameType

from voirdire.errors import VoirdireError

_SHORTEST_WORDING, _LONGEST_MESSAGE = 8, 5_000
_LINE = re.compile(r"(?:,? line \d+)?[:.]? ?")
_COUNT = re.compile(r"(?<![^\s(])\d{1,3}(,\d{3}){0,2}\Z")


def public_text(message: str, frames: Iterable[FrameType], names: Iterable[str] = ()) -> str:
    """`frames` are those of the code that worded it."""
    message = message[:_LONGEST_MESSAGE]
    kept = [False] * len(message)

    def keep(start: int, end: int) -> None:
        kept[start:end] = [True] * (end - start)

    for file in {frame.f_code.co_filename for frame in frames if _is_ours(frame)}:
        for wording in filter(message.__contains__, _wordings(file)):
            start = message.index(wording)
            keep(start, start + len(wording))
            if wording.startswith(" ") and (count := _COUNT.search(message[:start])):
                keep(*count.span())
    for name in filter(None, names):
        for found in re.finditer(rf"(?<!\w){re.escape(name)}(?!\w){_LINE.pattern}", message):
            keep(*found.span())
    shown = "".join(character if ok else "\0" for character, ok in zip(message, kept, strict=True))
    return re.sub("\0+", "…", shown)


def public_error(error: BaseException, names: Iterable[str] = ()) -> str:
    """Of an error that voirdire did not foresee, only its kind and the place in voirdire's code."""
    if isinstance(error, VoirdireError):
        return public_text(str(error), _frames(error), names)
    ours = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if _is_ours(frame)]
    place = f" in {ours[-1][0].f_globals['__name__']}, line {ours[-1][1]}" if ours else ""
    reason = (
        f" ({os.strerror(error.errno)})" if isinstance(error, OSError) and type(error.errno) is int else ""
    )
    return f"{type(error).__name__}{reason}{place}."


def _frames(error: BaseException | None) -> Iterator[FrameType]:
    while error:
        yield from (frame for frame, _ in traceback.walk_tb(error.__traceback__))
        error = error.__context__


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("voirdire.")


@cache
def _wordings(file: str) -> set[str]:
    """Single words are left out, since a sample may well hold them."""
    nodes = ast.walk(ast.parse(Path(file).read_bytes())) if file.endswith(".py") else ()
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return {text for text in texts if len(text) >= _SHORTEST_WORDING and " " in text}
