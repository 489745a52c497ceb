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
from voirdire.row import Row
from voirdire.store.duck import Db, select
from voirdire.wording import counted

_LABEL = "To check the judges, label about 100 answers: voirdire gold draw, then voirdire gold label."
_MEND = "Read where the judges and the reference differ. Then reword the rule, or try another judge."
_MORE = "Label more answers: voirdire gold draw, then voirdire gold label."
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
    yield from _panel(panel)
    yield from folded(list(_unfit(db, rows, panel)), "validation")
    labelled = {row["criterion"] for row in rows if row["reference"] == "gold"}
    advice = _MORE if labelled else _LABEL
    for text in _unchecked(db, [group for group in groups if group not in labelled], bool(labelled)):
        yield Conclusion(TRUST, WARNING, "not_validated", text, advice=advice)
    yield from _labels(db)


def _unchecked(db: Db, groups: list[str], has_labels: bool) -> Iterator[str]:
    small = {row["judge"]: row["message"] for row in select(db, "FROM alerts WHERE kind = 'not_validated'")}
    judges = {row["judge"] for row in select(db, "FROM judges WHERE judge <> 'check' AND rated > 0")}
    if groups and has_labels:
        yield f"No label checks the judges on {listed(groups, 5)}."
    elif groups and judges - small.keys():
        yield "No judge has been checked against labels, so the scores are the judges' opinion."
    yield from small.values()


def _about(row: Row, text: str) -> Conclusion:
    advice = {NOTHING: _MEND, TOO_FEW: _MORE if row["reference"] == "gold" else ""}.get(row["fit"], "")
    return Conclusion(TRUST, _SEVERITY.get(row["fit"], NOTE), "validation", text, advice=advice)


def _panel(rows: list[Row]) -> Iterator[Conclusion]:
    for row in rows[:MOST_OF_A_KIND]:
        yield _about(row, f"The panel on {row['criterion']}: {row['summary']}")
    for (fit, reference), found in groupby(rows[MOST_OF_A_KIND:], lambda row: (row["fit"], row["reference"])):
        alike = list(found)
        verdict = fit_sentence(fit) if fit else "No level fails, so it has no faults to catch."
        by = "" if reference == "gold" else f", going by {reference}"
        yield _about(
            alike[0], f"The panel on {listed([row['criterion'] for row in alike], 10)}{by}: {verdict}"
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
