"""The tables `arena` and `matchups` as people read them."""

from collections.abc import Iterator
from itertools import groupby

from voirdire.results.model_cells import Cells
from voirdire.row import Row
from voirdire.store.results import Results
from voirdire.wording import PARTIAL, coverage, place, points, sides, win_rate

_MOST_TABLES, _MOST_MATCHUPS = 8, 20
_IN_ORDER = "JOIN (SELECT criterion, min(position) AS listed FROM criteria GROUP BY 1) USING (criterion)"


def arena_cells(results: Results, judge: str) -> Iterator[tuple[str, Cells]]:
    """A title and a table for each criterion, and for each of its leagues if it has several."""
    rows = results.rows(f"FROM arena {_IN_ORDER} WHERE judge = ? ORDER BY listed, position", [judge])
    split = {row["criterion"] for row in rows if (row["league"] or 0) > 1}
    tables = groupby(rows, lambda row: (row["criterion"], row["criterion"] in split and row["league"]))
    for _, ((criterion, league), own) in zip(range(_MOST_TABLES), tables, strict=False):
        part = f", group {league}" if league else ", without a rating" if criterion in split else ""
        yield f"Arena: {criterion}{part}", _ratings(list(own))


def _ratings(rows: list[Row]) -> Cells:
    labelled = any(row["corrected"] is not None for row in rows)
    headers = ["rank", "model", "rating (95% interval)", "at equal length", "win rate"]
    headers += [*["corrected by labels"] * labelled, "battles", "coverage"]
    cells = [
        [
            place(row),
            row["model"],
            points(row, "rating") + _mark(row, "forfeits"),
            points(row, "equal_length"),
            win_rate(row),
            *[win_rate(row, "corrected")] * labelled,
            f"{row['battles']:,}",
            coverage(row["coverage"]),
        ]
        for row in rows
    ]
    note = "Ratings are on the Elo scale, around 1000. A win rate is against the opponents that a model met."
    if any(_mark(row, "forfeits") for row in rows):
        note += (
            f" {PARTIAL} Some of its battles are unrated or lack its answer. For its rank they count as lost."
        )
    return headers, cells, note


def _mark(row: Row, *forfeits: str) -> str:
    return PARTIAL if row["battles"] and any(row[name] for name in ("unrated", "void", *forfeits)) else ""


def matchup_cells(results: Results, judge: str) -> Cells:
    """Of the criteria that have few enough to read. Those with the most battles come first."""
    rows = results.rows(
        f"""FROM matchups {_IN_ORDER} WHERE judge = ? QUALIFY count(*) OVER (PARTITION BY criterion) <= ?
            ORDER BY listed, battles DESC, win_rate DESC, model_a, model_b""",
        [judge, _MOST_MATCHUPS],
    )
    labelled = any(row["corrected"] is not None for row in rows)
    headers = ["criterion", "side", "against", "wins", "ties", "losses", "win rate (95% interval)"]
    headers += ["at equal length", *["corrected by labels"] * labelled]
    cells = [
        [
            row["criterion"],
            *sides(row),
            *(f"{row[name]:,}" for name in ("wins", "ties", "losses")),
            win_rate(row) + _mark(row, "forfeits_a", "forfeits_b"),
            win_rate(row, "equal_length"),
            *[win_rate(row, "corrected")] * labelled,
        ]
        for row in rows
    ]
    note = "A tie is half a win."
    if len({name for row in rows for name in sides(row)}) > 2:
        note += " The figure at equal length also rests on the battles against other models."
    if any(_mark(row, "forfeits_a", "forfeits_b") for row in rows):
        note += f" {PARTIAL} Some battles are unrated or lack an answer."
    return headers, cells, note if rows else ""
