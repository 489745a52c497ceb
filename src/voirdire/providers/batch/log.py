"""Which request is in which batch, kept in the journal so that a later run finds it."""

import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from voirdire.calls.journal import Journal


@dataclass
class Batch:
    token: str
    """Our name for it, chosen before the vendor has heard of it."""
    created: float
    size: int
    remote_id: str | None = None


def new_token() -> str:
    return secrets.token_hex(8)


class BatchLog:
    """A request leaves its batch in the transaction that records its result."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal

    def intend(self, token: str, identity: str, keys: Sequence[bytes]) -> Batch:
        batch = Batch(token, time.time(), len(keys))
        self.journal.has_batches = True
        with self.journal.transaction() as db:
            row = token, identity, batch.created, batch.size
            db.execute("INSERT INTO batches VALUES (?, ?, ?, ?, NULL)", row)
            db.executemany("REPLACE INTO batched VALUES (?, ?)", [(key, token) for key in keys])
        return batch

    def confirm(self, batch: Batch, remote_id: str) -> None:
        batch.remote_id = remote_id
        with self.journal.transaction() as db:
            db.execute("UPDATE batches SET remote_id = ? WHERE token = ?", [remote_id, batch.token])

    def batch_of(self, key: bytes) -> Batch | None:
        query = "SELECT token, created, size, remote_id FROM batched JOIN batches USING (token) WHERE key = ?"
        with self.journal.transaction() as db:
            row = db.execute(query, [key]).fetchone()
        return Batch(*row) if row else None

    def remote_ids(self) -> set[str]:
        with self.journal.transaction() as db:
            return {name for (name,) in db.execute("SELECT remote_id FROM batches") if name}

    def release(self, keys: Iterable[bytes]) -> None:
        with self.journal.transaction() as db:
            db.executemany("DELETE FROM batched WHERE key = ?", [(key,) for key in keys])

    def forget(self, batch: Batch) -> None:
        with self.journal.transaction() as db:
            db.execute("DELETE FROM batched WHERE token = ?", [batch.token])
            db.execute("DELETE FROM batches WHERE token = ?", [batch.token])

    def tidy(self) -> None:
        with self.journal.transaction() as db:
            db.execute("DELETE FROM batches WHERE token NOT IN (SELECT token FROM batched)")
