"""Alerts on a cascade whose first judge is too kind to one model."""

from collections.abc import Iterator

from voirdire.results.alerts.alert import LEAST_ITEMS, SURE, Alert, stands_out
from voirdire.store.duck import Db, first_cell, select

OVERRATED = "cascade_bias"
_GAP, _WIN_GAP = 0.15, 0.05


def alerts(db: Db) -> Iterator[Alert]:
    """The cascade bounds its errors over all answers, and they may all fall on one model."""
    stages = [row["judge"] for row in select(db, "FROM cascade WHERE judge <> 'human' ORDER BY stage")]
    if len(stages) < 2:
        return
    yield from _on_answers(db, stages)
    if first_cell(
        db, "SELECT count(*) FROM routes SEMI JOIN pairs USING (sample_id) WHERE judge <> ?", stages[-1:]
    ):
        yield from _on_battles(db, stages)


def _on_battles(db: Db, stages: list[str]) -> Iterator[Alert]:
    rows = select(
        db,
        """WITH sample AS (
               SELECT criterion, a.model_a, a.model_b, a.score - b.score AS gap
               FROM battles a JOIN battles b USING (sample_id, criterion) WHERE a.judge = ? AND b.judge = ?
           ), sides AS (
               SELECT criterion, unnest([model_a, model_b]) AS model, unnest([gap, -gap]) AS gap FROM sample
           )
           SELECT criterion, model, count(gap) AS n, avg(gap) AS mean, stddev_samp(gap) / sqrt(n) AS error
           FROM sides WHERE model IS NOT NULL GROUP BY ALL HAVING n >= ? ORDER BY criterion, model""",
        [stages[0], stages[-1], LEAST_ITEMS],
    )
    for row in (row for row in rows if row["mean"] > max(_WIN_GAP, SURE * row["error"])):
        message = (
            f"In the cascade's sample, {stages[0]} gives {row['model']} a win rate on {row['criterion']} "
            f"that is {100 * row['mean']:.0f} points above what {stages[-1]} gives it, in {row['n']:,} "
            "battles. So its win rate may be too high. Compare the models without the cascade."
        )
        yield Alert("cascade_wins", message, stages[0], row["criterion"], row["model"])


def _on_answers(db: Db, stages: list[str]) -> Iterator[Alert]:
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
