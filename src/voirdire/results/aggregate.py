"""Filling a draft with the judgments, the panel's verdicts and the scores."""

from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from typing import Any

import polars as pl

from voirdire.files.columns import FIELDS, MESSAGES
from voirdire.gold.collect import Gold
from voirdire.results.calibrate import calibrate
from voirdire.results.held_out import set_aside
from voirdire.rubric.carried import COLUMN_NAMES
from voirdire.rubric.rule import Rule
from voirdire.samples.sample import PAIRING
from voirdire.settings.project import Project
from voirdire.store.duck import FORMAT, Db, identifier, literal, make_room, script, select
from voirdire.store.results import CRITERION_TAG, TAG_COLUMNS, slice_query
from voirdire.store.snapshot import Draft, insert
from voirdire.store.tuning import copy_tuning

_MOST_SLICE_VALUES, _MOST_SLICES = 50, 20


@dataclass
class Basis:
    """All that a snapshot is computed from."""

    samples: str
    judgments: str
    """Both are relations in SQL."""
    rules: list[Rule]
    tables: dict[str, list[dict[str, Any]]]
    """The rows of `criteria`, `judges` and `sources`."""
    gold: Gold
    fingerprint: str
    """Changes whenever the samples or judgments do."""
    read_as: str | None
    routes: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Who decides each judgment of a cascade."""


def aggregate(draft: Draft, basis: Basis, project: Project) -> None:
    db = draft.db
    about = {"format": FORMAT, "voirdire": version("voirdire"), "run_id": draft.run_id}
    insert(db, "meta", [about | {"min_coverage": project.min_coverage, "read_as": basis.read_as}])
    for table, rows in basis.tables.items():
        insert(db, table, rows)
    insert(db, "routes", basis.routes)
    set_aside(db, basis.gold, basis.samples, basis.rules, basis.tables, project)
    if project.out.tuning.exists():
        copy_tuning(project.out.tuning, db, "INSERT INTO tuning BY NAME")
    insert(db, "gold", [asdict(label) for label in basis.gold.labels])
    insert(db, "gold_reach", [{"sample_id": sample_id} for sample_id in basis.gold.reach])
    insert(db, "gold_drawn", [{"sample_id": sample_id} for sample_id in basis.gold.drawn])
    make_room(db, basis.samples)
    insert(db, "gold_skipped", [{"sample_id": sample_id} for sample_id in basis.gold.skipped])
    db.execute(f"CREATE TABLE samples AS FROM {basis.samples}")
    db.execute("ALTER TABLE samples ADD COLUMN IF NOT EXISTS _history BIGINT")  # older results lack it
    if has_battles := PAIRING in db.sql("FROM samples").columns:
        db.execute(script("pairs"))
    db.execute(f"CREATE TEMP VIEW raw_judgments AS FROM {basis.judgments}")
    for step in ("keys", "judgments", "missing", "panel", "counts"):
        db.execute(script(step))
    if basis.routes.height:
        db.execute(script("routes"))
    elif project.calibrate and basis.gold.labels:
        calibrate(db, basis.rules, project.seed)
    db.execute(script("scores"))
    if has_battles:
        db.execute(script("battles"))
    _slices(db)


def _slices(db: Db) -> None:
    """For the columns with a few values. `Results.slice` does any other."""
    names = [row["column_name"] for row in select(db, "DESCRIBE samples")]
    others = [name for name in names if name not in (*FIELDS, MESSAGES) and not name.startswith("_")]
    columns = ["repetition", *(name for name in others if name not in (*TAG_COLUMNS, *COLUMN_NAMES))]
    counts = ", ".join(f"approx_count_distinct({identifier(column)})" for column in columns)
    values = db.execute(f"SELECT {counts} FROM samples ANTI JOIN pairs USING (sample_id)").fetchall()[0]
    few = [column for column, n in zip(columns, values, strict=True) if 1 < n <= _MOST_SLICE_VALUES]
    db.execute(
        """CREATE TABLE slices AS SELECT 'task' AS dimension, task AS value, model, judge, score,
           rated / asked AS coverage, (score IS NOT NULL)::BIGINT AS tasks, answers FROM task_scores"""
    )
    for column in [*few[:_MOST_SLICES], *(name for name in others if name in TAG_COLUMNS)]:
        db.execute(f"INSERT INTO slices {slice_query(column)}")
    if select(db, "FROM criteria WHERE len(tags) > 0 LIMIT 1"):
        db.execute(script("tags"))
        query = script("slice").format(name=literal(CRITERION_TAG), answers="FROM tag_scores")
        db.execute(f"INSERT INTO slices {query}")
