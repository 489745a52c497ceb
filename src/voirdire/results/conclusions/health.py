"""How the run went: judges that fell short, gates, alerts, and what is unrated or disputed."""

from collections.abc import Collection, Iterator

from voirdire.errors import listed
from voirdire.results.conclusions import gaps
from voirdire.results.conclusions.board import COMPLETE, OVERRATING
from voirdire.results.conclusions.conclusion import NOTE, SERIOUS, TRUST, WARNING, Conclusion, folded
from voirdire.row import Row
from voirdire.store.duck import Db, first_cell, select
from voirdire.store.results import GIVEN_SAMPLES
from voirdire.wording import counted, coverage, sentence, setting

_MILDER_ALERTS = dict.fromkeys(("many_unrated", "unrated_cluster", "length_bias"), WARNING)
_MILDER_ALERTS |= dict.fromkeys(("many_repaired", "one_family"), NOTE)
_RETRY = "Remove what held the judges up, and run again. Stored replies are not paid for twice."


def conclusions(db: Db, asked: Collection[str] | None) -> Iterator[Conclusion]:
    judges = select(
        db,
        """SELECT judge, stopped, coalesce(rated, 0) AS rated, coalesce(unrated, 0) AS unrated,
                  coalesce(lost, 0) AS lost, min_coverage
           FROM meta, judges LEFT JOIN (
               SELECT judge, count(*) AS lost FROM judgments WHERE cause = 'generation' GROUP BY judge
           ) USING (judge) ORDER BY position""",
    )
    answerable = [judge for judge in judges if asked is None or judge["judge"] in asked]
    short = {judge["judge"]: text for judge in answerable if (text := _shortfall(db, judge))}
    for text in short.values():
        yield Conclusion(TRUST, SERIOUS, "shortfall", text, fails_run=True, advice=_RETRY)
    yield from _gates(db)
    yield from _alerts(db, short)
    yield from _failed_generations(db, [judge for judge in answerable if judge["judge"] not in short])
    yield from gaps.conclusions(db)
    yield from _disputed(db)
    yield from _unrated(judges)


def _gates(db: Db) -> Iterator[Conclusion]:
    """One that passed though tasks are missing, or with a doubt, is a warning."""
    rows = select(db, "FROM gates ORDER BY coalesce(len(missing_tasks), 0) = 0 AND doubt IS NULL, rowid")
    failed = [f"A gate failed: {row['message']}" for row in rows if not row["passed"]]
    yield from folded([Conclusion(TRUST, SERIOUS, "gate", text, fails_run=True) for text in failed], "gates")
    passed = [
        Conclusion(
            TRUST,
            WARNING if row["missing_tasks"] or row["doubt"] else NOTE,
            "gate_passed",
            f"A gate passed: {row['message']}",
        )
        for row in rows
        if row["passed"]
    ]
    yield from folded(passed, "gates")


def _is_under(judge: Row, unrated: int) -> bool:
    return bool(judge["rated"] < (judge["min_coverage"] - 1e-12) * (judge["rated"] + unrated))


def _shortfall(db: Db, judge: Row) -> str | None:
    """Failed generations are no fault of a judge, and are told once for all."""
    name, own = judge["judge"], judge["unrated"] - judge["lost"]
    if judge["stopped"]:
        return f"The judge {name} stopped: {sentence(judge['stopped'])}"
    if not _is_under(judge, own):
        return None
    # The reasons of checks can hold sample text.
    query = """SELECT mode(if(cause = 'check', 'the check ' || criterion, reason)) FROM judgments
               WHERE judge = ? AND status = 'unrated' AND cause <> 'generation'"""
    reason = first_cell(db, query, [name])
    share = coverage(judge["rated"] / (judge["rated"] + judge["unrated"]))
    mostly = "Mostly, failed generations aside" if judge["lost"] else "Mostly"
    floor = setting(judge["min_coverage"])
    return f"{name} rated {share}, under min_coverage ({floor}). {mostly}: {sentence(reason)}"


def _alerts(db: Db, short: Collection[str]) -> Iterator[Conclusion]:
    """Without those that the headline, the validation, the signed gaps or a judge's shortfall tells."""
    rows = select(
        db,
        """FROM alerts WHERE kind NOT IN ('not_validated', 'signed_gap') AND NOT (kind IN ? AND model IN (
               SELECT model FROM leaderboard WHERE judge = 'panel' AND position = 1))""",
        [OVERRATING],
    )
    kinds: dict[str, list[Conclusion]] = {}
    for row in rows:
        if (kind := row["kind"]) != "many_unrated" or row["judge"] not in short:
            alert = Conclusion(TRUST, _MILDER_ALERTS.get(kind, SERIOUS), kind, row["message"])
            kinds.setdefault(kind, []).append(alert)
    for alike in kinds.values():
        yield from folded(alike, "alerts")


def _failed_generations(db: Db, judges: list[Row]) -> Iterator[Conclusion]:
    query = f"""SELECT count(DISTINCT sample_id), (SELECT count(*) FROM {GIVEN_SAMPLES})
               FROM judgments WHERE cause = 'generation'"""
    failed, answers = db.execute(query).fetchall()[0]
    if failed:
        text = f"Failed generations, which no judge can rate: {failed:,} of {counted(answers, 'answer')}."
        if under := [judge["judge"] for judge in judges if _is_under(judge, judge["unrated"])]:
            text += (
                f" That leaves {listed(under, 5)} under min_coverage ({setting(judges[0]['min_coverage'])})."
            )
        yield Conclusion(TRUST, WARNING, "failed_generations", text, fails_run=bool(under), advice=COMPLETE)


def _disputed(db: Db) -> Iterator[Conclusion]:
    if disputed := first_cell(db, "SELECT count(*) FROM verdicts WHERE disputed"):
        query = """SELECT count(*) FROM (
                       SELECT 1 FROM judgments
                       WHERE status = 'rated' AND judge IN (SELECT judge FROM judges WHERE panel)
                       GROUP BY hash(sample_id, rule) HAVING count(*) > 1)"""
        heard = counted(first_cell(db, query), "verdict")
        yield Conclusion(TRUST, NOTE, "disputed", f"The judges disagree on {disputed:,} of {heard}.")


def _unrated(judges: list[Row]) -> Iterator[Conclusion]:
    rated, unrated, lost = (sum(judge[name] for judge in judges) for name in ("rated", "unrated", "lost"))
    if unrated > lost:
        text = f"Unrated, and left out of the scores: {unrated:,} of {counted(rated + unrated, 'judgment')}."
        yield Conclusion(TRUST, NOTE, "unrated", text)
    elif not unrated:
        yield Conclusion(TRUST, NOTE, "unrated", "Every judgment that was asked for is rated.")
