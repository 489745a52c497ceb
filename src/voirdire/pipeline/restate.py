"""Publishing the latest judgments again under today's labels, with no judge call."""

from contextlib import ExitStack, closing, nullcontext

from voirdire.calls.journal import Journal
from voirdire.errors import VoirdireError
from voirdire.gold.catalog import catalog_of
from voirdire.gold.collect import collect_gold
from voirdire.judging.judgments import SCHEMA
from voirdire.pipeline.publish import Summary, conclude
from voirdire.results.aggregate import Basis, aggregate
from voirdire.results.statistics import statistics
from voirdire.settings.project import Project
from voirdire.store.duck import frame, select
from voirdire.store.results import Results, attach
from voirdire.store.snapshot import drafting, new_run_id


def restate_if_free(project: Project) -> Summary | None:
    """None while a run holds the output folder."""
    with ExitStack() as held:
        try:
            held.enter_context(project.out.locked())
        except VoirdireError:
            return None
        return restate(project, locked=True)


def restate(project: Project, wait: bool = False, flow: str = "validate", locked: bool = False) -> Summary:
    """`locked` says that the caller holds the output folder already."""
    out = project.out
    with nullcontext() if locked else out.locked(wait):
        summary = Summary(new_run_id(), flow)
        with Results(out.results) as results:
            catalog = catalog_of(results)
            gold = collect_gold(project, catalog)
        with drafting(out, summary.run_id) as draft, closing(Journal(out.journal)) as journal:
            db = draft.db
            attach(db, out.results, "earlier")
            tables = {
                name: select(db, f"FROM earlier.{name}")
                for name in ("criteria", "judges", "sources", "cascade")
            }
            for judge in tables["judges"]:
                judge.update(run_calls=0, run_cost=None)
                judge.setdefault("small", getattr(project.judges.get(judge["judge"]), "small", None))
            basis = Basis(
                samples="earlier.samples",
                judgments=f"(SELECT {', '.join(SCHEMA)}, judge, escalated FROM earlier.judgments)",
                rules=catalog.rules,
                tables=tables,
                gold=gold,
                fingerprint=summary.run_id,
                routes=frame(db, "FROM earlier.routes"),
            )
            aggregate(draft, basis, project)
            found = statistics(db, basis, project)
            found["alerts"] += select(db, "FROM earlier.alerts WHERE kind = 'drift'")
            conclude(draft, found, summary, project, journal, None)
    return summary
