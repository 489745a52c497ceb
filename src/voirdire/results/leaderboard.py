"""Reading the leaderboard and the corrected scores, for all that shows them or decides by them."""

from voirdire.row import Row
from voirdire.store.duck import Db, select

OF_JUDGE, BEST_FIRST = "FROM leaderboard WHERE judge = ?", "position"
"""The query and its order, for readers that take a page at a time."""


def panel_leaderboard(db: Db) -> list[Row]:
    """A row for each model, the best first."""
    return select(db, f"{OF_JUDGE} ORDER BY {BEST_FIRST}", ["panel"])


def corrected_by_model(db: Db, scored_only: bool = False) -> dict[str, Row]:
    """The rows of `corrected`. The one for all answers is under "all"."""
    rows = select(db, "FROM corrected")
    return {row["model"]: row for row in rows if not scored_only or row["score"] is not None}
