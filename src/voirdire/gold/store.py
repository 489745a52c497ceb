"""`gold.sqlite`: the draws and the labels given in this project. Nothing is ever deleted from it."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

from voirdire.gold.card import CardVersion
from voirdire.store.sqlite import explained, open_migrated

EarlierColumns = dict[tuple[str, str], dict[str, str]]
"""For a sample's id and the start of its `_content`, the hash of each column."""


class DrawnAnswer(NamedTuple):
    """A row of the table `items`: an answer that was drawn for labelling."""

    place: int
    sample_id: str
    draw: int
    stratum: str

    @property
    def alias(self) -> str:
        """Its name in a sheet that must not show the ids."""
        return f"item-{self.place}"


@dataclass(frozen=True)
class StoredLabel:
    """A row of the table `labels`: what a rater said of one version of a card."""

    sample_id: str
    criterion: str
    rule_hash: str
    content: str
    rater: str
    value: str | None
    note: str | None
    after_reveal: bool = False
    undone: bool = False
    id: int = 0

    @property
    def version(self) -> CardVersion:
        return CardVersion(self.sample_id, self.criterion, self.rule_hash, self.content)


class GoldStore:
    """The queries on an open `gold.sqlite`."""

    def __init__(self, db: Connection) -> None:
        self._db = db

    def add_draw(
        self,
        settings: Mapping[str, Any],
        chances: Iterable[tuple[str, float]],
        picked: Iterable[tuple[str, str]],
    ) -> None:
        query = "INSERT INTO draws (created, settings) VALUES (datetime(), ?)"
        draw = self._db.execute(query, [json.dumps(settings)]).lastrowid
        self._db.executemany(f"INSERT INTO chances VALUES (?, {draw}, ?)", chances)
        self._db.executemany(f"INSERT INTO items (sample_id, draw, stratum) VALUES (?, {draw}, ?)", picked)

    def items(self) -> list[DrawnAnswer]:
        return [DrawnAnswer(*row) for row in self._db.execute("SELECT * FROM items ORDER BY place")]

    def chances(self) -> list[tuple[str, int, float]]:
        """Of the drawn answers, in every draw."""
        return self._db.execute("SELECT chances.* FROM items JOIN chances USING (sample_id)").fetchall()

    def reach(self, draws: Sequence[int]) -> list[str]:
        """The answers that at least one of these draws could have picked."""
        query = f"SELECT DISTINCT sample_id FROM chances WHERE draw IN ({','.join('?' * len(draws))})"
        return [sample_id for (sample_id,) in self._db.execute(query, draws)]

    def all_labels(self) -> list[StoredLabel]:
        """Every label that was ever given, oldest first."""
        rows = self._db.execute(
            """SELECT sample_id, criterion, rule_hash, content, rater, value, note, after_reveal, undone, id
               FROM labels ORDER BY id"""
        )
        return [StoredLabel(*row[:7], bool(row[7]), bool(row[8]), row[9]) for row in rows]  # type: ignore[call-arg]

    def labels(self) -> list[StoredLabel]:
        """Each rater's newest label for each version of a card, oldest first."""
        newest = {(label.version, label.rater): label for label in self.all_labels() if not label.undone}
        return sorted(newest.values(), key=lambda label: label.id)

    def add_label(self, label: StoredLabel) -> None:
        self._db.execute(
            """INSERT INTO labels
                   (sample_id, criterion, rater, value, note, rule_hash, content, created, after_reveal)
               VALUES (:sample_id, :criterion, :rater, :value, :note, :rule_hash, :content, datetime(),
                       :after_reveal)""",
            vars(label),
        )

    def undo(self, label: StoredLabel) -> None:
        self._db.execute("UPDATE labels SET undone = 1 WHERE id = ?", [label.id])

    def mark_changed(self, labels: Iterable[StoredLabel]) -> None:
        self._db.executemany("UPDATE labels SET after_reveal = 1 WHERE id = ?", [(x.id,) for x in labels])

    def reveals(self) -> list[tuple[str, CardVersion]]:
        """Who has seen the judges' verdicts on what."""
        return [
            (rater, CardVersion(*card)) for rater, *card in self._db.execute("SELECT * FROM revealed_cards")
        ]

    def reveal(self, rater: str, cards: Iterable[CardVersion]) -> None:
        rows = [(rater, *card) for card in cards]
        self._db.executemany("INSERT OR IGNORE INTO revealed_cards VALUES (?, ?, ?, ?, ?)", rows)

    def earlier_answers(self) -> set[str]:
        """Those that were drawn or labelled under the first format."""
        return {sample_id for (sample_id,) in self._db.execute("SELECT * FROM earlier_answers")}

    def earlier_columns(self) -> EarlierColumns:
        return {row[:2]: json.loads(row[2]) for row in self._db.execute("SELECT * FROM earlier_columns")}

    def add_earlier_columns(self, found: EarlierColumns) -> None:
        rows = [(*key, json.dumps(columns)) for key, columns in found.items()]
        self._db.executemany("INSERT OR IGNORE INTO earlier_columns VALUES (?, ?, ?)", rows)

    def first_read(self, file: str) -> Any:
        """What was noted of the gold file with this hash, if anything."""
        rows = self._db.execute("SELECT noted FROM gold_files WHERE file = ?", [file])
        return next((json.loads(noted) for (noted,) in rows), None)

    def add_first_read(self, file: str, noted: object) -> None:
        self._db.execute("INSERT INTO gold_files VALUES (?, ?)", [file, json.dumps(noted)])

    def wordings(self) -> dict[str, Any]:
        """Each rule that labelled answers have had, as a row of the table `criteria`."""
        return {key: json.loads(rule) for key, rule in self._db.execute("SELECT * FROM wordings")}

    def add_wordings(self, rules: Mapping[str, Any]) -> None:
        rows = [(key, json.dumps(rule)) for key, rule in rules.items()]
        self._db.executemany("INSERT OR IGNORE INTO wordings VALUES (?, ?)", rows)

    def kept(self) -> set[tuple[CardVersion, str]]:
        """Versions of cards, each with the content of a later card that its labels hold for."""
        return {(CardVersion(*row[:4]), row[4]) for row in self._db.execute("SELECT * FROM kept")}

    def add_kept(self, kept: Iterable[tuple[CardVersion, str]]) -> None:
        rows = [(*version, content) for version, content in kept]
        self._db.executemany("INSERT OR IGNORE INTO kept VALUES (?, ?, ?, ?, ?, datetime())", rows)


@contextmanager
def open_gold(path: Path) -> Iterator[GoldStore]:
    """One transaction, which is on disk when the block ends."""
    with closing(open_migrated(path, "gold", "FULL")) as db, explained(path), db:
        db.execute("BEGIN IMMEDIATE")
        yield GoldStore(db)
