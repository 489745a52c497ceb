"""Figures as people read them, alike in the terminal, the viewer and Prefect's artifacts."""

import math
from collections.abc import Mapping
from typing import Any

PARTIAL = "*"
PARTIAL_MEANS = f"{PARTIAL} Partly rated: something that counts in it is missing, unrated or undecided."
POOLED_MEANS = "they lean on the judges' error on the other models, and can miss a bias towards just one."
WEIGHTED_MEANS = "Weighted to stand for all answers, so the figures differ from the counts."


def percent(share: float | None) -> str:
    """Never rounds to 0 or 100 % what is neither."""
    if share is None:
        return "-"
    near_an_end = 1e-9 < share < 0.01 or 0.99 < share < 1 - 1e-9
    return f"{min(max(share, 0.001), 0.999):.1%}" if near_an_end else f"{share:.0%}"


def coverage(share: float | None) -> str:
    """Rounded down to a tenth of a percent, so that it never seems to meet a floor that it misses."""
    return "-" if share is None else f"{math.floor(share * 1000 + 1e-9) / 10:g}%"


def setting(share: float) -> str:
    """A share that the user set, with all its digits."""
    return f"{share * 100:.10g}%"


def sentence(text: str) -> str:
    """With a full stop, unless it ends in a mark of its own."""
    return text if text.endswith((".", "?", "!")) else f"{text}."


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def is_partial(row: Mapping[str, Any]) -> bool:
    """Whether a score rests on only a part of what should count in it."""
    return bool(row["best_case"] - row["worst_case"] > 1e-9)


def mark(row: Mapping[str, Any]) -> str:
    return PARTIAL if row["score"] is not None and is_partial(row) else ""


def dollars(cost: float | None) -> str:
    return "-" if cost is None else f"${cost:,.2f}" if cost >= 1 or not cost else f"${cost:.4f}"


def interval(row: Mapping[str, Any], name: str, digits: int = 2) -> str:
    """`0.71 (0.65 to 0.77)`, from the columns `name`, `name_low` and `name_high`."""
    stem = "ci" if name in ("score", "difference", "rating") else name
    point, low, high = row[name], row[f"{stem}_low"], row[f"{stem}_high"]
    if point is None:
        return "-"
    return f"{point:.{digits}f}" + ("" if low is None else f" ({low:.{digits}f} to {high:.{digits}f})")


def signed(number: float) -> str:
    return f"{round(number, 3) + 0.0:+.3f}"


def signed_interval(row: Mapping[str, Any]) -> str:
    """`-0.086 (-0.183 to +0.012)`, from the columns difference, ci_low and ci_high."""
    ends = "" if row["ci_low"] is None else f" ({signed(row['ci_low'])} to {signed(row['ci_high'])})"
    return signed(row["difference"]) + ends


def place(row: Mapping[str, Any]) -> str:
    """A rank, with the range that ties leave open."""
    if row["rank"] is None:
        return "-"
    tied = row["rank_best"] != row["rank_worst"]
    return f"{row['rank']} ({row['rank_best']}–{row['rank_worst']})" if tied else str(row["rank"])


def win_rate(row: Mapping[str, Any], name: str = "win_rate") -> str:
    """`61% (55 to 67)`. An end is never rounded to a half, or across it."""
    if row[name] is None or row[f"{name}_low"] is None:
        return percent(row[name])
    ends = [100 * row[f"{name}_{end}"] for end in ("low", "high")]
    low, high = (f"{x:.{next((n for n in range(4) if round(x, n) != 50), 0)}f}" for x in ends)
    return f"{percent(row[name])} ({low} to {high})"


def points(row: Mapping[str, Any], name: str) -> str:
    """A rating with its interval."""
    return interval(row, name, 0)


def sides(matchup: Mapping[str, Any]) -> tuple[str, str]:
    return matchup["model_a"] or "answer A", matchup["model_b"] or "answer B"
