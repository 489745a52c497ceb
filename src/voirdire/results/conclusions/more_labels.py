"""How many more answers to label, and where to draw them."""

import math

from voirdire.results.unlabelled import Unlabelled
from voirdire.row import Row
from voirdire.store.duck import Db, first_cell, select
from voirdire.wording import counted

_AT_FIRST, _FOR_A_GROUP = 100, 30


def advice_by_group(db: Db, validation: list[Row], unchecked: list[str]) -> dict[str, str]:
    """For the groups that have too few labels, or none, and under "" for the corrected scores.

    An answer is labelled on all its criteria, so the groups that every answer has share one draw.
    """
    query = """SELECT "group", count(DISTINCT sample_id) / count(DISTINCT (sample_id, rule)) AS per_label
               FROM gold JOIN criteria USING (rule) WHERE NOT stale GROUP BY 1"""
    ratio = {row["group"]: row["per_label"] for row in select(db, query)}
    needs = dict.fromkeys(unchecked, _FOR_A_GROUP if ratio else _AT_FIRST)
    for row in validation:
        if row["labels_needed"] and row["reference"] == "gold":
            more = math.ceil(row["labels_needed"] * ratio.get(row["criterion"], 1))
            needs[row["criterion"]] = max(more, needs.get(row["criterion"], 0))
    if to_correct := first_cell(db, "SELECT max(labels_needed) FROM corrected"):
        needs[""] = to_correct
    left, advice = Unlabelled(db), {}
    together = [group for group in needs if not group or not ratio or left.is_everywhere(group)]
    for group, more in needs.items():
        if group in together:
            more = max(needs[other] for other in together)
            aim = "Correcting the scores" if together == [""] else "Checking the judges"
            answers = counted(more, "more labelled answer" if ratio else "labelled answer")
            advice[group] = f"{aim} takes about {answers}: {left.steps(more)}."
        else:
            steps, answers = left.steps(more, group=group), counted(more, "more labelled answer")
            advice[group] = f"Checking the judges on {group} takes about {answers}: {steps}."
    return advice
