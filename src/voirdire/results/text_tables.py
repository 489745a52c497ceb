"""The few small tables that the terminal and Prefect's UI both show."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from voirdire.results.arena.cells import arena_cells, matchup_cells
from voirdire.results.leaderboard import corrected_by_model, panel_leaderboard
from voirdire.results.model_cells import reliability_cells, usage_cells
from voirdire.store.results import Results
from voirdire.wording import PARTIAL_MEANS, coverage, dollars, interval, mark, percent, place

_MOST_ROWS = 50
_POOLED = 'criterion IN (SELECT "group" FROM criteria)'


@dataclass
class TextTable:
    """A titled table whose cells are ready to print."""

    key: str
    title: str
    headers: list[str]
    rows: list[list[Any]]
    footnote: str = ""


def text_tables(results: Results) -> Iterator[TextTable]:
    """They name models, judges and criteria, but hold no sample text."""
    yield from _grades(results)
    yield from battle_tables(results)
    for text_table in (
        _leaderboard,
        _reliability,
        _usage,
        _judges,
        _quotes,
        _flips,
        _agreement,
        _validation,
        _caught,
        _signed_gaps,
        _self_preference,
        _calibration,
        _cascade,
    ):
        yield _shortened(text_table(results))


def model_tables(results: Results, judge: str = "panel") -> list[TextTable]:
    """Those that the pages show under the leaderboard."""
    return [_shortened(_reliability(results, judge)), _shortened(_usage(results))]


def battle_tables(results: Results, judge: str = "panel") -> list[TextTable]:
    arenas = enumerate(arena_cells(results, judge), 1)
    tables = [TextTable(f"arena-{number}", title, *cells) for number, (title, cells) in arenas]
    tables.append(TextTable("matchups", "Head to head", *matchup_cells(results, judge)))
    return [_shortened(table) for table in tables if table.rows]


def _shortened(table: TextTable) -> TextTable:
    if len(table.rows) > _MOST_ROWS:
        table.title += f" (the first {_MOST_ROWS} of {len(table.rows):,})"
        del table.rows[_MOST_ROWS:]
    return table


def _grades(results: Results) -> Iterator[TextTable]:
    rows = results.rows(
        "FROM distribution WHERE criterion IN (SELECT rule FROM criteria WHERE type = 'scale' LIMIT 8)"
    )
    for criterion, found in groupby(rows, lambda row: row["criterion"]):
        judges = [list(own) for _, own in groupby(found, lambda row: row["judge"])]
        cells = [
            [own[0]["judge"], *(f"{row['n']:,} ({percent(row['share'])})" for row in own)] for own in judges
        ]
        yield TextTable(
            f"grades-{criterion}",
            f"Grades: {criterion}",
            ["judge", *(row["value"] for row in judges[0])],
            cells,
        )


def _leaderboard(results: Results) -> TextTable:
    with results.cursor() as db:
        board, corrected = panel_leaderboard(db), corrected_by_model(db, scored_only=True)
    rows = [
        [place(row), row["model"], interval(row, "score", 3) + mark(row), coverage(row["coverage"])]
        + (_corrected_cells(corrected.get(row["model"]), mark(row)) if corrected else [])
        for row in board
    ]
    if "all" in corrected:
        rows.append(
            [
                "",
                "all answers",
                "-" if corrected["all"]["raw"] is None else f"{corrected['all']['raw']:.3f}",
                "",
                *_corrected_cells(corrected["all"], ""),
            ]
        )
    headers = [
        "rank",
        "model",
        "score (95% interval)",
        "coverage",
        *(["corrected by labels", "corrected rank"] if corrected else []),
    ]
    return TextTable(
        "leaderboard", "Leaderboard", headers, rows, PARTIAL_MEANS if any(map(mark, board)) else ""
    )


def _corrected_cells(row: dict[str, Any] | None, partial: str) -> list[str]:
    if not row:
        return ["-", "-"]
    return [interval(row, "score", 3) + partial + (" pooled" if row["pooled"] else ""), place(row)]


def _reliability(results: Results, judge: str = "panel") -> TextTable:
    return TextTable("reliability", "Reliability", *reliability_cells(results, judge))


def _usage(results: Results) -> TextTable:
    return TextTable("usage", "What the answers took", *usage_cells(results))


def _judges(results: Results) -> TextTable:
    rows = [
        [
            row["judge"],
            f"{row['rated']:,}",
            f"{row['unrated']:,}",
            coverage(row["coverage"]),
            f"{row['run_calls'] or 0:,}",
            dollars(row["run_cost"]),
        ]
        for row in results.rows("FROM judges WHERE rated + unrated > 0 ORDER BY position")
    ]
    return TextTable("judges", "Judges", ["judge", "rated", "unrated", "coverage", "calls", "cost"], rows)


def _quotes(results: Results) -> TextTable:
    rows = [list(row.values()) for row in results.rows("FROM quote_misses")]
    return TextTable(
        "quotes", "Quotes that were not found", ["judge", "verdict", "misses", "left unrated"], rows
    )


def _flips(results: Results) -> TextTable:
    rows = [
        [row["judge"], row["criterion"], row["n"], percent(row["flip_rate"])]
        for row in results.rows("FROM position_bias")
    ]
    return TextTable(
        "flips", "Verdicts that flip with the order", ["judge", "criterion", "pairs", "flips"], rows
    )


def agreement_table(rows: list[dict[str, Any]]) -> TextTable:
    cells = [
        [
            row["criterion"],
            row["rater_a"],
            row["rater_b"],
            f"{row['n']:,}",
            percent(row["agreement"]) + (" weighted" if row["weighted"] else ""),
            interval(row, "kappa", 3),
        ]
        for row in rows
    ]
    return TextTable(
        "agreement", "Agreement", ["criterion", "rater", "rater", "n", "agree", "kappa (95% interval)"], cells
    )


def _agreement(results: Results) -> TextTable:
    return agreement_table(results.rows(f"FROM agreement WHERE {_POOLED}"))


def validation_table(rows: list[dict[str, Any]]) -> TextTable:
    cells = [
        [row["criterion"], row["judge"], row["reference"], interval(row, "kappa", 3), row["summary"]]
        for row in rows
    ]
    return TextTable(
        "validation",
        "Validation",
        ["criterion", "judge", "against", "kappa (95% interval)", "in words"],
        cells,
    )


def _validation(results: Results) -> TextTable:
    return validation_table(results.rows(f"FROM validation WHERE {_POOLED}"))


def _caught(results: Results) -> TextTable:
    """On scales only: for yes or no, the validation says it."""
    found = results.rows(
        f"""SELECT criterion, judge, reference, unnest(caught_by_level, recursive := true) FROM validation
            WHERE {_POOLED} AND len(levels) > 2"""
    )
    rows = [
        [r["criterion"], r["judge"], r["reference"], r["level"], r["n"], percent(r["caught"])] for r in found
    ]
    headers = ["criterion", "judge", "against", "grade", "n", "given it or worse"]
    return TextTable("caught", "Lower grades that were caught", headers, rows)


def _signed_gaps(results: Results) -> TextTable:
    rows = [
        [
            row["criterion"] or "all criteria",
            row["judge"],
            row["answers"],
            interval(row, "gap"),
            interval(row, "levels"),
        ]
        for row in results.rows("FROM signed_gaps WHERE dimension IS NULL")
    ]
    title = "Judge less labels: under 0 is stricter"
    return TextTable("signed-gaps", title, ["criterion", "judge", "answers", "in score", "in levels"], rows)


def _self_preference(results: Results) -> TextTable:
    rows = [
        [
            row["judge"],
            row["family"],
            row["against"],
            row["answers"],
            interval(row, "gain"),
            "yes" if row["alert"] else "no",
        ]
        for row in results.rows("FROM self_preference")
    ]
    headers = ["judge", "own family", "against", "its answers", "extra score (95% interval)", "alert"]
    return TextTable("self-preference", "Self-preference", headers, rows)


def _calibration(results: Results) -> TextTable:
    rows = [
        list(row.values())
        for row in results.rows("SELECT criterion, labels, why FROM calibration WHERE chosen")
    ]
    return TextTable("calibration", "Calibration", ["criterion", "labels", "how the panel decides"], rows)


def _cascade(results: Results) -> TextTable:
    found = results.rows("FROM cascade ORDER BY stage")
    rows = [[r["judge"], r["asked"], r["decided"], r["saved"], dollars(r["saved_cost"])] for r in found]
    title = f"Cascade. {found[0]['why']}" if found else "Cascade"
    return TextTable("cascade", title, ["judge", "asked", "decided", "judgments saved", "money saved"], rows)


def alerts_table(results: Results) -> TextTable:
    return TextTable(
        "alerts",
        "Alerts",
        ["kind", "finding"],
        [[row["kind"], row["message"]] for row in results.rows("FROM alerts")],
    )
