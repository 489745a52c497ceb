"""The sentences on a row of `matchups`: two models, or the answers A and B of pairs without names."""

from collections.abc import Iterator

from voirdire.results.conclusions.board import COMPLETE, MORE_TASKS
from voirdire.results.conclusions.conclusion import FOUND, NOTE, SERIOUS, WARNING, Conclusion
from voirdire.row import Row
from voirdire.wording import counted, percent, sides, win_rate

KEPT = 2 / 3
"""A lead of which less than this is left at equal length may be due to length."""
_NO_FIGURE = 0.8
"""An interval this wide says nothing."""


def in_full(row: Row) -> Iterator[Conclusion]:
    yield result(row)
    a, _ = sides(row)
    if row["corrected"] is not None:
        text = f"Corrected by {row['labels']:,} labelled battles, {a} wins {win_rate(row, 'corrected')}."
        yield Conclusion(FOUND, NOTE, "corrected", text)
    if row["longer_wins"] is not None:
        yield _length(row)
    if row["shown_first"] is not None:
        first, second = percent(row["shown_first"]), percent(row["shown_second"])
        text = f"By position, {a} wins {first} when it is shown first and {second} when it is shown second."
        yield Conclusion(FOUND, NOTE, "position", text)


def result(row: Row) -> Conclusion:
    """It says "is ahead" only where nothing in the results speaks against that."""
    a, b = sides(row)
    text = f"On {row['criterion']}, {a} wins {win_rate(row)} against {b}"
    if row["model_a"]:
        text += f": {counted(row['wins'], 'win')}, {counted(row['ties'], 'tie')} and "
        text += f"{counted(row['losses'], 'loss', 'losses')}."
    else:
        text += f". The panel prefers A in {row['wins']:,} and B in {row['losses']:,} of "
        text += f"{counted(row['battles'], 'pair')}, with {counted(row['ties'], 'tie')}."
    if open_ := _open(row):
        worst, best = percent(row["worst_case"]), percent(row["best_case"])
        text += f" That leaves out {open_}."
        text += f" With those, it could be anything from {worst} to {best}." if worst != best else ""
    severity, kind, verdict, advice = _verdict(row)
    return Conclusion(FOUND, severity, kind, f"{text} {verdict}", advice=advice)


def _side(row: Row, name: str) -> int:
    """1 if the interval is above a half, -1 if it is below, and else 0."""
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    return 0 if low is None else (low > 0.5) - (high < 0.5)


def _verdict(row: Row) -> tuple[str, str, str, str]:
    (a, b), side = sides(row), _side(row, "win_rate")
    by_labels = 0 if row["corrected"] is None else _side(row, "corrected")
    ahead = {1: a, -1: b}
    if by_labels and by_labels != side:
        return (
            SERIOUS if side else WARNING,
            "labels_differ",
            f"But the labels put {ahead[by_labels]} ahead.",
            "",
        )
    if not side:
        why = (
            "It takes two tasks to tell a lead from chance."
            if row["tasks"] < 2
            else "Neither is surely ahead."
        )
        return NOTE, "tie", why, MORE_TASKS if row["model_a"] else ""
    end, case = ("win_rate_low", "worst_case") if side > 0 else ("win_rate_high", "best_case")
    reach = row[end] + row[case] - row["win_rate"]
    if side * (reach - 0.5) <= 0:
        by_chance = f"Allowing for chance too, it could be {percent(min(max(reach, 0), 1))}. "
        why = by_chance if side * (row[case] - 0.5) > 0 else ""
        return WARNING, "incomplete", f"{why}So {ahead[side]} is not surely ahead.", COMPLETE
    if row["corrected"] is not None and not by_labels:
        return WARNING, "labels_differ", f"The labels do not confirm that {ahead[side]} is ahead.", ""
    if may_be_length(row):
        return (
            WARNING,
            "length",
            f"The lead of {ahead[side]} is not chance, but length could explain that.",
            "",
        )
    return NOTE, "wins", f"So {ahead[side]} is ahead.", ""


def may_be_length(row: Row) -> bool:
    """Whether a lead is not sure at equal length, and it shrinks there or length picks the winner as well."""
    side = _side(row, "win_rate")
    if not side or _side(row, "equal_length") == side or row["longer_wins"] is None:
        return False
    most = KEPT * abs(row["win_rate"] - 0.5)
    return bool(side * (row["equal_length"] - 0.5) < most or abs(row["longer_wins"] - 0.5) >= most)


def _length(row: Row) -> Conclusion:
    a, _ = sides(row)
    text = f"With length held equal, {a} wins {win_rate(row, 'equal_length')}"
    width = (row["equal_length_high"] or 0) - (row["equal_length_low"] or 0)
    text += ", which is too wide to tell." if width > _NO_FIGURE else "."
    text += f" {'Its answer' if row['model_a'] else 'It'} is the longer one in {percent(row['longer'])} of "
    text += f"the battles, and the longer answer wins {percent(row['longer_wins'])}."
    return Conclusion(FOUND, WARNING if may_be_length(row) else NOTE, "length", text)


def _open(row: Row) -> str:
    parts = [counted(row["unrated"], "unrated battle")] if row["unrated"] else []
    for name, forfeits in zip(sides(row), (row["forfeits_a"], row["forfeits_b"]), strict=True):
        if forfeits:
            parts.append(f"{counted(forfeits, 'battle')} in which {name} failed or is missing")
    if row["void"]:
        parts.append(f"{counted(row['void'], 'battle')} in which neither has an answer")
    return " and ".join(parts)
