"""What a labeller is asked, in which order, and what they have said so far."""

from collections.abc import Collection, Iterable
from dataclasses import asdict
from itertools import takewhile
from operator import itemgetter
from pathlib import Path

from voirdire.errors import InputError
from voirdire.gold.card import Card, CardId
from voirdire.gold.catalog import Catalog, catalog_of
from voirdire.gold.collect import own_labels, page_order
from voirdire.gold.history import CardAndRater, LabelHistory, label_after
from voirdire.gold.store import StoredLabel, open_gold
from voirdire.judging.shown import shown_texts
from voirdire.rubric.rule import text_about
from voirdire.samples.sample import Sample
from voirdire.store.output import Output
from voirdire.store.results import Results

LONGEST_NOTE = 5000


class Overtaken(InputError):
    """The card got another label after its page was shown."""


def has_unpublished_labels(results: Results, gold: Path, catalog: Catalog | None = None) -> bool:
    """Whether labels were given or taken back since these results were written."""
    if not gold.exists():
        return False
    labels, _ = own_labels(LabelHistory(Output(gold.parent), catalog or catalog_of(results)))
    said = itemgetter("sample_id", "rule", "rater", "value", "note", "stale", "after_reveal")
    published = set(map(said, results.rows("FROM gold WHERE source <> 'file'")))
    return {said(asdict(label)) for label in labels} != published


def drawn_cards(results: Results, history: LabelHistory) -> list[Card]:
    """What the judges were asked about the drawn answers, in the order of the draws."""
    ids = [item.sample_id for item in history.items]
    history.catalog.load(set(ids))
    query = """SELECT DISTINCT sample_id, rule FROM judgments
               WHERE sample_id IN (SELECT unnest(?::VARCHAR[])) AND coalesce(cause, '') <> 'not_applicable'"""
    asked = {(row["sample_id"], row["rule"]) for row in results.rows(query, [ids])}
    return [card for card in history.catalog.cards(ids) if card.applies and card.cell in asked]


class Deck:
    """One labeller's cards: the drawn answers, or with `stale` those whose rule or text has changed.

    `was_stale` are cells that were offered as stale before. Once renewed they stay, and count as progress.
    """

    def __init__(
        self,
        results: Results,
        history: LabelHistory,
        rater: str,
        stale: bool,
        was_stale: Collection[CardId] = (),
    ) -> None:
        self.results, self.rater, self._history = results, history.spelled(rater), history
        current = history.current()
        own = {card: label for (card, name), label in current.valid.items() if name == self.rater}
        self.revealed = {card for card, name in history.revealed() if name == self.rater}
        self._drawn = cards = drawn_cards(results, history)
        if stale:
            outdated = [card for card, _ in current.stale] + self._stale_in_file(current.valid)
            cards = outdated + [card for card in own if card.cell in was_stale]
        self.cards = {card.key: card for card in self._shuffled(cards)}
        self.given = {key: own[card] for key, card in self.cards.items() if card in own}

    def _stale_in_file(self, valid: Collection[CardAndRater]) -> list[Card]:
        rows = self.results.rows("SELECT sample_id, rule, rater FROM gold WHERE stale AND source = 'file'")
        self._history.catalog.load(ids := {row["sample_id"] for row in rows})
        cards = {card.cell: card for card in self._history.catalog.cards(ids)}
        stale = [(cards[row["sample_id"], row["rule"]], self._history.spelled(row["rater"])) for row in rows]
        return [card for card, rater in stale if card.applies and (card, rater) not in valid]

    def _shuffled(self, cards: Iterable[Card]) -> list[Card]:
        """Answer by answer, across all draws, and the same for all labellers."""
        wanted = set(cards)
        ids = sorted({card.sample_id for card in wanted}, key=page_order)
        return [card for card in self._history.catalog.cards(ids) if card in wanted]

    def next(self) -> Card | None:
        return next((card for key, card in self.cards.items() if key not in self.given), None)

    def texts(self, card: Card) -> tuple[str, dict[str, str]]:
        """The rule and the columns that the judges saw, and no other."""
        (sample,) = self.results.rows("FROM samples WHERE sample_id = ?", [card.sample_id])
        columns = {
            name: str(value) for name, value in shown_texts(Sample.from_row(sample), card.rule).items()
        }
        return text_about(sample, card.rule.text, card.rule.fills), columns

    def label(self, card: Card, value: str | None, note: str, seen: int) -> None:
        """None is "unsure". `seen` is the id of the label that the page showed. On disk when this returns."""
        if value is not None and value not in card.rule.scale.by_value:
            raise InputError(f"{value!r} is not one of the criterion's levels.")
        if len(note) > LONGEST_NOTE:
            raise InputError(f"A note can have at most {LONGEST_NOTE:,} characters.")
        earlier, note = self.given.get(card.key), note.strip()
        if earlier and earlier.id != seen:
            if earlier.value != value:
                raise Overtaken
            note = joined(earlier.note, note)
        label = StoredLabel(*card.version, self.rater, value, note or None)
        undone = None if earlier else self.taken_back(card)
        blind = undone and undone.value == value and not undone.after_reveal
        if new := label_after(earlier, label, card in self.revealed and not blind):
            with open_gold(self._history.out.gold) as store:
                store.add_label(new)

    def undo(self, shown: Card | None) -> Card | None:
        """Takes back the label of the card that is `shown`, and returns the card to show next.

        A card that has none and is still blind stands for the one that was labelled last.
        """
        newest = max(self.given, key=lambda key: self.given[key].id, default="")
        card = (
            shown if shown and (shown.key in self.given or shown in self.revealed) else self.cards.get(newest)
        )
        if card and (label := self.given.get(card.key)):
            with open_gold(self._history.out.gold) as store:
                store.undo(label)
                if card in self.revealed and not label.after_reveal:
                    # Going back to an earlier opinion is a change too.
                    store.mark_changed(
                        x for x in self._labels_on(card) if x.value != label.value and not x.undone
                    )
        return card

    def _labels_on(self, card: Card) -> list[StoredLabel]:
        own = (x for x in self._history.labels if (x.rater, x.sample_id) == (self.rater, card.sample_id))
        return [label for label in own if card in self._history.shown(label.version)]

    def taken_back(self, card: Card) -> StoredLabel | None:
        """The card's label that was undone last, unless it got another since."""
        return next(takewhile(lambda label: label.undone, reversed(self._labels_on(card))), None)

    def finished(self) -> list[Card]:
        """Those of the answers that have a label on every card. Only their verdicts may be shown."""
        waiting = {card.sample_id for key, card in self.cards.items() if key not in self.given}
        return [card for card in self.cards.values() if card.sample_id not in waiting]

    def reveal(self) -> None:
        with open_gold(self._history.out.gold) as store:
            store.reveal(self.rater, [card.version for card in self.finished()])

    @property
    def all_revealed(self) -> bool:
        """Until then, figures over all labels could give away a verdict on a card that is still blind."""
        return self.revealed.issuperset([*self._drawn, *self.cards.values()])


def joined(first: str | None, second: str | None) -> str:
    """Two notes on one card, with neither lost."""
    first, second = first or "", second or ""
    return first if second in first else second if first in second else f"{first}\n{second}"
