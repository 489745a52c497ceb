"""SQLite files with numbered migrations. The number is the file's `user_version`."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from voirdire.errors import InputError, VoirdireError

_MIGRATIONS = Path(__file__).with_name("migrations")
_FIRST_TABLE = {"journal": "tries", "gold": "draws", "tuning": "parts"}


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        cure = "Is the disk full? What was stored before is safe"
        if type(error) is sqlite3.DatabaseError:
            cure = "The file is damaged. Restore it, or move it away to start anew"
        raise VoirdireError(f"{path}: {error}. {cure}.") from None


def open_migrated(path: Path, kind: str, synchronous: str, journal: str = "WAL") -> sqlite3.Connection:
    steps = sorted(_MIGRATIONS.glob(f"{kind}-*.sql"))
    path.parent.mkdir(parents=True, exist_ok=True)
    with explained(path):
        db = sqlite3.connect(path, timeout=60, check_same_thread=False)
        # In one statement, since another process may be making the file.
        found = db.execute(
            "SELECT user_version, name FROM pragma_user_version LEFT JOIN sqlite_schema"
        ).fetchall()
        version, tables = found[0][0], {name for _, name in found if name}
        if version > len(steps):
            db.close()
            raise VoirdireError(f"{path} was written by a later voirdire. Upgrade to open it.")
        if tables and (not version or _FIRST_TABLE[kind] not in tables):
            db.close()
            raise InputError(f"{path} was not written by voirdire. Move it, or choose another output folder.")
        db.executescript(f"PRAGMA journal_mode = {journal}; PRAGMA synchronous = {synchronous}")
        for number, step in enumerate(steps[version:], version + 1):
            script = step.read_text("utf-8")
            db.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")
    return db
