"""From the judgments of one answer to its verdict, by the SQL of a run."""

from functools import lru_cache
from typing import Any

import orjson
import polars as pl

from voirdire.judging.judgments import SCHEMA
from voirdire.providers.pool import CHECK
from voirdire.row import Row
from voirdire.rubric.stored import criteria_rows
from voirdire.single.request import Request
from voirdire.single.verdict import CriterionVerdict, Verdict
from voirdire.store.duck import in_memory, script, select
from voirdire.store.snapshot import insert

_STATUS: dict[str, Any] = {"passing": "passed", "rejected": "failed", "undecided": "unrated"}
_OF_A_RULE = ("rule", "criterion", "type", "weight", "penalty", "must_pass", "position", "levels")
_OF_A_VOTE = ("rule", "judge", "status", "value", "score")


def decide(request: Request, judgments: pl.DataFrame) -> Verdict:
    project, rules = request.project, request.rubric.rules_of(request.sample.task, request.sample.pairing)
    said = judgments.to_dicts()
    families = {CHECK: CHECK} | {name: project.family_of_judge(name) for name in project.judges}
    criteria = [{key: row[key] for key in _OF_A_RULE} for row in criteria_rows(rules)]
    votes = [
        {key: row[key] for key in _OF_A_VOTE}
        | {"reason": row["reason"] if row["status"] == "skipped" else None}
        for row in said
    ]
    fate, verdicts, scores = _counted(orjson.dumps([criteria, families, votes]))
    found = {
        rule.criterion: CriterionVerdict(
            rule.criterion, [row for row in said if row["rule"] == rule.id], verdicts.get(rule.id, {})
        )
        for rule in rules
    }
    whole = scores and scores["rated"] == scores["asked"]
    cases = scores.get("worst_case", 0.0), scores.get("best_case", 1.0)
    return Verdict(_STATUS[fate], found, *cases, scores["score"] if whole else None)


@lru_cache(maxsize=1024)
def _counted(given: bytes) -> tuple[str, dict[str, Row], Row]:
    """The answer's fate, the verdicts by rule, and its scores. No text goes in, so most calls are cached."""
    criteria, families, votes = orjson.loads(given)
    judges = [
        {"judge": name, "family": family, "panel": True, "position": position}
        for position, (name, family) in enumerate(families.items())
    ]
    rows = pl.from_dicts(votes, SCHEMA | {"judge": pl.String}).with_columns(
        sample_id=pl.lit(""), escalated=False
    )
    with in_memory() as db:
        db.execute(f"SET threads = 1; {script('tables')}")
        insert(db, "criteria", criteria)
        insert(db, "judges", judges)
        db.register("raw_judgments", rows.to_arrow())
        db.execute("CREATE TABLE samples AS SELECT '' AS sample_id, '' AS model, '' AS task, 0 AS _row")
        for step in ("keys", "judgments", "missing", "panel", "scores"):
            db.execute(script(step))
        verdicts = {row["rule"]: row for row in select(db, "FROM verdicts")}
        scores = select(db, "FROM answer_scores WHERE judge = 'panel'")
        return select(db, script("fates"))[0]["fate"], verdicts, scores[0] if scores else {}
