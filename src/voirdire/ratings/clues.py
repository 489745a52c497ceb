"""What a column's name and values suggest about it."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from voirdire.files.rows import cell_name, column_name
from voirdire.ratings.layout import ROLES
from voirdire.ratings.match import is_empty, outcome
from voirdire.text.labels import folded, number, truth

_MOST_LABELS, _LONGEST_LABEL, _LEAST_NUMBERED = 12, 60, 6
_BOOKKEEPING = re.compile(
    r"(n|num|number|total|count|unnamed)_.*|(.*_)?(count|counts|tokens|time|timestamp|date|duration|seconds|ms"
    r"|latency|cost|len|length|words|chars|index|idx|number|nr|version|seed|temperature|confidence|order|position)"
    r"|.*_(at|by)|row|line|turns?|round|steps?|run|trial|attempts?|retries|batch|fold|year|project|overlap"
    r"|is_labell?ed|was_cancell?ed|(cancell?ed|total)_annotations"
)
_OF_A_CRITERION = re.compile(
    r"is|are|was|has|have|does|did|in|of|on|to|the|with|something|anything|contains|follows|uses|q\d+"
    r"|\w{3,}(ness|ity|ency|ancy|ence|ance|ful|able|heit|keit)|accura(cy|te)|coherent|complete|concise|consistent"
    r"|correct|clear|engagement|empathy|factual|fluent|format|grammar|grounded|hallucinat\w+|harm(less)?|honest"
    r"|natural|overall|polite|relevant|rude|safe(ty)?|solved|style|supported|surprise|tone|toxic"
)
_OF_A_RATER = re.compile(rf"({ROLES}|human|expert|crowd|gold|llm|gpt|claude|gemini|llama|qwen|mistral)\d*")


def is_an_id(header: str) -> bool:
    return column_name(header).endswith("_id")


def is_bookkeeping(header: str, cells: Sequence[Any]) -> bool:
    """Whether it is a counter, a time or the like, by its name or because it numbers the rows."""
    if any(isinstance(cell, list | dict) for cell in cells):
        return True
    texts = list(map(cell_name, cells))
    counts = all(map(str.isdecimal, texts)) and all(float(b) - float(a) == 1 for a, b in pairwise(texts))
    return (counts and len(texts) >= _LEAST_NUMBERED) or bool(_BOOKKEEPING.fullmatch(column_name(header)))


def names_a_rater(header: str) -> bool:
    return any(map(_OF_A_RATER.fullmatch, column_name(header).split("_")))


def names_a_criterion(header: str) -> bool:
    words = column_name(header).split("_")
    return "?" in header or any(_OF_A_CRITERION.fullmatch(word) for word in words if word != "reference")


def labels_in(cells: Sequence[Any]) -> set[str]:
    """Its different values, with numbers rounded. Empty if they are too many or too long for a scale."""
    labels = {
        truth(text) or outcome(text) or folded(text)
        for text in set(map(cell_name, cells))
        if not is_empty(text)
    }
    numbers = [n for label in labels if (n := number(label)) is not None]
    if labels and len(numbers) == len(labels):
        labels = {str(round(n)) for n in numbers}
        labels |= {"true", "false"} if labels <= {"0", "1"} else set()
    return labels if len(labels) <= _MOST_LABELS and all(len(x) <= _LONGEST_LABEL for x in labels) else set()


def is_numeric(cells: Sequence[Any]) -> bool:
    filled = [text for text in set(map(cell_name, cells)) if not is_empty(text)]
    return bool(filled) and all(number(text) is not None for text in filled)
