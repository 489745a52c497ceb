"""The journal: every reply and failure, committed as it arrives."""

import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import orjson

from voirdire.calls.replies import Failure, Reply, Trouble, Usage
from voirdire.store.sqlite import explained, open_migrated

Entry = Reply | Failure
_KEYS_AT_ONCE = 900


@dataclass(slots=True)
class Spending:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = None

    def add(self, usage: Usage | None, cost: float | None) -> None:
        self.calls += 1
        if usage:
            self.input_tokens += usage.input
            self.output_tokens += usage.output
            self.cached_tokens += usage.cache_read
        if cost is not None:
            self.cost = (self.cost or 0.0) + cost


@dataclass
class Record:
    """What is known of the model behind a judge."""

    era: int = 0
    """How often the user has accepted a change of model. From 1 on, it is part of every key."""
    names: list[str] = field(default_factory=list)
    """How its replies name it."""
    doubted: bool = False
    """Another model has answered for it."""
    drifted: bool = False
    prompts: int = 1
    """The edition of the built-in prompts that the user has agreed to pay for."""


def _entry(failed: int, text: str) -> Entry:
    fields = orjson.loads(text)
    return Failure(**fields | {"trouble": Trouble(fields["trouble"])}) if failed else Reply(**fields)


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._db = open_migrated(path, "journal", "NORMAL")
        self._db.executescript("PRAGMA wal_autocheckpoint = 8000; PRAGMA cache_size = -65536")
        self._lock = threading.Lock()
        self.has_batches = bool(self._db.execute("SELECT 1 FROM batched LIMIT 1").fetchone())

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._lock, explained(self.path), self._db:
            yield self._db

    def recall(self, keys: Collection[bytes]) -> dict[bytes, list[Entry]]:
        """Each key's entries. Both the keys and the entries come oldest first."""
        rows: list[tuple[int, bytes, int, str]] = []
        wanted = sorted(keys)
        with self.transaction() as db:
            for start in range(0, len(wanted), _KEYS_AT_ONCE):
                some = wanted[start : start + _KEYS_AT_ONCE]
                marks = ",".join("?" * len(some))
                rows += db.execute(
                    f"SELECT rowid, key, failed, entry FROM tries WHERE key IN ({marks})", some
                )
        found: dict[bytes, list[Entry]] = {}
        for _, key, failed, text in sorted(rows):
            found.setdefault(key, []).append(_entry(failed, text))
        return found

    def record(self, tries: Sequence[tuple[bytes, Entry]], spending: Mapping[str, Spending]) -> None:
        rows = [(key, isinstance(e, Failure), orjson.dumps(e).decode()) for key, e in tries]
        with self.transaction() as db:
            db.executemany("INSERT INTO tries VALUES (?, ?, ?)", rows)
            if self.has_batches:
                ended = [(key,) for key, e in tries if isinstance(e, Reply) or e.trouble is not Trouble.FATAL]
                db.executemany("DELETE FROM batched WHERE key = ?", ended)
            db.executemany(
                """INSERT INTO spending VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET
                   calls = calls + ?2, input_tokens = input_tokens + ?3,
                   output_tokens = output_tokens + ?4, cached_tokens = cached_tokens + ?5,
                   cost = coalesce(cost + ?6, cost, ?6)""",
                [
                    (identity, s.calls, s.input_tokens, s.output_tokens, s.cached_tokens, s.cost)
                    for identity, s in spending.items()
                ],
            )

    def spent(self, identity: str) -> Spending:
        """Over all runs."""
        with self.transaction() as db:
            row = db.execute("SELECT * FROM spending WHERE identity = ?", [identity]).fetchone()
        return Spending(*row[1:]) if row else Spending()

    def record_of(self, identity: str) -> Record:
        with self.transaction() as db:
            row = db.execute("SELECT record FROM judges WHERE identity = ?", [identity]).fetchone()
        return Record(**orjson.loads(row[0])) if row else Record()

    def keep_record(self, identity: str, record: Record) -> None:
        with self.transaction() as db:
            db.execute("REPLACE INTO judges VALUES (?, ?)", [identity, orjson.dumps(record).decode()])

    def add_run(self, run_id: str, summary: Mapping[str, Any]) -> None:
        with self.transaction() as db:
            db.execute("REPLACE INTO runs VALUES (?, ?)", [run_id, orjson.dumps(summary).decode()])

    def runs(self) -> list[dict[str, Any]]:
        with self.transaction() as db:
            return [orjson.loads(text) for (text,) in db.execute("SELECT summary FROM runs ORDER BY run_id")]

    def close(self) -> None:
        with self._lock:
            self._db.close()
