"""Which card each label is on today. A label follows what it showed, whatever the criterion is called now."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from voirdire.errors import VoirdireError
from voirdire.gold.card import Card, CardVersion, shown_by
from voirdire.gold.catalog import Catalog, catalog_of
from voirdire.gold.raters import Spellings
from voirdire.gold.store import StoredLabel, open_gold
from voirdire.gold.wordings import Wordings
from voirdire.store.output import Output
from voirdire.store.results import Results

_EARLIER_HASH = 8
"""How much of a sample's `_content` the sheets of the first format hold."""
CardAndRater = tuple[Card, str]


@dataclass
class CurrentLabels:
    """Each labeller's newest label on each card."""

    valid: dict[CardAndRater, StoredLabel] = field(default_factory=dict)
    stale: dict[CardAndRater, StoredLabel] = field(default_factory=dict)
    """Given when the card showed something else, and not given again."""
    kept: set[CardAndRater] = field(default_factory=set)
    """Those of the valid ones that were given under another wording."""
    astray: int = 0
    """How many labels have no card at all."""


class LabelHistory:
    """The project's own draws, labels and reveals, as they were when it was made."""

    def __init__(
        self, out: Output, catalog: Catalog, lenient: bool = False, renamed: Mapping[str, str] | None = None
    ) -> None:
        """If `lenient`, a label stays valid when only its rule's wording has changed, or it is `renamed`."""
        self.catalog, self.out = catalog, out
        self.wordings = Wordings(out, catalog, lenient, renamed or {})
        self.items, stored, self._reveals, self._earlier = [], [], [], {}
        earlier_ids: set[str] = set()
        if out.gold.exists():
            with open_gold(out.gold) as store:
                self.items, stored, self._reveals = store.items(), store.all_labels(), store.reveals()
                earlier_ids, self._earlier = store.earlier_answers(), store.earlier_columns()
        self.spelled = Spellings()
        self.labels = [replace(label, rater=self.spelled(label.rater)) for label in stored]
        catalog.load(earlier_ids | {label.sample_id for label in stored})
        self._remember(earlier_ids)
        if stored or self.items:
            self.wordings.remember({x.sample_id for x in stored} | {x.sample_id for x in self.items})

    def expect(self, rows: list[CardVersion]) -> None:
        """Call it before placing the rows of a file."""
        self.catalog.load({row.sample_id for row in rows})
        self._remember({row.sample_id for row in rows if len(row.content) == _EARLIER_HASH})

    def _remember(self, sample_ids: set[str]) -> None:
        """Notes what the columns held, for labels of the first format, which do not say.

        The published samples go first: they are what was labelled, and the input may be edited already.
        """
        catalogs = [self.catalog]
        unknown = sample_ids - {sample_id for sample_id, _ in self._earlier}
        if unknown and not self.catalog.published:
            with suppress(VoirdireError), Results(self.out.results) as results:
                (published := catalog_of(results)).load(unknown)
                catalogs.append(published)
        found = {
            (sample_id, answer.content[:_EARLIER_HASH]): answer.columns
            for catalog in catalogs
            for sample_id in sample_ids
            if (answer := catalog.loaded.get(sample_id))
        }
        if new := {key: columns for key, columns in found.items() if key not in self._earlier}:
            with open_gold(self.out.gold) as store:
                store.add_earlier_columns(new)
            self._earlier |= new

    def place(self, version: CardVersion) -> tuple[list[Card], bool]:
        """The cards that show what was asked, and True. Or else the card that took its place, if any."""
        answer = self.catalog.loaded.get(version.sample_id)
        if not answer:
            return [], False
        worded = [card for card in answer.cards if card.rule.digest == version.rule_hash]
        same = (
            [card for card in answer.cards if card.content == version.content] if version.content else worded
        )
        then = self._earlier.get((version.sample_id, version.content[:_EARLIER_HASH]))
        if not same and then:
            same = [c for c in worded if shown_by(c.rule, then) == shown_by(c.rule, answer.columns)]
        if same := same or self.wordings.kept_for(version, answer.cards):
            return _named(same, version.criterion) or same, True
        name = self.wordings.new_id(version.criterion)
        heirs = _named(worded, name) or worded or _named(answer.cards, name)
        heirs = [card for card in heirs[:1] if card.applies]
        return heirs, any(self.wordings.proposes(version, card, then) for card in heirs)

    def current(self) -> CurrentLabels:
        found, astray = CurrentLabels(), set()
        for label in (x for x in self.labels if not x.undone):
            cards, same = self.place(label.version)
            for card in cards:
                known = same and (label.value is None or label.value in card.rule.scale.by_value)
                key = card, label.rater
                if known and card.is_rewording_of(label.version):
                    if key in found.valid and key not in found.kept:
                        continue  # a label on this very wording goes first
                    found.kept.add(key)
                elif known:
                    found.kept.discard(key)
                (found.valid if known else found.stale)[key] = label
            if not cards:
                astray.add((label.sample_id, label.criterion, label.rater))
        found.stale = {key: label for key, label in found.stale.items() if key not in found.valid}
        found.astray = len(astray)
        return found

    def shown(self, version: CardVersion) -> list[Card]:
        """The cards that still show what was asked."""
        cards, same = self.place(version)
        return cards if same else []

    def revealed(self) -> set[CardAndRater]:
        return {
            (card, self.spelled(rater)) for rater, version in self._reveals for card in self.shown(version)
        }


def _named(cards: list[Card], criterion: str) -> list[Card]:
    return [card for card in cards if card.rule.criterion.casefold() == criterion.casefold()]


def label_after(earlier: StoredLabel | None, label: StoredLabel, revealed: bool) -> StoredLabel | None:
    """The label as it is to be stored after the `earlier` one, or None if it says nothing new."""
    if not earlier or earlier.value != label.value:
        return replace(label, after_reveal=revealed)
    return replace(label, after_reveal=earlier.after_reveal) if label.note != earlier.note else None
