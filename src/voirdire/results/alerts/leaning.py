"""Where the judges are surely stricter or more lenient than the labellers, and the alerts on large gaps."""

from collections.abc import Iterator
from textwrap import shorten

from voirdire.errors import listed
from voirdire.results.alerts.alert import Alert
from voirdire.row import Row

LEANING = "signed_gap"
_LARGE, WORTH_TELLING = 0.15, 0.05
_LONGEST_VALUE = 60


def findings(gaps: list[Row]) -> list[Row]:
    """The sure rows of `signed_gaps` that tell something new, the one that is surely largest first.

    A row adds nothing if a wider one is sure too and lies in its interval: the panel's for a judge's, that
    on all answers for a slice's, and that on all criteria for a group's. Nor does one that has the very
    figures of another dimension's, as where a column names the group.
    """
    sure = {
        (row["judge"], row["criterion"], row["dimension"], row["value"]): row
        for row in gaps
        if row["sure"] and abs(row["gap"]) >= WORTH_TELLING
    }

    def is_new(row: Row) -> bool:
        wider = [
            sure.get((judge, criterion, dimension, value))
            for judge in (row["judge"], "panel")
            for criterion in (row["criterion"], None)
            for dimension, value in ((row["dimension"], row["value"]), (None, None))
        ]
        return not any(x and x is not row and row["gap_low"] <= x["gap"] <= row["gap_high"] for x in wider)

    def order(row: Row) -> tuple[bool, bool, float]:
        return (
            row["judge"] != "panel",
            row["dimension"] == "task",
            -min(abs(row["gap_low"]), abs(row["gap_high"])),
        )

    told_by: dict[tuple[object, ...], str | None] = {}

    def is_first(row: Row) -> bool:
        figures = row["judge"], row["n"], round(row["gap"], 9), *row["rules"]
        return bool(told_by.setdefault(figures, row["dimension"]) == row["dimension"])

    found = sorted(filter(is_first, filter(is_new, sure.values())), key=order)
    is_one_group = all(row["criterion"] for row in gaps)
    return [row | {"about": None if is_one_group else row["criterion"]} for row in found]


def in_words(row: Row, labels: str) -> str:
    """For one of the `findings`. `labels` is who gave them, such as "you"."""
    who = " the judges are" if row["judge"] == "panel" else f", {row['judge']} is"
    name, scale, digits = ("gap", 100, 0) if row["levels"] is None else ("levels", 1, 1)
    size, *ends = (abs(row[name + end]) * scale for end in ("", "_low", "_high"))
    unit = "points of 100" if row["levels"] is None else "levels"
    way = "stricter" if row["gap"] < 0 else "more lenient"
    about = f" about {row['about']}" if row["about"] and row["dimension"] else ""
    text = f"{_opening(row)}{who} {size:.{digits}f} {unit} {way} than {labels}{about}."
    alike = f" with that {row['dimension']}" if row["dimension"] else ""
    span = f"{min(ends):.{digits}f} to {max(ends):.{digits}f}"
    text += f" The {row['answers']:,} labelled answers{alike} allow {span}."
    return text if row["drawn"] else f"{text} This describes these answers only."


def _opening(row: Row) -> str:
    dimension, value = row["dimension"], row["value"]
    if not dimension:
        return f"On {row['criterion'] or 'all criteria together'}"
    if dimension == "model":
        return f"On the answers of {value}"
    is_a_name = dimension != "task" and value[:1].isalpha() and value not in ("true", "false")
    shown = shorten(value, _LONGEST_VALUE, placeholder="…")
    return f"On {shown}" if is_a_name else f"On {dimension} {shown}"


def without_cells(text: str, gaps: list[Row]) -> str:
    """A sentence for those who may see no sample: it does not name the task, or a column's value."""
    for row in sorted((row for row in gaps if row["dimension"]), key=lambda row: -len(row["value"])):
        opening = _opening(row)
        # A group may have the name of a value, and then the sentence is about the group.
        is_about = (
            text.startswith((f"{opening} ", f"{opening}, "))
            and f" with that {row['dimension']} allow " in text
        )
        if is_about and row["dimension"] != "model":
            return f"On one value of {row['dimension']}{text.removeprefix(opening)}"
    return text


def read_again(rules: list[str]) -> str:
    return f"Read {'this rule' if len(rules) == 1 else 'these rules'} again: {listed(rules, 10)}."


def is_alarming(row: Row) -> bool:
    return bool(row["judge"] == "panel" and abs(row["gap"]) >= _LARGE)


def alerts(gaps: list[Row]) -> Iterator[Alert]:
    for row in filter(is_alarming, findings(gaps)):
        message = f"{in_words(row, 'the labels')} {read_again(row['rules'])}"
        yield Alert(LEANING, message, criterion=row["criterion"])
