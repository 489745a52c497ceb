"""Labels as people write them, matched to a scale."""

from functools import lru_cache

from voirdire.rubric.scale import PAIRWISE, TIE, Level, Scale
from voirdire.text.labels import folded, number, truth

_SHORT = dict.fromkeys(("y", "j", "t", 1.0), "true") | dict.fromkeys(("n", "f", 0.0), "false")
_WINNERS = {f"{who}{gap}{side}": side.upper() for who in ("model", "answer") for gap in "_ " for side in "ab"}
_WINNERS |= dict.fromkeys(("tie (bothbad)", "both_bad", "draw"), TIE)
"""As arenas write who won."""
_OUTCOMES = dict.fromkeys(("pass", "passed", "bestanden"), "true")
_OUTCOMES |= dict.fromkeys(("fail", "failed", "nicht bestanden"), "false")
_EMPTY = {"", "-", "–", "?", "na", "n/a", "#n/a", "nan", "null", "unsure", "unrated"}


def outcome(label: str) -> str | None:
    """`true` for a pass and `false` for a failure, if the whole label says so."""
    return _OUTCOMES.get(folded(label))


def is_empty(label: str) -> bool:
    return folded(label) in _EMPTY


@lru_cache(maxsize=4096)
def level_of(label: str, scale: Scale) -> tuple[Level, float] | None:
    """The level and the score, which for a number between two levels is interpolated."""
    value = number(label)
    if scale.binary and (passed := outcome(label)):  # `false` passes a criterion with `want: false`
        label = max(scale.levels, key=lambda level: level.score * (1 if passed == "true" else -1)).value
    elif scale.binary:
        label = _SHORT.get(folded(label) if value is None else value, label)
    elif scale == PAIRWISE:
        label = _WINNERS.get(label.strip().lower(), label)
    # A spreadsheet turns a level called `true` into WAHR.
    alike = [level for level in scale.levels if truth(label) and truth(level.value) == truth(label)]
    if level := scale.find(label) or (alike[0] if len(alike) == 1 else None):
        return level, level.score
    return scale.between(value) if value is not None else None
