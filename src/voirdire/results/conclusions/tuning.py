"""What a tune found, and which labels the validation rests on afterwards."""

from collections.abc import Iterator, Sequence

from voirdire.errors import listed
from voirdire.results.conclusions.conclusion import NOTE, TRUST, Conclusion
from voirdire.results.held_out import EXAMPLE, TUNING
from voirdire.row import Row
from voirdire.stats.gain import luck_of_the_best
from voirdire.store.duck import Db, first_cell, select
from voirdire.store.tuning import CURRENT, DEV, TEST
from voirdire.wording import counted

BETTER, WORSE, UNCLEAR, MIXED = "better", "worse", "no clear difference", "mixed"
TOO_FEW, SAME = "too few tasks", "nothing to compare"
ASKS_THE_SAME = "changes nothing about how the labelled answers are judged, so there is nothing to compare."
_WHY_SET_ASIDE = {
    TUNING: "tuned on before the rule or the judges changed",
    EXAMPLE: "examples in the rule",
}


def conclusions(db: Db) -> Iterator[Conclusion]:
    if kept := select(db, "SELECT criterion, count(*) AS n FROM gold WHERE kept GROUP BY ALL ORDER BY 1"):
        labels, names = counted(sum(row["n"] for row in kept), "label"), [row["criterion"] for row in kept]
        text = (
            f"Given under an earlier wording of {listed(names)}, and carried over with gold keep: {labels}."
        )
        yield Conclusion(TRUST, NOTE, "kept", text)
    query = "SELECT set_aside, count(*) FROM gold WHERE set_aside IS NOT NULL GROUP BY ALL ORDER BY 1 DESC"
    if aside := dict(db.execute(query).fetchall()):
        left = first_cell(db, "SELECT count(value) FROM gold WHERE set_aside IS NULL AND NOT stale")
        why = "; ".join(f"{counted(n, 'label')} ({_WHY_SET_ASIDE[kind]})" for kind, n in aside.items())
        text = (
            f"Validation and corrected scores rest on {counted(left, 'held-out label')}. "
            f"Set aside, since they would flatter the judges: {why}."
        )
        text += _picked(db) if TUNING in aside else ""
        yield Conclusion(TRUST, NOTE, "set_aside", text)


def _picked(db: Db) -> str:
    """What choosing by the test labels can add to the accuracy on them."""
    query = """SELECT max(tried), max(sqrt(greatest(accuracy * (1 - accuracy), 0) / n)) FROM tuning
               WHERE part = 'test' AND tune = (SELECT max(tune) FROM tuning)"""
    tried, error = db.execute(query).fetchall()[0]
    if not tried or not error:
        return ""
    most = counted(max(1, round(100 * error * luck_of_the_best(tried + 1))), "point")
    return (
        f" Tuning made {counted(tried, 'comparison')} on the test labels. If you chose by those, the "
        f"accuracy on them may be up to about {most} too high. New labels are free of that."
    )


def points(row: Row) -> str:
    """A row's gain in percentage points, with its interval."""
    if row["gain"] is None or row["finding"] == SAME:
        return "-"
    gain, low, high = (f"{row[name] * 100:+.1f}" for name in ("gain", "gain_low", "gain_high"))
    return f"{gain} ({low} to {high})"


def judge_of(row: Row) -> str:
    """With the current judge that it is compared with, if that is another."""
    return str(
        row["judge"] if row["against"] == row["judge"] else f"{row['judge']} (against {row['against']})"
    )


def findings(rows: Sequence[Row]) -> list[str]:
    """The sentences about one tune's rows of the table `tuning`."""
    tested = [row for row in rows if row["part"] == TEST and row["variant"] != CURRENT]
    source = ["The labels are model-labelled."] if rows[0]["labelled_by"] == "model" else []
    source = [*_notes(rows), *source]
    if not tested:
        return source
    said = [_finding(row) for row in tested if row["finding"] in (BETTER, WORSE, MIXED)]
    if not any(row["finding"] == BETTER for row in tested):
        said.insert(0, "No variant is shown to be better on the test labels.")
    tried = {row["variant"] for row in tested if row["finding"] != SAME}
    said += [
        f"{name} {ASKS_THE_SAME}"
        for name in dict.fromkeys(row["variant"] for row in tested)
        if name not in tried
    ]
    said += _no_gain(rows, {row["against"] for row in tested})
    if few := [row["tasks"] for row in tested if row["finding"] == TOO_FEW]:
        said.append(
            f"The test labels come from {counted(max(few), 'task')}, too few to show any gain. "
            "Label answers to more tasks."
        )
    if (tries := tested[0]["tried"]) > 1:
        said.append(f"The {TEST} intervals allow for the {tries:,} comparisons that were made so far.")
    return [*said, *source, f"The {DEV} figures are for finding ideas, and prove nothing."]


def _notes(rows: Sequence[Row]) -> Iterator[str]:
    yield from dict.fromkeys(f"{row['variant']}: {row['note']}" for row in rows if row["note"])
    if any(row["ties"] for row in rows):
        yield "Where a panel is tied, it counts as right by its share of right votes, such as a half."


def _no_gain(rows: Sequence[Row], rivals: set[str]) -> Iterator[str]:
    """Why a gain can be smaller than the difference in the shares that are right."""
    for row in rows:
        if (row["variant"], row["part"]) == (CURRENT, TEST) and row["judge"] in rivals and row["unrated"]:
            labels = counted(row["unrated"], "test label")
            yield f"The current {row['judge']} gave no verdict on {labels}. No variant gains on those."


def _finding(row: Row) -> str:
    who = "the panel" if row["judge"] == "panel" else row["judge"]
    than = f", beside the current {row['against']}" if row["against"] != row["judge"] else ""
    figures = f"Its gain is {points(row)} points on {counted(row['n'], 'test label')}"
    if row["unrated"]:
        figures += f", with {row['unrated']:,} unrated counted as wrong"
    if row["finding"] == MIXED:
        return f"{row['variant']} is mixed for {who}. {figures}, but its kappa does not follow."
    return f"{row['variant']} is {row['finding']} for {who}{than}. {figures}."
