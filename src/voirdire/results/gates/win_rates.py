"""The gates on win rates."""

from collections.abc import Iterator, Sequence

from voirdire.errors import listed
from voirdire.results.conclusions.matchups import may_be_length
from voirdire.results.gates.rows import floor, gate_row, with_doubt
from voirdire.row import Row
from voirdire.stats.correction import LEAST_LABELS
from voirdire.store.duck import Db, select
from voirdire.wording import counted, sides, win_rate

ANSWER_A = "answer A"
_RECORDS = f"""
    SELECT *, EXISTS (FROM criteria c WHERE c.criterion = a.criterion AND against = model) AS baseline
    FROM arena a WHERE judge = 'panel'
    UNION ALL BY NAME
    SELECT *, '{ANSWER_A}' AS model, false AS baseline, forfeits_b AS unopposed
    FROM matchups WHERE judge = 'panel' AND model_a IS NULL ORDER BY criterion, model"""


def win_rates(db: Db, name: str, bound: float, models: Sequence[str], by_labels: bool) -> Iterator[Row]:
    """Of the named models. Without any: of all but the baseline, and of answer A in pairs without names."""
    found = [
        row for row in select(db, _RECORDS) if (row["model"] in models if models else not row["baseline"])
    ]
    by_length = _leads_by_length(db)
    for row in found:
        subject = f"{row['model']} on {row['criterion']}"
        if by_labels and row["corrected"] is None:
            lacks = f"cannot be measured: that takes {LEAST_LABELS} labelled battles, drawn at random"
            yield gate_row(name, bound, subject, None, False, lacks)
            continue
        figures = ("corrected", "corrected_worst") if by_labels else ("win_rate", "worst_case")
        gated, doubts = floor(name, bound, subject, *(row[x] for x in figures)), []
        if row["unopposed"]:
            gated["message"] += (
                f" Its opponent's answer failed or is missing in {counted(row['unopposed'], 'battle')}."
            )
        if not by_labels and row["corrected"] is not None and row["corrected"] < bound:
            doubts.append(
                f"But the labels correct that to {win_rate(row, 'corrected')}: see `min_corrected_win_rate`."
            )
        if beaten := by_length.get((row["criterion"], row["model"])):
            doubts.append(f"Length could explain its lead over {listed(beaten, 3)}.")
        yield with_doubt(gated, doubts)
    for model in sorted({*models} - {row["model"] for row in found}) or ([] if found else ["the win rate"]):
        yield gate_row(name, bound, model, None, False, "cannot be measured without battles")


def _leads_by_length(db: Db) -> dict[tuple[str, str], list[str]]:
    """By criterion and model: those that it may beat only by its length."""
    found: dict[tuple[str, str], list[str]] = {}
    for row in filter(may_be_length, select(db, "FROM matchups WHERE judge = 'panel' AND battles > 0")):
        winner, loser = sides(row)[:: 1 if row["win_rate"] > 0.5 else -1]
        found.setdefault((row["criterion"], winner), []).append(loser)
    return found
