"""`report.html`: one file that needs no other. It holds no answer's text."""

from pathlib import Path
from typing import Any

from markupsafe import Markup

from voirdire.files.atomic import write_text
from voirdire.pages.plots import intervals
from voirdire.pages.render import render
from voirdire.pages.standings import grades, leaderboard, overview
from voirdire.pages.trust import trust
from voirdire.results.conclusions import conclusions_of
from voirdire.results.text_tables import battle_tables, model_tables
from voirdire.row import Row
from voirdire.stats.intervals import Estimate
from voirdire.store.results import Results
from voirdire.wording import mark, sides

_MOST_PLOTTED, _MOST_LISTED = 25, 500


def write_report(results: Results, path: Path, title: str = "Report", notes: str | None = None) -> None:
    parts = report_parts(results)
    write_text(path, render("report.html", title=title, notes=notes, errata=[], advice=True, **parts))


def report_parts(results: Results) -> dict[str, Any]:
    board, tables = leaderboard(results, size=_MOST_LISTED), trust(results)
    return {
        "run": overview(results),
        "conclusions": conclusions_of(results),
        "board": board,
        "grades": grades(results),
        "by_model": model_tables(results),
        "battles": battle_tables(results),
        "win_plot": _win_plot(results),
        "trust": tables,
        "score_plot": _score_plot(board.rows[:_MOST_PLOTTED]),
        "fault_plot": _fault_plot(tables["validation"].rows),
        "most_plotted": _MOST_PLOTTED,
    }


def _estimate(row: Row | None, name: str, stem: str) -> Estimate:
    return (row[name], row[f"{stem}_low"], row[f"{stem}_high"]) if row else (None, None, None)


def _score_plot(rows: list[Row]) -> Markup | None:
    series = {"the panel's score": [_estimate(row, "score", "ci") for row in rows]}
    corrected = [_estimate(row["corrected"], "score", "ci") for row in rows]
    if any(score is not None for score, _, _ in corrected):
        series["corrected by labels"] = corrected
    return intervals([row["model"] + mark(row) for row in rows], series) if rows else None


def _win_plot(results: Results) -> Markup | None:
    """Of the matchups, unless there are too many to plot."""
    rows = results.rows(f"FROM matchups WHERE judge = 'panel' AND battles > 0 LIMIT {_MOST_PLOTTED + 1}")
    if not 0 < len(rows) <= _MOST_PLOTTED:
        return None
    several = len({row["criterion"] for row in rows}) > 1
    names = [" against ".join(sides(row)) + (f", {row['criterion']}" if several else "") for row in rows]
    series = {"win rate": "win_rate", "at equal length": "equal_length"}
    return intervals(names, {title: [_estimate(row, x, x) for row in rows] for title, x in series.items()})


def _fault_plot(rows: list[Row]) -> Markup | None:
    rows = [row for row in rows if row["faults"]]
    rows = ([row for row in rows if row["reference"] == "gold"] or rows)[:_MOST_PLOTTED]
    series = {
        name.replace("_", " "): [_estimate(row, name, name) for row in rows]
        for name in ("faults_caught", "false_alarms")
    }
    return intervals([f"{row['judge']} on {row['criterion']}" for row in rows], series) if rows else None
