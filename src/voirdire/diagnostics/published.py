"""Samples from the latest results, to be judged again under the same rules."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager

import polars as pl

from voirdire.errors import Exit, InputError, VoirdireError
from voirdire.judging.judgments import NO_GENERATION
from voirdire.providers.pool import JudgePool
from voirdire.results.text_tables import TextTable
from voirdire.rubric.load import load_rubric
from voirdire.samples.criteria import carry_published
from voirdire.samples.sample import Sample
from voirdire.settings.project import Project
from voirdire.store.results import Results


class Shortfall(VoirdireError):
    """A judge stopped or rated too little. The `text_tables` hold what was found all the same."""

    exit_code = Exit.SHORTFALL
    text_tables: list[TextTable]


class Study(ABC):
    """An audit or a probe: some published answers, and the `judges` that are to rate them again."""

    judges: list[str]

    @abstractmethod
    def ask(self, judge: str) -> list[Future[pl.DataFrame]]:
        """Sets the judge to work."""

    @abstractmethod
    def compare(self, said: Mapping[str, pl.DataFrame]) -> list[TextTable]:
        """What each judge's rows show. Raises Shortfall if one of them rated too little."""

    def conduct(self) -> list[TextTable]:
        asked = {judge: self.ask(judge) for judge in self.judges}
        return self.compare({judge: rows_of(futures) for judge, futures in asked.items()})


def rows_of(asked: list[Future[pl.DataFrame]]) -> pl.DataFrame:
    return pl.concat(future.result() for future in asked)


@contextmanager
def studying(project: Project, wait: bool) -> Iterator[tuple[Results, JudgePool]]:
    rubric = load_rubric(project)
    with project.out.locked(wait), Results(project.out.results) as results:
        carry_published(rubric, results)
        published = {row["fingerprint"] for row in results.rows("FROM criteria WHERE type <> 'check'")}
        if published != {rule.fingerprint for rule in rubric.rules if not rule.check}:
            raise InputError("The rubric has changed since the last run. Start with `voirdire run`.")
        with JudgePool(project, rubric) as pool:
            yield results, pool


def problems_of(pool: JudgePool, said: Mapping[str, pl.DataFrame]) -> list[str]:
    """Why judges fell short, given all that each was asked. Raises if none rated anything."""
    problems, least = [], pool.project.min_coverage
    for judge, rows in said.items():
        asked = rows.filter(pl.col("status") != "skipped", pl.col("cause").ne_missing(NO_GENERATION))
        rated, causes = asked["score"].count(), asked["cause"].drop_nulls().mode().sort()
        done = f"rated {rated:,} of {asked.height:,} judgments"
        if why := pool.stopped(judge):
            problems.append(f"The judge {judge} stopped, having {done}: {why}.")
        elif rated < least * asked.height - 1e-9:
            problems.append(f"{judge} {done}, under min_coverage ({least:.0%}). Mostly: {causes[0]}.")
    if not any(rows["score"].count() for rows in said.values()):
        raise VoirdireError(f"No judge rated anything. {' '.join(problems) or 'See `voirdire doctor`.'}")
    return problems


def concluded(text_tables: list[TextTable], problems: list[str]) -> list[TextTable]:
    if problems:
        shortfall = Shortfall(" ".join(problems))
        shortfall.text_tables = text_tables
        raise shortfall
    return text_tables


def outcome_of(study: Callable[[], list[TextTable]]) -> tuple[list[TextTable], str | None]:
    """What the study found, and why it fell short if it did."""
    try:
        return study(), None
    except Shortfall as shortfall:
        return shortfall.text_tables, str(shortfall)


def some_samples(results: Results, having: str, n: int, seed: int) -> list[Sample]:
    """A seeded, uniform draw of the samples whose verdicts on judged criteria meet `having`."""
    rows = results.rows(
        f"""FROM samples WHERE sample_id IN (
                SELECT sample_id FROM verdicts JOIN criteria USING (rule) WHERE type <> 'check'
                GROUP BY sample_id HAVING {having} ORDER BY md5(sample_id || ?) LIMIT ?
            ) ORDER BY _row""",
        [f":{seed}", n],
    )
    return [Sample.from_row(row) for row in rows]
