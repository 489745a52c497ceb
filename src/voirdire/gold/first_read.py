"""What a gold file without hashes is about: the rules and texts of the first run that read it as it is."""

import logging
from pathlib import Path

from voirdire.digest import file_digest
from voirdire.errors import listed
from voirdire.files.columns import field_name
from voirdire.gold.card import CardVersion
from voirdire.gold.history import LabelHistory
from voirdire.gold.store import open_gold
from voirdire.rubric.rule import Rule

log = logging.getLogger(__name__)


class FirstRead:
    """The rules and texts as they were when a gold file was first read."""

    def __init__(self, path: Path, sample_ids: set[str], history: LabelHistory) -> None:
        self._path, self._catalog, self._wordings = path, history.catalog, history.wordings
        self._catalog.load(sample_ids)
        self._now = {id_: answer.columns for id_ in sample_ids if (answer := self._catalog.loaded[id_])}
        today = [(r.task, r.criterion.casefold(), r.digest) for r in self._catalog.rules], self._now
        with open_gold(history.out.gold) as store:
            noted = store.first_read(file := file_digest(path))
            if not noted and not self._catalog.published:  # a new file may be about samples not yet judged
                store.add_first_read(file, today)
        rules = (noted or today)[0]
        self._then: dict[str, dict[str, str]] = (noted or today)[1]
        self._hashes = {(task, name): rule_hash for task, name, rule_hash in rules}
        self._known = {(task, rule_hash) for task, _, rule_hash in rules}
        self._reworded: dict[str, None] = {}
        self._edited = False

    def knows(self, task: str, criterion: str) -> bool:
        return bool(self._hash(task, criterion))

    def _hash(self, task: str, criterion: str) -> str | None:
        name = criterion.casefold()
        return self._hashes.get((task, name)) or self._hashes.get((None, name))

    def rule(self, sample_id: str, task: str, criterion: str) -> tuple[Rule | None, bool]:
        """The one with the text that the criterion had. Or else its new wording, if that is no other's.

        The flag says that `gold keep` has carried the label over to that wording.
        """
        named, then = self._catalog.rule(task, self._wordings.new_id(criterion)), self._hash(task, criterion)
        if named and named.digest == then:
            return named, False
        cards = sorted(self._catalog.cards([sample_id]), key=lambda card: card.rule is not named)
        for card in cards:
            if card.rule.digest == then != self._hash(task, card.rule.criterion):
                return card.rule, False
        version = CardVersion(sample_id, criterion, then or "", "")
        for card in self._wordings.kept_for(version, cards):
            return card.rule, True
        if not named or not self._known.isdisjoint([(task, named.digest), (None, named.digest)]):
            return None, False
        if not (kept := any(self._wordings.proposes(version, card) for card in cards if card.rule is named)):
            self._reworded[named.criterion] = None
        return named, kept

    def is_stale(self, sample_id: str, rule: Rule) -> bool:
        then, now = self._then.get(sample_id, {}), self._now[sample_id]
        names = (*rule.show, *rule.answers, *rule.fills, *map(field_name, rule.fills))
        stale = any(then[name] != now.get(name) for name in names if name in then)
        self._edited |= stale
        return stale

    def tell(self) -> None:
        cure = "If its labels hold for today's, change the file. An empty line will do"
        if self._reworded:
            changed = f"the wording of {listed(self._reworded)} has changed since it was written"
            log.warning(f"{self._path.name}: {changed}. It has no rule_hash, so its labels still count.")
        if self._edited:
            log.warning(f"{self._path.name}: some texts have changed since it was written. {cure}.")
