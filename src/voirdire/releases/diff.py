"""What changed between two sets of results, and what caused it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from voirdire.releases.layout import CURRENT
from voirdire.results.paired.baseline import release_results
from voirdire.results.paired.pairing import Pairing, Side, by_task
from voirdire.row import Row
from voirdire.store.duck import Db, frame, identifier, in_memory, select
from voirdire.store.output import Output
from voirdire.store.results import Results, attach


@dataclass
class Diff:
    models: int
    """How many have a score in both."""
    spearman: float | None
    kendall: float | None
    changes: list[Row]
    """All that differs in the rules, judges, prompts, samples and labels, with or without an effect."""
    moved: list[Row]
    arena: list[Row]
    """The models whose rank, rating or win rate on a pairwise criterion moved."""
    verdicts: int
    """How many are in both."""
    flipped: int
    flips_by_cause: list[Row]
    flips: list[Row]


def results_named(out: Output, name: str) -> Path:
    return out.results if name == CURRENT else release_results(out, name, Path())


def compare(a: Path, b: Path, most_flips: int | None = None) -> Diff:
    with in_memory() as db:
        attach(db, a, "a")
        if a.resolve() == b.resolve():  # DuckDB attaches a file only once
            db.execute("CREATE SCHEMA b")
            for row in select(db, "SHOW TABLES FROM a"):
                db.execute("CREATE VIEW b.{0} AS FROM a.{0}".format(identifier(row["name"])))
        else:
            attach(db, b, "b")
        _pair(db, a, b)
        db.execute(Path(__file__).with_suffix(".sql").read_text("utf-8").replace("{content}", _content(db)))
        scores = db.execute(
            "SELECT score_a, score_b FROM models WHERE score_a + score_b IS NOT NULL"
        ).fetchall()
        verdicts, flipped = db.execute(
            """SELECT (SELECT count(*) FROM a_verdicts JOIN b.verdicts USING (sample_id, rule)),
                      (SELECT count(*) FROM flips)"""
        ).fetchall()[0]
        return Diff(
            len(scores),
            *_correlations(scores),
            changes=select(db, "FROM changes ORDER BY change"),
            moved=select(
                db,
                """SELECT * EXCLUDE (rescored) FROM models
                   WHERE rescored OR abs(difference) > 1e-9 OR rank_a IS DISTINCT FROM rank_b
                   ORDER BY abs(rank_a - rank_b) DESC NULLS FIRST, abs(score_a - score_b) DESC, model""",
            ),
            arena=select(db, "FROM arena_moves ORDER BY criterion, rank_b, rank_a, model"),
            verdicts=verdicts,
            flipped=flipped,
            flips_by_cause=select(
                db, "SELECT causes, count(*) AS n FROM flips GROUP BY ALL ORDER BY n DESC, 1"
            ),
            flips=select(db, "FROM flips ORDER BY sample_id, criterion LIMIT ?", [most_flips]),
        )


def _pair(db: Db, a: Path, b: Path) -> None:
    """Gives `db` the views `matched`, of answers, and `paired`, with each model's paired difference.

    It also gets each side's `pairs` and `arena`, which results of an earlier format lack.
    """
    with Results(a) as x, x.cursor() as then, Results(b) as y, y.cursor() as now:
        answers = Pairing(Side(then), Side(now)).answers
        for side, own in (("a", then), ("b", now)):
            db.register(f"pairs_{side}", frame(own, "FROM pairs").to_arrow())
            db.register(f"arena_{side}", frame(own, "FROM arena WHERE judge = 'panel'").to_arrow())
    paired = by_task(answers, ["model"]).group_by("model").agg(pl.mean("difference"), tasks_paired=pl.len())
    db.register("matched", answers.select("id_a", "id_b").to_arrow())
    db.register("paired", paired.to_arrow())


def _content(db: Db) -> str:
    """The samples' own hash leaves out the further columns that a criterion can show."""
    shown = select(
        db,
        """SELECT unnest(flatten(list_value(*COLUMNS('^(shows|fills)$')))) AS name FROM b.criteria
           INTERSECT SELECT column_name FROM (DESCRIBE a.samples)
           INTERSECT SELECT column_name FROM (DESCRIBE b.samples)""",
    )
    columns = ["_content", "error", *(row["name"] for row in shown)]
    return f"hash({', '.join(f'{identifier(name)}::VARCHAR' for name in columns)})"


def _correlations(scores: list[tuple[Any, ...]]) -> tuple[float | None, float | None]:
    """Spearman's rho and Kendall's tau-b. They are undefined if one side scores all models alike."""
    import numpy as np

    from voirdire.stats.rank_agreement import correlations

    rho, tau = correlations(*np.array(scores).reshape(-1, 2).T.round(9))
    return (None, None) if np.isnan(tau) else (round(float(rho), 12), round(float(tau), 12))
