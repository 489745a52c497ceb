"""Alerts on how the judges worked: failures, repairs, and the make-up of the panel."""

from collections.abc import Iterator
from itertools import groupby

from voirdire.results.alerts.alert import Alert, stands_out
from voirdire.store.duck import Db, select

_MANY_UNRATED, _MANY_REPAIRED, _CLUSTER_GAP = 0.05, 0.1, 0.05


def alerts(db: Db) -> Iterator[Alert]:
    """Failed generations are no fault of a judge, and do not count here."""
    judges = select(
        db,
        """SELECT *, coalesce(n, 0) AS own FROM judges LEFT JOIN (
               SELECT judge, count(*) AS n, mode(cause) AS cause FROM judgments
               WHERE status = 'unrated' AND cause <> 'generation' GROUP BY judge
           ) USING (judge) WHERE rated + unrated > 0 ORDER BY position""",
    )
    for judge in judges:
        name, asked = judge["judge"], judge["rated"] + judge["unrated"]
        if judge["own"] > _MANY_UNRATED * asked:
            share = f"{judge['own'] / asked:.0%} of its judgments unrated"
            yield Alert(
                "many_unrated", f"{name} left {share}, mostly for the cause '{judge['cause']}'.", name
            )
        if judge["repaired"] > _MANY_REPAIRED * asked:
            message = (
                f"{judge['repaired'] / asked:.0%} of {name}'s replies needed repair. Its server may "
                "ignore the schema."
            )
            yield Alert("many_repaired", message, name)
    panel = [judge for judge in judges if judge["panel"] and judge["judge"] != "check"]
    if len(panel) > 1 and len({judge["family"] for judge in panel}) == 1:
        message = (
            f"All judges of the panel are of the family {panel[0]['family']}, so they may share their "
            "blind spots."
        )
        yield Alert("one_family", message)
    if any(judge["own"] for judge in judges):
        yield from _clusters(db)


def _clusters(db: Db) -> Iterator[Alert]:
    """Counts answers, since the judgments of one answer tend to fail together."""
    counts = select(
        db,
        """SELECT judge, keys.model, count(*) AS n, count(*) FILTER (lost) AS hits
           FROM (SELECT s, j, bool_or(score IS NULL) AS lost FROM votes GROUP BY ALL)
           ANTI JOIN pair_keys USING (s)
           JOIN keys USING (s) JOIN judges ON position = j
           WHERE sample_id NOT IN (SELECT sample_id FROM judgments WHERE cause = 'generation')
           GROUP BY ALL ORDER BY ALL""",
    )
    for judge, found in groupby(counts, lambda row: row["judge"]):
        for row, others in stands_out(list(found), _CLUSTER_GAP, len(counts)):
            message = (
                f"{judge} left {row['hits'] / row['n']:.0%} of {row['model']}'s answers partly unrated, and "
                f"{others:.0%} of the others'. That model's score may be biased."
            )
            yield Alert("unrated_cluster", message, judge, model=row["model"])
