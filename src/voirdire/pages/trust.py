"""All that the results say about the judges."""

from typing import Any

from voirdire.pages.paging import Page, page_of
from voirdire.store.results import Results

_MOST_ROWS = 60
_POOLED = 'criterion IN (SELECT "group" FROM criteria)'
_WHOLE = {
    "alerts": "rowid",
    "gates": "passed, rowid",
    "calibration": "rowid",
    "cascade": "stage, rowid",
    "quote_misses": "rowid",
    "position_bias": "rowid",
    "self_preference": "rowid",
    "rank_agreement": "rowid",
    "judges": "position",
    "runs": "started DESC",
}


def by_criterion(results: Results, table: str, criterion: str = "") -> Page:
    """The rows for one criterion, or else those for the groups."""
    where, parameters = ("criterion = ?", [criterion]) if criterion else (_POOLED, [])
    return page_of(results, f"FROM {table} WHERE {where}", "rowid", parameters, size=_MOST_ROWS)


def trust(results: Results, criterion: str = "") -> dict[str, Any]:
    """The first rows of each table, by its name."""
    found = {
        table: page_of(results, f'FROM "{table}"', order, size=10 if table == "runs" else _MOST_ROWS)
        for table, order in _WHOLE.items()
    }
    for table in ("validation", "validation_disputed", "agreement"):
        found[table] = by_criterion(results, table, criterion)
    shown = "criterion = ?" if criterion else "dimension IS NULL OR sure"
    order = "NOT sure, dimension IS NOT NULL, rowid"
    found["signed_gaps"] = page_of(
        results, f"FROM signed_gaps WHERE {shown}", order, [criterion] if criterion else [], size=_MOST_ROWS
    )
    return found


def measured_criteria(results: Results) -> list[str]:
    query = "SELECT criterion FROM agreement UNION SELECT criterion FROM validation ORDER BY 1 LIMIT 500"
    return [row["criterion"] for row in results.rows(query)]
