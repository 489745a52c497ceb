"""The wordings that labels were given under, and which labels hold for a new one."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from voirdire.digest import digest
from voirdire.errors import VoirdireError
from voirdire.gold.card import Card, CardVersion, shown_by
from voirdire.gold.catalog import Catalog
from voirdire.gold.store import open_gold
from voirdire.row import Row
from voirdire.rubric.rule import Rule
from voirdire.rubric.stored import criteria_rows, stored_rules
from voirdire.store.output import Output
from voirdire.store.results import Results


class Wordings:
    """The rules that a project's labelled answers have had, and the labels that `gold keep` carried over.

    A `lenient` one carries over every label that `gold keep` would, and lists those in `proposed`.
    `renamed` has the new id for a criterion's earlier one.
    """

    def __init__(self, out: Output, catalog: Catalog, lenient: bool, renamed: Mapping[str, str]) -> None:
        self._out, self._catalog, self._lenient = out, catalog, lenient
        self._renamed = {old.casefold(): new for old, new in renamed.items()}
        self._rows: dict[str, Row] = {}
        self._kept: set[tuple[CardVersion, str]] = set()
        self.proposed: set[tuple[CardVersion, Card]] = set()
        if out.gold.exists():
            with open_gold(out.gold) as store:
                self._rows, self._kept = store.wordings(), store.kept()

    @cached_property
    def _past(self) -> Catalog:
        return Catalog(stored_rules(list(self._rows.values())), self._catalog.samples, self._catalog.read)

    def remember(self, sample_ids: set[str]) -> None:
        """Notes today's rules for these answers."""
        if tasks := set(self._catalog.tasks_of(sample_ids).values()):
            known = self._catalog.rules if self._rows else [*self._published(), *self._catalog.rules]
            rules = (r for r in known if r.judged and (r.task is None or r.task in tasks))
            today = {digest(rule.task, rule.digest, rule.scale.levels): rule for rule in rules}
            if new := {key: criteria_rows([rule])[0] for key, rule in today.items() if key not in self._rows}:
                with open_gold(self._out.gold) as store:
                    store.add_wordings(new)
                self._rows |= new

    def _published(self) -> list[Rule]:
        """What was labelled before any wording was noted. The rubric may be edited already."""
        with suppress(VoirdireError), Results(self._out.results) as results:
            return stored_rules(results.rows("FROM criteria"))
        return []

    def new_id(self, criterion: str) -> str:
        """Of a criterion, or one of its facts."""
        whole, _, fact = criterion.casefold().rpartition(".")
        if whole in self._renamed:
            return f"{self._renamed[whole]}.{fact}"
        return self._renamed.get(criterion.casefold(), criterion)

    def kept_for(self, version: CardVersion, cards: Iterable[Card]) -> list[Card]:
        """Those that `gold keep` has carried the version's labels over to, whatever their ids are now."""
        return [card for card in cards if card.applies and (version, card.content) in self._kept]

    def proposes(self, version: CardVersion, card: Card, columns: dict[str, str] | None = None) -> bool:
        """Whether to carry the version's labels over now. Some labels know what the `columns` held."""
        if reworded := self._lenient and self._is_reworded(version, card, columns):
            self.proposed.add((version, card))
        return reworded

    def _is_reworded(self, version: CardVersion, card: Card, columns: dict[str, str] | None) -> bool:
        """Whether the answer is as it was, and the rule still has its verdicts."""
        if version.sample_id not in self._past.loaded:
            self._past.load(set(self._catalog.loaded))
        answer = self._past.loaded[version.sample_id]
        assert answer
        past = [then for then in answer.cards if then.rule.digest == version.rule_hash]
        if past and not any(same_verdicts(then.rule, card.rule) for then in past):
            return False
        if columns:
            return shown_by(card.rule, columns) == shown_by(card.rule, answer.columns)
        return not version.content or any(then.content == version.content for then in past)


def same_verdicts(one: Rule, other: Rule) -> bool:
    """Whether they have the same levels, and the same of them pass."""
    first, second = ({(level.value, level.passes) for level in rule.scale.levels} for rule in (one, other))
    return first == second
