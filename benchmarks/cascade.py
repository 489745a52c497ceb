"""Whether a cascade keeps its bound on nq301, and what it saves.

Usage: python -m benchmarks.cascade DATA [DRAWS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.labels import project
from benchmarks.projects import score
from voirdire.gold.collect import Gold
from voirdire.pipeline.cascade import COLUMNS, Router
from voirdire.rubric.load import load_rubric
from voirdire.rubric.rubric import Rubric
from voirdire.settings.gates import Cascade
from voirdire.settings.project import load_project
from voirdire.store.results import Results

JUDGES = ["bem", "text-davinci-003", "gpt-4"]


def route(settings: Cascade, said: dict[str, pl.DataFrame], rubric: Rubric, seed: int) -> tuple[float, float]:
    """The share of judgments that differ from the last judge's, and the share that it was asked."""
    first, last = settings.judges[0], settings.judges[-1]
    shown = {first: said[first]}
    routing = Router(settings, shown, rubric, Gold(), seed).draw()
    for stage in range(1, len(settings.judges)):
        wanted = pl.when(routing.rows["wanted"]).then("value").alias("value")
        shown |= {judge: said[judge].with_columns(wanted) for judge in routing.judges}
        routing = Router(settings, shown, rubric, Gold(), seed).settle(stage, routing)
    differs = (routing.rows["decider"] != last) & said[first]["value"].ne_missing(said[last]["value"])
    return differs.sum() / len(differs), routing.asked[last] / len(differs)


def main(data: Path, draws: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        score(config := project(data / "nq301", Path(folder)))
        rubric = load_rubric(load_project(config))
        with Results(Path(folder, "results")) as results:
            query = f"SELECT {', '.join(COLUMNS)} FROM judgments WHERE judge = ? ORDER BY sample_id"
            said = {judge: results.sql(query, [judge]) for judge in JUDGES}
    settings = Cascade(judges=JUDGES)
    runs = [route(settings, said, rubric, seed) for seed in range(draws)]
    error, sent = np.array(runs).T
    print(
        f"error {settings.error}, confidence {settings.confidence}, sample {settings.sample}, {draws} draws"
    )
    print(f"bound kept in {(error <= settings.error).mean():.1%}; differs on {error.mean():.1%} on average")
    print(
        f"sent to gpt-4: {sent.mean():.1%} on average; at most a third in "
        f"{(sent <= 1 / 3).mean():.1%} of draws"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), int(sys.argv[2]) if sys.argv[2:] else 200)
