"""Alerts on rules that the labellers read otherwise than all judges do."""

from collections.abc import Iterator
from itertools import groupby

from voirdire.results.alerts.alert import Alert
from voirdire.results.alerts.leaning import read_again
from voirdire.row import Row
from voirdire.stats.intervals import wilson
from voirdire.store.duck import Db, select

_LEAST_LABELS, _PARTED = 10, 0.4
_UNANIMOUS = """
    SELECT "group", rule, count(*) AS n, count(*) FILTER (said <> c.level) AS parted
    FROM (
        SELECT s, r, min(level) AS said FROM votes SEMI JOIN consensus USING (s, r) WHERE NOT escalated
        GROUP BY s, r HAVING count(level) > 1 AND min(level) = max(level)
    ) JOIN consensus c USING (s, r) JOIN criteria ON position = r
    WHERE c.level IS NOT NULL GROUP BY ALL ORDER BY "group", parted DESC, rule"""


def alerts(db: Db) -> Iterator[Alert]:
    """For a whole group, or else for its single rules."""
    for group, found in groupby(select(db, _UNANIMOUS), lambda row: row["group"]):
        rules = list(found)
        if alert := _suspect(group, rules):
            yield alert
        else:
            yield from filter(None, (_suspect(rule["rule"], [rule]) for rule in rules))


def _suspect(name: str, rules: list[Row]) -> Alert | None:
    n, parted = (sum(rule[count] for rule in rules) for count in ("n", "parted"))
    if n < _LEAST_LABELS or parted / n < _PARTED or wilson(parted / n, n)[0] <= 0.25:
        return None
    names = [rule["rule"] for rule in rules if rule["parted"]]
    advice = "Suspect the rule's wording." if names == [name] else read_again(names)
    message = (
        f"On {name}, the humans differ in {parted:,} of the {n:,} cases where all judges agree. {advice}"
    )
    return Alert("suspect_rule", message, criterion=name)
