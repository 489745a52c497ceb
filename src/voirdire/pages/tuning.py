"""The page of a tune: its figures, and the dev answers that each variant fixed and broke."""

from dataclasses import dataclass
from pathlib import Path

from voirdire.pages.paging import Page
from voirdire.results.conclusions.tuning import findings, judge_of, points
from voirdire.row import Row
from voirdire.store.tuning import open_tuning

_CASES_A_PAGE = 30


@dataclass
class TunePage:
    """One tune, with the cases of one of its variants."""

    number: int
    latest: int
    rows: list[Row]
    findings: list[str]
    variant: str
    cases: Page
    variants: list[str]


def tune_page(path: Path, number: int, variant: str, page: int) -> TunePage | None:
    """By default the latest tune, and its first variant. None if there was no tune."""
    if not path.exists():
        return None
    with open_tuning(path) as store:
        if not (latest := store.latest()):
            return None
        missing = [f"There is no tune {number}. This is the latest."] if not 0 <= number <= latest else []
        number = latest if missing or not number else number
        rows = store.select("SELECT * FROM tuning WHERE tune = ? ORDER BY rowid", [number])
        variants = list(dict.fromkeys(row["variant"] for row in rows))
        variant = variant if variant in variants else variants[:2][-1]
        own = "FROM cases WHERE tune = ? AND variant = ?"
        total = store.select(f"SELECT count(*) AS n {own}", [number, variant])[0]["n"]
        cases = Page.nearest(total, page, _CASES_A_PAGE)
        cases.rows = store.select(
            f"SELECT * {own} ORDER BY change, rowid LIMIT ? OFFSET ?",
            [number, variant, cases.size, cases.start],
        )
    rows = [row | {"points": points(row), "who": judge_of(row)} for row in rows]
    return TunePage(number, latest, rows, [*missing, *findings(rows)], variant, cases, variants)
