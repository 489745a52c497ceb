"""A card: one criterion of one answer, and the hash of what it shows a labeller."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from voirdire.digest import digest
from voirdire.files.rows import cell_text
from voirdire.judging.judgments import nothing_to_judge
from voirdire.judging.shown import shown_texts
from voirdire.row import Row
from voirdire.rubric.rule import Rule, text_about
from voirdire.samples.sample import Sample
from voirdire.text.labels import number

CardId = tuple[str, str]
"""A sample's id and a rule's."""


class CardVersion(NamedTuple):
    """A card as it was at one time, which is what a label or a reveal records."""

    sample_id: str
    criterion: str
    rule_hash: str
    content: str

    @property
    def seal(self) -> str:
        """For a sheet's column `rule_hash`. The # keeps a spreadsheet from reading a number."""
        return f"#{self.rule_hash}-{self.content}"

    @classmethod
    def unsealed(cls, sample_id: str, criterion: str, seal: str) -> "CardVersion":
        """A rule's hash alone, as in the table `gold`, gives no content."""
        rule_hash, _, content = seal.removeprefix("#").partition("-")
        return cls(sample_id, criterion, rule_hash, content)


@dataclass(frozen=True, eq=False)
class Card:
    """One rule about one answer, as a labeller is asked it."""

    sample_id: str
    rule: Rule
    content: str
    """A hash of all that it shows, but for the criterion's id."""
    applies: bool
    """False where there is nothing to judge."""

    @property
    def cell(self) -> CardId:
        return self.sample_id, self.rule.id

    @property
    def version(self) -> CardVersion:
        return CardVersion(self.sample_id, self.rule.criterion, self.rule.digest, self.content)

    def is_rewording_of(self, version: CardVersion) -> bool:
        """Of a version whose labels hold for this card: whether it showed another rule."""
        return self.content != version.content and self.rule.digest != version.rule_hash

    @cached_property
    def key(self) -> str:
        """Stands for the card in pages, since an id may name the model. A new rule or text changes it."""
        return digest(*self.cell, self.content)[:16]


@dataclass(frozen=True)
class SampleCards:
    """The cards of one sample. It holds no text, so that many fit into memory."""

    content: str
    """The sample's `content_hash`."""
    columns: dict[str, str]
    """A hash of each column that is not empty."""
    cards: list[Card]

    @classmethod
    def of(cls, sample: Sample, rules: list[Rule]) -> "SampleCards":
        columns, cards = _hashes(sample.as_dict()), []
        for rule in rules:
            text = text_about(sample, rule.text, rule.fills)
            seen = _hashes(shown_texts(sample, rule)) if sample.transcript else shown_by(rule, columns)
            shown = digest(text, list(rule.scale.by_value), best_level(rule), seen)[:16]
            applies = rule.judged and not nothing_to_judge(sample, rule)
            cards.append(Card(sample.sample_id, rule, shown, applies))
        return cls(sample.content_hash, columns, cards)


def _hashes(columns: Mapping[str, Any]) -> dict[str, str]:
    return {name: digest(text)[:16] for name, x in columns.items() if (text := cell_text(x)) is not None}


def shown_by(rule: Rule, columns: Mapping[str, Any]) -> Row:
    """Those of the columns that judges and labellers see, of a sample without a conversation."""
    return {name: columns[name] for name in (*rule.show, *rule.answers) if columns.get(name) is not None}


def best_level(rule: Rule) -> str | None:
    """Of a scale whose levels are bare numbers, which leave open which end is good."""
    levels = rule.scale.levels
    if any(level.means or number(level.value) is None for level in levels):
        return None
    return max(levels, key=lambda level: level.score).value
