"""What there is to label."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from voirdire.gold.card import Card, SampleCards
from voirdire.rubric.rule import Rule
from voirdire.rubric.stored import stored_rules
from voirdire.samples.extract import SampleTable
from voirdire.samples.sample import Sample
from voirdire.store.results import Results
from voirdire.store.stream import stream


@dataclass
class Catalog:
    """The rules and samples that can be labelled. It makes their cards on demand."""

    rules: list[Rule]
    samples: pl.DataFrame
    """With the columns sample_id, task and pairing."""
    read: Callable[[list[str]], Iterable[Sample]] = lambda _: ()
    """The whole samples with these ids."""
    published: bool = False
    loaded: dict[str, SampleCards | None] = field(default_factory=dict)
    """By id, with None where there is no such sample."""

    @cached_property
    def _rules(self) -> dict[tuple[str | None, str], Rule]:
        return {(rule.task, rule.criterion.casefold()): rule for rule in self.rules}

    @cached_property
    def _by_task(self) -> dict[str | None, list[Rule]]:
        found: dict[str | None, list[Rule]] = {}
        for rule in self.rules:
            found.setdefault(rule.task, []).append(rule)
        return found

    def tasks_of(self, sample_ids: set[str]) -> dict[str, str]:
        """Of those that exist."""
        some = self.samples.filter(pl.col("sample_id").is_in(sample_ids))
        return dict(some.select("sample_id", "task").rows())

    def load(self, sample_ids: set[str]) -> None:
        """Makes their cards. Each sample is read once."""
        new: dict[str, SampleCards | None] = dict.fromkeys(x for x in sample_ids if x not in self.loaded)
        for sample in self.read(list(new)) if new else ():
            rules = self._by_task.get(None, []) + self._by_task.get(sample.task, [])
            new[sample.sample_id] = SampleCards.of(sample, [x for x in rules if x.is_for(sample.pairing)])
        for sample_id, answer in new.items():
            self.loaded.setdefault(sample_id, answer)  # another thread may have been quicker

    def cards(self, sample_ids: Iterable[str]) -> list[Card]:
        """Of samples that are loaded, in the order of the rules."""
        return [card for id_ in sample_ids if (answer := self.loaded[id_]) for card in answer.cards]

    def rule(self, task: str, criterion: str) -> Rule | None:
        name = criterion.casefold()
        return self._rules.get((task, name)) or self._rules.get((None, name))


def catalog_of(results: Results) -> Catalog:
    """The rules and samples as they were judged."""

    def read(sample_ids: list[str]) -> Iterator[Sample]:
        query = "SELECT * EXCLUDE (_input) FROM samples WHERE sample_id IN (SELECT unnest(?::VARCHAR[]))"
        return map(Sample.from_row, stream(results, query, [sample_ids]))

    index = results.sql(
        """SELECT sample_id, s.task, if(p.task IS NULL, NULL, coalesce(p.against, '')) AS pairing
           FROM samples s LEFT JOIN pairs p USING (sample_id) ORDER BY _row"""
    )
    return Catalog(stored_rules(results.rows("FROM criteria")), index, read, published=True)


def catalog_in(samples: SampleTable, rules: list[Rule]) -> Catalog:
    """The rules and samples of a run."""
    return Catalog(rules, samples.index, samples.with_ids)
