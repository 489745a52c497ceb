"""How many more answers to label, and where to draw them."""

import math

from voirdire.errors import listed
from voirdire.results.unlabelled import Unlabelled
from voirdire.row import Row
from voirdire.stats.pooling import LEAST_TO_POOL
from voirdire.store.duck import Db, select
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
    left, advice, (to_correct, models) = Unlabelled(db), {}, _to_correct(db)
    if models:
        answers, steps = (
            counted(to_correct, "more labelled answer"),
            left.steps(to_correct, models, drawn=True),
        )
        advice[""] = f"Correcting the scores of {listed(models, 3)} takes about {answers}: {steps}."
    elif to_correct:
        needs[""] = to_correct
    together = [group for group in needs if not group or not ratio or left.is_everywhere(group)]
    for group, more in needs.items():
        if group in together:
            more = max(needs[other] for other in together)
            aims = {"correcting the scores" if not other else "checking the judges" for other in together}
            aim = " and ".join(sorted(aims)).capitalize()
            answers = counted(more, "more labelled answer" if ratio else "labelled answer")
            advice[group] = f"{aim} takes about {answers}: {left.steps(more, drawn='' in together)}."
        else:
            steps, answers = left.steps(more, group=group), counted(more, "more labelled answer")
            advice[group] = f"Checking the judges on {group} takes about {answers}: {steps}."
    return advice


def _to_correct(db: Db) -> tuple[int, list[str]]:
    """One draw that gives all corrected scores: its size, and its models unless it is from all."""
    rows = select(db, "SELECT model, labels, labels_needed FROM corrected ORDER BY rowid")
    most = max((row["labels_needed"] or 0 for row in rows), default=0)
    lacking = {row["model"]: row["labels_needed"] for row in rows[1:] if row["labels_needed"]}
    if not lacking or len(lacking) == len(rows) - 1 or rows[0]["labels"] < LEAST_TO_POOL:
        return most, []
    return min(sum(lacking.values()), _AT_FIRST), list(lacking)
