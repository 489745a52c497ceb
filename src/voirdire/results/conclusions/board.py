"""The panel's leaderboard, with what the conclusions need to know about it."""

from functools import cached_property

from voirdire.results.alerts.cascade import OVERRATED
from voirdire.results.alerts.order import REVERSED
from voirdire.results.leaderboard import corrected_by_model, panel_leaderboard
from voirdire.results.unlabelled import Unlabelled
from voirdire.row import Row
from voirdire.store.duck import Db, script, select
from voirdire.wording import counted, coverage, setting

OVERRATING = [REVERSED, OVERRATED]
MORE_TASKS = "To tell the first models apart, add tasks."
COMPLETE = "Supply what is missing or failed, and run again. Only that is judged."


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
        gaps = select(db, "FROM corrected_differences WHERE ? IN (model_a, model_b) ORDER BY rowid", first)
        self.corrected_pairs = {
            gap["model_b" if gap["model_a"] == first[0] else "model_a"]: gap for gap in gaps
        }
        """The corrected difference of the first model and each other one, the higher one less the lower."""
        self.unlabelled = Unlabelled(db)
        self.overrated = select(db, "FROM alerts WHERE model = ? AND kind IN ?", [*first, OVERRATING])
        """The alerts which say that the first model's score is too high."""

    @cached_property
    def _gaps(self) -> dict[str, Row]:
        return {row["model"]: row for row in select(self._db, script("gaps"))}

    def _counts(self, row: Row) -> dict[str, int]:
        gaps = self._gaps[row["model"]]
        return {
            "missing task": row["missing_tasks"],
            "missing answer": row["missing_answers"],
            "failed generation": gaps["failed"],
            "skipped verdict": gaps["skipped"],
            "unrated verdict": gaps["unrated"],
        }

    def lacks(self, row: Row) -> str:
        """Such as "70 missing tasks and 3 failed generations"."""
        parts = [counted(number, noun) for noun, number in self._counts(row).items() if number]
        if waiting := self._gaps[row["model"]]["waiting"]:
            parts.append(f"{counted(waiting, 'verdict')} left to a human")
        return " and ".join(parts) or "verdicts that some judges left unrated or undecided"

    def advice(self, row: Row) -> str:
        return COMPLETE if any(self._counts(row).values()) else ""

    def why_unranked(self, row: Row) -> str:
        return (
            f"with {self.lacks(row)}, its coverage is {coverage(row['coverage'])}, under min_coverage "
            f"({setting(self.meta['min_coverage'])}). {cases(row)}"
        )


def cases(row: Row) -> str:
    return f"Its worst case is {row['worst_case']:.2f}, and its best {row['best_case']:.2f}."
