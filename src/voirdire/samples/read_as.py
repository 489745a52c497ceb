"""The line that says what was read as what."""

from collections import defaultdict
from collections.abc import Mapping

from voirdire.errors import listed
from voirdire.files.columns import ALIASES, MESSAGES
from voirdire.samples.formats.format import Format
from voirdire.samples.sources import Source

_ORDER = (
    "answer",
    "answer_a",
    "answer_b",
    "conversation",
    "question",
    "context",
    "reference",
    "model",
    "task",
)
_MOST_FILES, _MOST_KINDS = 3, 4


def description(known: Format | None, origins: Mapping[str, str]) -> str:
    """`origins` says where each field was found."""
    named = {"conversation" if field == MESSAGES else field: origin for field, origin in origins.items()}
    fields = sorted(named, key=[*_ORDER, *ALIASES, *named].index)
    parts = [f"{field} from {named[field]}" for field in fields if named[field] != field]
    if own := [field for field in fields if named[field] == field]:
        parts.append(f"{', '.join(own)} by {'that name' if len(own) == 1 else 'those names'}")
    return f"{known.name if known else 'a table'}: {'; '.join(parts)}"


def read_as(descriptions: Mapping[Source, str]) -> str:
    """Files are named without their folders, since the report is passed on."""
    alike = defaultdict(list)
    for source, text in descriptions.items():
        alike[text].append(source.name.encode(errors="replace").decode())
    said = [f"Read {listed(names, _MOST_FILES)} as {text}." for text, names in alike.items()]
    rest = sum(len(names) for names in list(alike.values())[_MOST_KINDS:])
    return " ".join(said[:_MOST_KINDS] + ([f"Further files with other columns: {rest}."] if rest else []))
