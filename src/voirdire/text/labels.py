"""The closed list of ways to write yes and no, and numbers with either decimal mark."""

import re
import unicodedata

TRUTHS = dict.fromkeys(("true", "yes", "ja", "wahr"), "true")
TRUTHS |= dict.fromkeys(("false", "no", "nein", "falsch"), "false")
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[+-]?\d\d?)?")


def folded(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def truth(label: str) -> str | None:
    """`true` or `false` if the whole label says so."""
    return TRUTHS.get(folded(label))


def number(label: str) -> float | None:
    text = folded(label).replace("−", "-")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None
