"""The tables `reliability` and `usage` as people read them: a row for each model, in the order of rank."""

from itertools import groupby
from typing import Any

from voirdire.row import Row
from voirdire.store.results import Results
from voirdire.wording import PARTIAL

Cells = tuple[list[str], list[list[Any]], str]
"""The headers, the rows and a footnote."""

_RANKED = "LEFT JOIN (SELECT model, position FROM leaderboard WHERE judge = ?) USING (model)"
_MEASURES = {
    "input_tokens": "input tokens",
    "output_tokens": "output tokens",
    "total_tokens": "all tokens",
    "cost": "cost",
    "latency": "seconds, median (95th percentile)",
}


def reliability_cells(results: Results, judge: str) -> Cells:
    """For k up to 3, and for the highest that all models reach and that any does."""
    found = results.rows(f"FROM reliability {_RANKED} WHERE judge = ? ORDER BY position, model", [judge] * 2)
    models = _by_model(found, "k")
    highest = [max(own) for own in models.values()] or [0]
    ks = sorted({*range(1, min(max(highest), 3) + 1), min(highest), max(highest)} - {0})
    columns = [(f"pass^{k}", "pass_all", k) for k in ks] + [(f"pass@{k}", "pass_any", k) for k in ks[1:]]
    rows = [[model, *(_chance(own.get(k), name) for _, name, k in columns)] for model, own in models.items()]
    note = (
        "pass^k is the chance that all of k tries at a task pass every criterion, and pass@k that one does."
    )
    if any(row["unknown"] for row in found):
        note += f" {PARTIAL} Unrated and missing answers get no credit, so it may be higher."
    return ["model", *(header for header, _, _ in columns)], rows, note if rows else ""


def _chance(row: Row | None, name: str) -> str:
    if row is None:
        return "-"
    return f"{row[name]:.3f}{PARTIAL if row[f'{name}_best'] - row[name] > 1e-9 else ''}"


def usage_cells(results: Results) -> Cells:
    found = results.rows(f"FROM usage {_RANKED} ORDER BY position, model", ["panel"])
    measures = [name for name in _MEASURES if any(row["measure"] == name for row in found)]
    rows = [
        [model, f"{own[measures[0]]['answers']:,}", *(_amount(own[name]) for name in measures)]
        for model, own in _by_model(found, "measure").items()
    ]
    note = (
        "From the samples' own columns. Tokens and cost are sums over the answers, and leave out the judges."
    )
    return ["model", "answers", *(_MEASURES[name] for name in measures)], rows, note if rows else ""


def _amount(row: Row) -> str:
    if not row["given"]:
        return "-"
    if row["measure"] == "latency":
        text = f"{row['median']:,.2f} ({row['p95']:,.2f})"
    else:
        digits = 0 if row["measure"] != "cost" else 2 if row["total"] >= 1 else 4
        text = f"{row['total']:,.{digits}f}"
    return text if row["given"] == row["answers"] else f"{text} for {row['given']:,} of them"


def _by_model(rows: list[Row], key: str) -> dict[str, dict[Any, Row]]:
    return {model: {row[key]: row for row in own} for model, own in groupby(rows, lambda row: row["model"])}
