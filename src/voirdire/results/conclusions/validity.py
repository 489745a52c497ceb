"""What the labels, or a reference judge, say about the judges. The worst comes first."""

from collections.abc import Iterator
from itertools import groupby

from voirdire.errors import listed
from voirdire.gold.collect import STALE_CURE
from voirdire.ratings.validation import FITS, ITERATING, NOTHING, TOO_FEW, fit_sentence
from voirdire.results.conclusions.conclusion import (
    MOST_OF_A_KIND,
    NOTE,
    SERIOUS,
    TRUST,
    WARNING,
    Conclusion,
    folded,
)
from voirdire.results.conclusions.more_labels import advice_by_group
from voirdire.row import Row
from voirdire.store.duck import Db, first_cell, select
from voirdire.wording import counted

_MEND = "Read where the judges and the reference differ. Then reword the rule, or try another judge."
_TUNE = (
    "`voirdire tune` lists where the judges and the labels differ. Then reword the rule or try another "
    "judge, and `voirdire tune VARIANT` tells whether that is better."
)
_SEVERITY = {NOTHING: SERIOUS, TOO_FEW: WARNING, ITERATING: WARNING}


def conclusions(db: Db) -> Iterator[Conclusion]:
    judged = """SELECT DISTINCT "group" FROM criteria
                WHERE type <> 'check' AND rule IN (SELECT rule FROM verdicts)"""
    groups = [row["group"] for row in select(db, f"{judged} ORDER BY 1")]
    rows = select(
        db,
        f"""SELECT DISTINCT ON (criterion, judge) * FROM validation WHERE criterion IN ({judged})
            ORDER BY criterion, judge, reference <> 'gold'""",
    )
    rows.sort(key=lambda row: (FITS.index(row["fit"] or TOO_FEW), row["kappa"] or 0))
    panel = [row for row in rows if row["judge"] == "panel"]
    labelled = {row["criterion"] for row in rows if row["reference"] == "gold"}
    unchecked = [group for group in groups if group not in labelled]
    more = advice_by_group(db, panel, unchecked)
    yield from _panel(panel, more)
    yield from folded(list(_unfit(db, rows, panel)), "validation")
    advice = more[unchecked[0]] if unchecked else next(iter(more.values()), "")
    for text in _unchecked(db, unchecked, bool(labelled)):
        yield Conclusion(TRUST, WARNING, "not_validated", text, advice=advice)
    yield from _uncorrected(db, more.get("", ""))
    yield from _labels(db)


def _uncorrected(db: Db, advice: str) -> Iterator[Conclusion]:
    """Labels that were not drawn at random correct nothing, which the validation says already."""
    rows = select(
        db, "FROM corrected WHERE score IS NULL ORDER BY model = 'all', labels_needed NULLS FIRST, model"
    )
    if rows and (advice or first_cell(db, "SELECT count(score) FROM corrected")):
        names = listed([row["model"] for row in rows if row["model"] not in ("all", "unknown")], 3)
        text = f"There is no corrected score{f' for {names}' if names else ''}"
        is_short = all(row["labels_needed"] for row in rows)
        why = ", for too few labels." if is_short else f". For {rows[0]['model']}, {rows[0]['reason']}."
        yield Conclusion(TRUST, NOTE, "uncorrected", text + why, advice=advice)


def _unchecked(db: Db, groups: list[str], has_labels: bool) -> Iterator[str]:
    small = {row["judge"]: row["message"] for row in select(db, "FROM alerts WHERE kind = 'not_validated'")}
    judges = {row["judge"] for row in select(db, "FROM judges WHERE judge <> 'check' AND rated > 0")}
    if groups and has_labels:
        yield f"No label checks the judges on {listed(groups, 5)}."
    elif groups and judges - small.keys():
        yield "No judge has been checked against labels, so the scores are the judges' opinion."
    yield from small.values()


def _about(row: Row, text: str, more: str = "") -> Conclusion:
    advice = {NOTHING: _TUNE if row["reference"] == "gold" else _MEND, TOO_FEW: more}.get(row["fit"], "")
    return Conclusion(TRUST, _SEVERITY.get(row["fit"], NOTE), "validation", text, advice=advice)


def _panel(rows: list[Row], more: dict[str, str]) -> Iterator[Conclusion]:
    for row in rows[:MOST_OF_A_KIND]:
        yield _about(
            row, f"The panel on {row['criterion']}: {row['summary']}", more.get(row["criterion"], "")
        )
    for (fit, reference), found in groupby(rows[MOST_OF_A_KIND:], lambda row: (row["fit"], row["reference"])):
        alike = list(found)
        verdict = fit_sentence(fit) if fit else "No level fails, so it has no faults to catch."
        by = "" if reference == "gold" else f", going by {reference}"
        yield _about(
            alike[0],
            f"The panel on {listed([row['criterion'] for row in alike], 10)}{by}: {verdict}",
            more.get(alike[0]["criterion"], ""),
        )


def _unfit(db: Db, rows: list[Row], panel: list[Row]) -> Iterator[Conclusion]:
    """Single judges not to rely on, unless that judge is the panel."""
    same = {(row["criterion"], row["summary"]) for row in panel[:MOST_OF_A_KIND]}
    voters = [row["judge"] for row in select(db, "FROM judges WHERE panel AND judge <> 'check'")]
    for row in rows:
        is_panel = row["judge"] == "panel" or voters == [row["judge"]]
        if row["fit"] == NOTHING and not is_panel:
            said = fit_sentence(NOTHING) if (row["criterion"], row["summary"]) in same else row["summary"]
            yield _about(row, f"The judge {row['judge']} on {row['criterion']}: {said}")


def _labels(db: Db) -> Iterator[Conclusion]:
    query = "SELECT count(*) FILTER (stale), count(*) FILTER (after_reveal AND NOT stale) FROM gold"
    stale, after_reveal = db.execute(query).fetchall()[0]
    if stale:
        text = f"Left out as stale, since the rule or the answer changed: {counted(stale, 'label')}."
        yield Conclusion(TRUST, WARNING, "stale", text, advice=f"Some labels are stale. {STALE_CURE}")
    for row in select(db, "FROM corrected WHERE model = 'all' AND left_open > 0"):
        text = (
            f"Drawn, but skipped, marked unsure or stale: {counted(row['left_open'], 'answer')}. Those may "
            "be the hard ones, so the corrected intervals allow for any label on them."
        )
        yield Conclusion(TRUST, WARNING, "left_open", text, advice="Label the rest of the drawn answers.")
    if after_reveal:
        text = f"Given after the labeller saw the verdicts: {counted(after_reveal, 'label')}."
        yield Conclusion(TRUST, WARNING, "after_reveal", text)
