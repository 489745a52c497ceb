"""What lies where in the output folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from voirdire.errors import VoirdireError


@dataclass(frozen=True)
class Output:
    folder: Path

    @property
    def results(self) -> Path:
        return self.folder / "results.duckdb"

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def snapshots(self) -> Path:
        return self.folder / "snapshots"

    @property
    def journal(self) -> Path:
        return self.folder / "journal.sqlite"

    @property
    def gold(self) -> Path:
        return self.folder / "gold.sqlite"

    @property
    def tuning(self) -> Path:
        return self.folder / "tuning.sqlite"

    @property
    def pins(self) -> Path:
        return self.folder / "weights.json"

    @property
    def releases(self) -> Path:
        return self.folder / "releases"

    @property
    def studies(self) -> Path:
        return self.folder / "studies"

    @property
    def work(self) -> Path:
        """Derived files, which may be deleted between runs. The user may have files of their own here."""
        return self.folder / "work"

    @contextmanager
    def locked(self, wait: bool = False) -> Iterator[None]:
        """One writer at a time. The system frees the lock when its holder dies."""
        from filelock import FileLock, Timeout

        self.work.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / ".voirdire.lock", thread_local=False)
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            raise VoirdireError(f"Another run is using {self.folder}. Let it end first.") from None
        try:
            yield
        finally:
            lock.release()
