"""Shards, and what one judge is to do with one of them."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from voirdire import limits
from voirdire.digest import digest, stable_random
from voirdire.judging.protocol import Skipped
from voirdire.rubric.rubric import Rubric
from voirdire.rubric.rule import Rule
from voirdire.samples.sample import Sample

_JUDGMENTS, _CHARACTERS = 10_000, 16 * limits.MB
_KIND = "task", "pairing"
"""What decides the rules of a sample."""
CellId = tuple[str, str]
"""A sample's id and a rule's."""


@dataclass(frozen=True)
class Shard:
    """A stretch of the samples, with about as much work as is worth one task."""

    number: int
    start: int
    length: int
    content: str
    """A hash of its samples."""
    judged: tuple[int, str]
    checked: tuple[int, str]
    """How many judgments and checks it holds, each with a hash of their rules."""
    repeatable: bool


def plan_shards(index: pl.DataFrame, rubric: Rubric) -> list[Shard]:
    kinds = index.select(_KIND).unique()
    asked = {kind: rubric.rules_of(*kind) for kind in kinds.rows()}
    kinds = kinds.with_columns(rules=pl.Series(list(map(len, asked.values()))))
    index = index.join(kinds, on=_KIND, nulls_equal=True, maintain_order="left")
    load = pl.max_horizontal(pl.col("rules") / _JUDGMENTS, pl.col("_size") / _CHARACTERS)
    numbered = index.with_row_index().with_columns(shard=(load.cum_sum() - load + 1e-9).floor())
    places = {rule: place for place, rule in enumerate(rubric.rules)}
    shards = []
    for number, part in enumerate(numbered.partition_by("shard")):
        uses: dict[Rule, int] = {}
        for task, pairing, samples in part.group_by(_KIND).len().rows():
            for rule in asked[task, pairing]:
                uses[rule] = uses.get(rule, 0) + samples
        # Their order counts: a cascade matches its judges' rows by their place.
        used = sorted(uses, key=places.__getitem__)
        judged, checked = (
            (sum(uses[rule] for rule in rules), digest([rule.fingerprint for rule in rules]))
            for rules in ([r for r in used if not r.check], [r for r in used if r.check])
        )
        content = digest(part["sample_id"].to_list(), part["_digest"].to_list())
        repeatable = all(rule.check.repeatable for rule in uses if rule.check)
        shards.append(Shard(number, part["index"][0], part.height, content, judged, checked, repeatable))
    return shards


class Selection:
    """Which judgments a judge makes. The others are skipped.

    It is no dataclass, since Prefect would walk its sets for each task that takes it.
    """

    def __init__(
        self,
        share: float = 1,
        seed: int = 0,
        only: frozenset[CellId] | None = None,
        escalated: frozenset[CellId] = frozenset(),
    ) -> None:
        """`escalated` are those of `only` that a cascade passed on because they were hard."""
        self.share, self.seed, self.only, self.escalated = share, seed, only, escalated

    def __call__(self, sample: Sample, rule: Rule) -> Skipped | None:
        if self.only is not None and (sample.sample_id, rule.id) not in self.only:
            return Skipped("not_needed", "the cascade did not need this judge")
        if self.share < 1 and stable_random(self.seed, sample.sample_id) >= self.share:
            return Skipped("not_sampled", "outside this judge's sample")
        return None

    def fingerprint(self) -> str:
        return digest(
            self.share, self.seed, self.only is None, sorted(self.only or ()), sorted(self.escalated)
        )


@dataclass(frozen=True)
class Assignment:
    """What one judge is to do with one shard."""

    judge: str
    shard: Shard
    selection: Selection
    offline: bool
    size: int
    key: str
    """A hash of all that its judgments depend on."""
    folder: Path

    @property
    def name(self) -> str:
        return f"{self.judge}, shard {self.shard.number + 1}"

    @property
    def file(self) -> Path:
        """Where its judgments are, once all of them are made."""
        return self.folder / f"shard-{self.key}.parquet"
