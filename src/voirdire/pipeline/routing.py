"""The steps of a cascade. Each reads the judgments so far, and writes down who is to judge what next."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from voirdire.digest import digest
from voirdire.files.write import write_table
from voirdire.pipeline.cascade import COLUMNS, Router, Routing
from voirdire.pipeline.inputs import Inputs
from voirdire.pipeline.judge import Judged, ShardFile, assignments
from voirdire.pipeline.run import Run
from voirdire.pipeline.shards import Assignment, Selection


@dataclass(frozen=True)
class RoutingFile:
    """A `Routing` whose rows are in a file."""

    path: Path
    judges: list[str]
    asked: dict[str, int]
    why: str

    def read(self) -> Routing:
        return Routing(pl.read_parquet(self.path, glob=False), self.judges, self.asked, self.why)


def cascade_judges(run: Run, inputs: Inputs) -> list[str]:
    """A cascade has a step after each of them but the last, and one before. Empty if it has no work."""
    cascade = run.project.cascade
    return cascade.judges if cascade and any(shard.judged[0] for shard in inputs.shards) else []


def route(run: Run, inputs: Inputs, step: int, judged: Judged, before: RoutingFile | None) -> RoutingFile:
    """Step 0 draws the sample that all judges rate. Step n settles what the first n judges can."""
    cascade = run.project.cascade
    assert cascade is not None
    said = {judge: _read(files) for judge, files in judged.items()}
    router = Router(cascade, said, run.rubric, inputs.gold(), run.project.seed)
    routing = router.settle(step, before.read()) if before else router.draw()
    write_table(routing.rows, path := run.project.out.work / f"routing-{digest(run.id, step)}.parquet")
    return RoutingFile(path, routing.judges, routing.asked, routing.why)


def _read(files: list[ShardFile]) -> pl.DataFrame:
    return pl.read_parquet([file.path for file in files], columns=list(COLUMNS), glob=False)


def routed_assignments(run: Run, inputs: Inputs, routing: RoutingFile) -> dict[str, list[Assignment]]:
    """A judge's later assignments hold its earlier ones, whose replies are in the journal."""
    rows, selections, start = routing.read().rows, [], 0
    for shard in inputs.shards:
        own = rows.slice(start, shard.judged[0])
        wanted, escalated = (
            frozenset(own.filter(flag).select("sample_id", "rule").rows()) for flag in ("wanted", "escalated")
        )
        selections.append(Selection(only=wanted, escalated=escalated))
        start += own.height
    return {judge: assignments(run, inputs, judge, selections) for judge in routing.judges}
