"""`probe`: what each judge makes of planted faults, of harmless changes, and of being asked again."""

import random
import secrets
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import polars as pl

from voirdire.diagnostics.changes import FAULTS, HARMLESS, Original
from voirdire.diagnostics.published import Study, concluded, problems_of, some_samples, studying
from voirdire.errors import InputError, VoirdireError
from voirdire.files.columns import MESSAGES
from voirdire.files.notes import write_own_table
from voirdire.judging.judgments import cells_of
from voirdire.judging.protocol import AskOptions
from voirdire.providers.pool import JudgePool
from voirdire.results.text_tables import TextTable
from voirdire.samples.sample import Sample
from voirdire.settings.project import Project
from voirdire.stats.intervals import wilson
from voirdire.store.results import Results
from voirdire.text.transcript import calls_in, parts, with_last_words
from voirdire.wording import percent

CAVEAT = (
    "Planted faults are easier than real ones, so these shares are a ceiling. Only labels validate a judge"
)
_PASSED = (
    "bool_and(coalesce(passed, false)) FILTER (weight > 0 OR must_pass) AND bool_and(type <> 'pairwise')"
)


def probe(project: Project, n: int = 20, judges: Sequence[str] = (), repeats: int = 3) -> list[TextTable]:
    with probing(project, n, judges, repeats) as study:
        return study.conduct()


@contextmanager
def probing(
    project: Project, n: int, judges: Sequence[str], repeats: int, wait: bool = False
) -> Iterator[Study]:
    names = [name for name in judges or project.judges if not project.judge(name).recorded]
    if not names:
        raise InputError("A probe needs a judge that can read a new answer. Recorded ones cannot.")
    with studying(project, wait) as (results, pool):
        yield _Probe(results, pool, list(dict.fromkeys(names)), n, repeats)


class _Probe(Study):
    def __init__(self, results: Results, pool: JudgePool, judges: list[str], n: int, repeats: int) -> None:
        self.pool, self.judges, self.repeats = pool, judges, repeats
        originals = some_samples(results, _PASSED, n, pool.project.seed)
        if not originals:
            raise VoirdireError("No answer passed every criterion, so there is nothing to plant a fault in.")
        self.salt = secrets.token_hex(8)
        self.before, self.after = (
            cells_of(some, pool.rubric.rules_for, checks=False)
            for some in (originals, _changed(originals, pool.project.seed))
        )

    def ask(self, judge: str) -> list[Future[pl.DataFrame]]:
        """The originals, the changed answers, and then the originals again for each repeat."""
        repeats = (AskOptions(order=n, salt=f"{self.salt} {n}") for n in range(1, self.repeats))
        first = self.pool.ask(judge, self.before + self.after)
        return [first, *(self.pool.ask(judge, self.before, options) for options in repeats)]

    def compare(self, said: Mapping[str, pl.DataFrame]) -> list[TextTable]:
        names, before, after = self.judges, len(self.before), len(self.after)
        first = {name: rows.head(before + after) for name, rows in said.items()}
        again = {name: list(rows.slice(before + after).iter_slices(before)) for name, rows in said.items()}
        # A change can leave a judge nothing to quote, which is no failure of the study.
        owed = (pl.int_range(pl.len()) < before) | pl.col("cause").ne_missing("quote")
        problems = problems_of(self.pool, {j: pl.concat([first[j].filter(owed), *again[j]]) for j in names})
        stable = [[name, _stability(first[name].head(before), again[name])] for name in names]
        about = pl.DataFrame(
            [(s["change"], s["answer"]) for s, _ in self.after], ["change", "answer"], orient="row"
        )
        found = pl.concat(
            _reactions(name, rows.head(before), rows.tail(after).hstack(about))
            for name, rows in first.items()
        )
        path = write_own_table(found, self.pool.project.out.studies / "probe.csv")
        text_tables = [
            TextTable(
                "probe-faults",
                f"Planted faults caught. {CAVEAT}",
                ["fault", *names],
                _shares(found, FAULTS, "worse", names),
            ),
            TextTable(
                "probe-harmless",
                "Harmless changes that changed a verdict",
                ["change", *names],
                _shares(found, HARMLESS, "differs", names),
            ),
            TextTable(
                "probe-repeats",
                f"The same verdict on {self.repeats} askings. Every case is in {path}",
                ["judge", "stable"],
                stable,
            ),
        ]
        return concluded(text_tables, problems)


def _changed(originals: list[Sample], seed: int) -> list[Sample]:
    changed = []
    for sample in originals:
        if sample.transcript and calls_in(parts(sample["answer"])):  # the changes are made for prose
            continue
        for name, change in (FAULTS | HARMLESS).items():
            text = change(Original(sample, originals, random.Random(f"{seed}:{sample['sample_id']}:{name}")))
            if text and text != sample["answer"]:
                columns = {**sample.other_columns, "change": name}
                if sample.transcript:
                    columns[MESSAGES] = with_last_words(sample.transcript, text)
                changed.append(replace(sample, answer=text, other_columns=columns))
    return changed


def _reactions(judge: str, before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """For each changed answer: did any criterion score lower? NULL where that cannot be told."""
    both = after.join(
        before.select("sample_id", "rule", was="score"), on=["sample_id", "rule"], maintain_order="left"
    )
    judged = both.filter(pl.col("status") != "skipped").group_by(
        "sample_id", "change", "answer", maintain_order=True
    )
    worse = (pl.col("score") < pl.col("was")).any(ignore_nulls=False)
    differs = (pl.col("score") != pl.col("was")).any(ignore_nulls=False)
    # A judge that gave the original the lowest score everywhere cannot go lower.
    return judged.agg(judge=pl.lit(judge), worse=pl.when(pl.max("was") > 0).then(worse), differs=differs)


def _share(hits: pl.Series) -> str:
    count, total = int(hits.sum()), hits.count()
    if not total:
        return "-"
    low, high = wilson(count / total, total)
    return f"{count}/{total} = {percent(count / total)} ({low:.0%} to {high:.0%})"


def _shares(found: pl.DataFrame, changes: dict[str, Any], column: str, judges: list[str]) -> list[list[Any]]:
    return [
        [name, *(_share(found.filter(change=name, judge=judge)[column]) for judge in judges)]
        for name in changes
    ]


def _stability(first: pl.DataFrame, later: list[pl.DataFrame]) -> str:
    same = first["value"] == first["value"]
    for again in later:
        same &= again["value"] == first["value"]
    return _share(same) if later else "-"
