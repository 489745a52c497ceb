"""The panel's leaderboard, with what the conclusions need to know about it."""

from functools import cached_property

from voirdire.results.alerts.order import REVERSED
from voirdire.results.leaderboard import corrected_by_model, panel_leaderboard
from voirdire.row import Row
from voirdire.store.duck import Db, select
from voirdire.wording import counted, coverage, setting


class Board:
    def __init__(self, db: Db) -> None:
        self._db = db
        (self.meta,) = select(db, "FROM meta")
        self.rows = panel_leaderboard(db)
        self.scored = [row for row in self.rows if row["score"] is not None]
        self.corrected = corrected_by_model(db, scored_only=True)
        first = [self.scored[0]["model"] if self.scored else None]
        pairs = select(db, "FROM differences WHERE judge = 'panel' AND model_a = ?", first)
        self.pairs = {pair["model_b"]: pair for pair in pairs}
        """The first model less each other one."""
        self.reversals = select(db, "FROM alerts WHERE model = ? AND kind = ?", [*first, REVERSED])

    @cached_property
    def _gaps(self) -> dict[str, Row]:
        query = """SELECT model, count(*) FILTER (failed) AS failed,
                          coalesce(sum(asked - rated) FILTER (NOT failed), 0)::BIGINT AS unrated
                   FROM (SELECT *, sample_id IN (SELECT sample_id FROM judgments WHERE cause = 'generation')
                         AS failed FROM answer_scores WHERE judge = 'panel') GROUP BY model"""
        return {row["model"]: row for row in select(self._db, query)}

    def lacks(self, row: Row) -> str:
        """Such as "70 missing tasks and 3 failed generations"."""
        counts = {
            "missing task": row["missing_tasks"],
            "missing answer": row["missing_answers"],
            "failed generation": self._gaps[row["model"]]["failed"],
            "unrated verdict": self._gaps[row["model"]]["unrated"],
        }
        parts = [counted(number, noun) for noun, number in counts.items() if number]
        return " and ".join(parts) or "verdicts that some judges left unrated or undecided"

    def why_unranked(self, row: Row) -> str:
        return (
            f"with {self.lacks(row)}, its coverage is {coverage(row['coverage'])}, under min_coverage "
            f"({setting(self.meta['min_coverage'])}). {cases(row)}"
        )


def cases(row: Row) -> str:
    return f"Its worst case is {row['worst_case']:.2f}, and its best {row['best_case']:.2f}."
