"""The line that says what was read as what."""

from collections import defaultdict
from collections.abc import Mapping

from voirdire.errors import listed
from voirdire.files.columns import ALIASES, ANSWERS, MESSAGES, SOURCES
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


def description(
    known: Format | None,
    notes: Mapping[str, str],
    headers: Mapping[str, str],
    chosen: Mapping[str, str | None],
) -> str:
    """`headers` are those of the fields that were found, and `notes` come from the format's mapping."""
    named = {"conversation" if field == MESSAGES else field: header for field, header in headers.items()}
    if known:
        found = {"answer", *named}
        named = {
            field: header
            for field, header in named.items()
            if known.plain_with or field in (*SOURCES, "system")
        }
        named |= {field: origin for field, origin in known.origins.items() if field in found} | dict(notes)
    named |= {"conversation" if field == MESSAGES else field: name for field, name in chosen.items() if name}
    if named.keys().isdisjoint(ANSWERS) and (
        turns := named.pop("conversation", None) or named.get("question")
    ):
        named["answer"] = f"the last assistant turn of {turns}"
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
