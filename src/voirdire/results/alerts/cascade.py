"""Alerts on a cascade whose first judge is too kind to one model."""

from collections.abc import Iterator

from voirdire.results.alerts.alert import Alert, stands_out
from voirdire.store.duck import Db, select

OVERRATED = "cascade_bias"
_GAP = 0.15


def alerts(db: Db) -> Iterator[Alert]:
    """The cascade bounds its errors over all answers, and they may all fall on one model."""
    stages = [row["judge"] for row in select(db, "FROM cascade WHERE judge <> 'human' ORDER BY stage")]
    if len(stages) < 2:
        return
    rows = select(
        db,
        """WITH rated AS (SELECT s, r, score, judge FROM votes JOIN judges ON position = j
                          WHERE score IS NOT NULL AND NOT escalated)
           SELECT model, count(*) AS n, count(*) FILTER (a.score > b.score) AS hits
           FROM rated a JOIN rated b USING (s, r) JOIN keys USING (s) ANTI JOIN pair_keys USING (s)
           WHERE a.judge = ? AND b.judge = ? GROUP BY model ORDER BY model""",
        [stages[0], stages[-1]],
    )
    for row, others in stands_out(rows, _GAP, len(rows)):
        message = (
            f"In the cascade's sample, {stages[0]} is kinder than {stages[-1]} on {row['hits']:,} of "
            f"{row['n']:,} verdicts on {row['model']}, and on {others:.0%} of the others'. So "
            f"{row['model']}'s score is likely too high. Compare the models without the cascade."
        )
        yield Alert(OVERRATED, message, stages[0], model=row["model"])
