"""What no judge was asked: skipped criteria, verdicts that wait for a human, and unequal repetitions."""

from collections.abc import Iterator

from voirdire.errors import listed
from voirdire.results.conclusions.conclusion import TRUST, WARNING, Conclusion, folded
from voirdire.store.duck import Db, first_cell, select
from voirdire.wording import counted

_UNEQUAL = 1.5


def conclusions(db: Db) -> Iterator[Conclusion]:
    yield from folded(list(_skipped(db)), "judgments")
    if waiting := first_cell(db, "SELECT count(*) FROM verdicts WHERE reason = 'waits for a human'"):
        advice = "Decide those that wait: voirdire gold draw --queue, then voirdire gold label."
        text = f"The cascade left {counted(waiting, 'verdict')} to a human, who has not yet given them."
        yield Conclusion(TRUST, WARNING, "waiting", text, advice=advice)
    rows = select(
        db, "SELECT model, avg(answers) AS n FROM task_scores WHERE judge = 'panel' GROUP BY 1 ORDER BY 2, 1"
    )
    if rows and rows[-1]["n"] >= _UNEQUAL * rows[0]["n"]:
        few, many = (f"{row['model']} has {row['n']:.3g}" for row in (rows[0], rows[-1]))
        text = f"The models differ in answers to a task: {few}, and {many}."
        text += " If some were picked, that flatters a model."
        yield Conclusion(TRUST, WARNING, "unequal", text)


def _skipped(db: Db) -> Iterator[Conclusion]:
    """Criteria that do not apply to some answers, and so count in only a part of a score."""
    rows = select(
        db,
        """WITH skipped AS (
               SELECT DISTINCT sample_id, criterion FROM judgments
               WHERE cause = 'not_applicable' AND (judge = 'check' OR reason LIKE '%: the sample has no %')
           ), by_model AS (
               SELECT criterion, model, count(*) AS n
               FROM skipped JOIN samples USING (sample_id) GROUP BY ALL
           )
           SELECT criterion, sum(n)::BIGINT AS n, list((model, n) ORDER BY n DESC, model) AS models
           FROM by_model GROUP BY criterion ORDER BY n DESC, criterion""",
    )
    for row in rows:
        whose = listed([f"{n:,} of {model}'s" for model, n in row["models"]], 3)
        text = f"{row['criterion']} was skipped, as it does not apply, on {counted(row['n'], 'answer')}"
        named = row["models"][0][0] != "unknown"
        yield Conclusion(TRUST, WARNING, "skipped", text + (f": {whose}." if named else "."))
