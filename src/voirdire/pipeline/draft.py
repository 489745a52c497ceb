"""The steps that fill the next snapshot: `aggregate`, and then `validate`."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import orjson

from voirdire.digest import digest, file_digest
from voirdire.files.atomic import write_text
from voirdire.files.write import writing_to
from voirdire.gold.catalog import catalog_of
from voirdire.gold.collect import collect_gold
from voirdire.judging.judgments import SCHEMA
from voirdire.pipeline.inputs import Inputs
from voirdire.pipeline.judge import Judged
from voirdire.pipeline.provenance import judge_rows, source_rows
from voirdire.pipeline.routing import RoutingFile
from voirdire.pipeline.run import BaseRun, Run
from voirdire.results.aggregate import Basis, aggregate
from voirdire.results.alerts.alert import Alert
from voirdire.results.statistics import Tables, statistics, statistics_key
from voirdire.row import Row
from voirdire.rubric.stored import criteria_rows
from voirdire.store.duck import Db, frame, parquet, select, writing
from voirdire.store.results import Results, attach
from voirdire.store.snapshot import drafting


class DraftFile:
    """The file of the next snapshot, with its scores filled in. Closing it discards it, unless published.

    It stays open from step to step, since the later ones read its temporary tables.
    """

    def __init__(
        self,
        run: BaseRun,
        sources: Callable[[Db], tuple[Basis, list[Row]]],
        work_files: Sequence[Path] = (),
    ) -> None:
        """`sources` gives the basis and the alerts about drift. A later run can use the `work_files`."""
        self._project, self.work_files = run.project, work_files
        with ExitStack() as resources:
            self.draft = resources.enter_context(drafting(run.project.out, run.id))
            self.basis, self.alerts = sources(self.draft.db)
            aggregate(self.draft, self.basis, run.project)
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @cached_property
    def statistics_path(self) -> Path:
        """It is named by all that goes into the statistics."""
        folder = self._project.out.work if self.work_files else self.draft.scratch
        return folder / f"statistics-{statistics_key(self.basis, self._project)}.json"


@dataclass(frozen=True)
class StatisticsFile:
    """The file with the rows of the leaderboard, agreement, validation and alerts."""

    path: Path

    def read(self) -> Tables:
        tables: Tables = orjson.loads(self.path.read_bytes())
        return tables


def aggregate_shards(
    run: Run, inputs: Inputs, judged: Judged, routing: RoutingFile | None, drift: Sequence[Alert]
) -> DraftFile:
    """A draft from this run's judgments."""
    files, samples = [file.path for own in judged.values() for file in own], inputs.samples.path
    tables = {
        "criteria": criteria_rows(run.rubric.rules),
        "judges": judge_rows(run.pool),
        "sources": source_rows(run.pool),
    }
    basis = Basis(
        samples=f"(SELECT * EXCLUDE (_digest, _size, _prefix) FROM {parquet([samples])})",
        judgments=parquet(files),
        rules=run.rubric.rules,
        tables=tables,
        gold=inputs.gold(),
        fingerprint=digest(samples.name, [file_digest(file) for file in files]),
        read_as=inputs.samples.read_as,
    )
    if routing and run.project.cascade:
        ended = routing.read()
        prices = {j["judge"]: j["cost"] / j["calls"] for j in tables["judges"] if j.get("cost")}
        tables["cascade"], basis.routes = ended.stages(run.project.cascade, prices), ended.routes()
    work_files = [samples, inputs.labels, *(job.file for job in run.progress.assignments.values())]
    return DraftFile(run, lambda _: (basis, [asdict(alert) for alert in drift]), work_files)


def aggregate_published(run: BaseRun) -> DraftFile:
    """A draft from the judgments that were published last, under today's labels."""
    published = run.project.out.results
    with Results(published) as results:
        catalog = catalog_of(results)
        gold = collect_gold(run.project, catalog)

    def sources(db: Db) -> tuple[Basis, list[Row]]:
        attach(db, published, "earlier")
        names = "criteria", "judges", "sources", "cascade"
        tables = {name: select(db, f"FROM earlier.{name}") for name in names}
        for judge in tables["judges"]:
            judge.update(run_calls=0, run_cost=None)
            judge.setdefault("small", getattr(run.project.judges.get(judge["judge"]), "small", None))
        basis = Basis(
            samples="earlier.samples",
            judgments=f"(SELECT {', '.join(SCHEMA)}, judge, escalated FROM earlier.judgments)",
            rules=catalog.rules,
            tables=tables,
            gold=gold,
            fingerprint=run.id,
            read_as=select(db, "FROM earlier.meta")[0].get("read_as"),
            routes=frame(db, "FROM earlier.routes"),
        )
        return basis, select(db, "FROM earlier.alerts WHERE kind = 'drift'")

    return DraftFile(run, sources)


def validate(run: BaseRun, scores: DraftFile) -> StatisticsFile:
    """Compares the judges with each other and with the labels, and ranks the models."""
    with writing():
        tables = statistics(scores.draft.db, scores.basis, run.project)
    with writing_to(path := scores.statistics_path):
        write_text(path, orjson.dumps(tables).decode())
    return StatisticsFile(path)
