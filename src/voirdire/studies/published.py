"""Samples from the latest results, to be judged again under the same rules."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import polars as pl

from voirdire.analysis.briefs import Brief
from voirdire.errors import Exit, InputError, VoirdireError
from voirdire.judges.bench import Bench
from voirdire.judges.judgments import NO_GENERATION
from voirdire.project.settings import Project
from voirdire.rubric.load import load_rubric
from voirdire.samples.read import Sample
from voirdire.store.results import Results


class Shortfall(VoirdireError):
    """A judge stopped or rated too little. The `briefs` hold what was found all the same."""

    exit_code = Exit.SHORTFALL
    briefs: list[Brief]


@contextmanager
def studying(project: Project, wait: bool) -> Iterator[tuple[Results, Bench]]:
    rubric = load_rubric(project)
    with project.out.locked(wait), Results(project.out.results) as results:
        published = {row["fingerprint"] for row in results.rows("FROM criteria WHERE type <> 'check'")}
        if published != {rule.fingerprint for rule in rubric.rules if not rule.check}:
            raise InputError("The rubric has changed since the last run. Start with `voirdire run`.")
        with Bench(project, rubric) as bench:
            yield results, bench


def problems_of(bench: Bench, said: Mapping[str, pl.DataFrame]) -> list[str]:
    """Why judges fell short, given all that each was asked. Raises if none rated anything."""
    problems, least = [], bench.project.min_coverage
    for judge, rows in said.items():
        asked = rows.filter(pl.col("status") != "skipped", pl.col("cause").ne_missing(NO_GENERATION))
        rated, causes = asked["score"].count(), asked["cause"].drop_nulls().mode().sort()
        done = f"rated {rated:,} of {asked.height:,} judgments"
        if why := bench.stopped(judge):
            problems.append(f"The judge {judge} stopped, having {done}: {why}.")
        elif rated < least * asked.height - 1e-9:
            problems.append(f"{judge} {done}, under min_coverage ({least:.0%}). Mostly: {causes[0]}.")
    if not any(rows["score"].count() for rows in said.values()):
        raise VoirdireError(f"No judge rated anything. {' '.join(problems) or 'See `voirdire doctor`.'}")
    return problems


def concluded(briefs: list[Brief], problems: list[str]) -> list[Brief]:
    if problems:
        shortfall = Shortfall(" ".join(problems))
        shortfall.briefs = briefs
        raise shortfall
    return briefs


def outcome_of(study: Callable[[], list[Brief]]) -> tuple[list[Brief], str | None]:
    """What the study found, and why it fell short if it did."""
    try:
        return study(), None
    except Shortfall as shortfall:
        return shortfall.briefs, str(shortfall)


def some_samples(results: Results, having: str, n: int, seed: int) -> list[Sample]:
    """A seeded, uniform draw of the samples whose verdicts on judged criteria meet `having`."""
    return results.rows(
        f"""FROM samples WHERE sample_id IN (
                SELECT sample_id FROM verdicts JOIN criteria USING (rule) WHERE type <> 'check'
                GROUP BY sample_id HAVING {having} ORDER BY md5(sample_id || ?) LIMIT ?
            ) ORDER BY _row""",
        [f":{seed}", n],
    )
