"""Where a labeller and the judges differ, on the answers that were revealed to that labeller."""

from dataclasses import dataclass
from typing import Any

from voirdire.gold.card import Card
from voirdire.gold.labelling import Deck
from voirdire.gold.store import StoredLabel


@dataclass
class ReviewedCard:
    """A labelled card, beside what the judges said."""

    card: Card
    label: StoredLabel
    panel: str | None
    votes: list[str]

    @property
    def differs(self) -> bool:
        return any(value != self.label.value for value in self.votes) or self.label.value is None


def reviewed_cards(deck: Deck) -> list[ReviewedCard]:
    """Those on which the whole panel's verdict differs come first."""
    shown = [card for card in deck.finished() if card in deck.revealed]
    rows: list[dict[str, Any]] = deck.results.rows(
        """SELECT sample_id, rule, any_value(v.value) AS panel, list(j.value) AS votes
           FROM judgments j LEFT JOIN verdicts v USING (sample_id, rule)
           WHERE sample_id IN (SELECT unnest(?::VARCHAR[])) AND j.status = 'rated' GROUP BY ALL""",
        [list({card.sample_id for card in shown})],
    )
    said = {(row["sample_id"], row["rule"]): (row["panel"], row["votes"]) for row in rows}
    found = [ReviewedCard(card, deck.given[card.key], *said.get(card.cell, (None, []))) for card in shown]
    return sorted(found, key=lambda each: each.panel == each.label.value)
