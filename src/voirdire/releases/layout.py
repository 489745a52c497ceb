"""What lies where in a release, and its checksums."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from voirdire.digest import file_digest
from voirdire.errors import InputError, VoirdireError, nearest
from voirdire.store.output import Output

FORMAT = 1
CURRENT = "current"
CHECKSUMS, MANIFEST, NOTES, ERRATA = "SHA256SUMS", "manifest.json", "notes.txt", "errata.jsonl"
_NAME = re.compile(r"\w[\w.+-]{0,59}")


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def folder_for(out: Output, name: str) -> Path:
    if name.lower() == CURRENT:
        raise InputError(f"{CURRENT!r} stands for the latest results, so no release can have that name.")
    if not _NAME.fullmatch(name):
        rule = "Use up to 60 letters, digits and . _ + -, and begin with a letter or digit."
        raise InputError(f"{name!r} cannot name a release. {rule}")
    return out.releases / name


@dataclass(frozen=True)
class Release:
    folder: Path

    @classmethod
    def named(cls, out: Output, name: str) -> "Release":
        folder = folder_for(out, name)
        if not folder.is_dir():
            known = sorted(path.parent.name for path in out.releases.glob(f"*/{MANIFEST}"))
            raise InputError(f"There is no release {name!r}. {nearest(name, known)}".strip())
        return cls(folder)

    @property
    def results(self) -> Path:
        return Output(self.folder).results

    @property
    def notes(self) -> str | None:
        path = self.folder / NOTES
        return path.read_text("utf-8") if path.exists() else None

    @property
    def errata(self) -> list[dict[str, Any]]:
        path = self.folder / ERRATA
        try:
            return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
        except ValueError as error:
            raise VoirdireError(f"{path} is damaged: {error}") from None

    def add_erratum(self, text: str) -> None:
        """The one change that a release allows. It leaves the frozen files as they are."""
        if not (text := text.strip()):
            raise InputError("An erratum needs a text.")
        if text not in (erratum["text"] for erratum in self.errata):
            with (self.folder / ERRATA).open("a", encoding="utf-8", errors="replace") as file:
                file.write(json.dumps({"added": now(), "text": text}, ensure_ascii=False) + "\n")

    @contextmanager
    def with_erratum(self, text: str) -> Iterator[None]:
        """Adds it, and takes it back if the block fails."""
        path = self.folder / ERRATA
        size = path.stat().st_size if path.exists() else 0
        self.add_erratum(text)
        try:
            yield
        except BaseException:
            os.truncate(path, size) if size else path.unlink()
            raise

    def _checksums(self) -> dict[str, str]:
        files = {p.relative_to(self.folder).as_posix(): p for p in self.folder.rglob("*") if p.is_file()}
        return {name: file_digest(files[name]) for name in sorted(files.keys() - {CHECKSUMS, ERRATA})}

    def seal(self) -> None:
        """Writes the checksums as `sha256sum -c` reads them, and makes every file read-only."""
        lines = [f"{checksum}  {name}\n" for name, checksum in self._checksums().items()]
        (self.folder / CHECKSUMS).write_text("".join(lines), "utf-8")
        for path in self.folder.rglob("*"):
            if path.is_file():
                path.chmod(path.stat().st_mode & ~0o222)

    def verify(self) -> int:
        """The number of frozen files. Raises if one was changed, removed or added."""
        path = self.folder / CHECKSUMS
        lines = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
        frozen = {name: checksum for checksum, _, name in (line.partition("  ") for line in lines)}
        found = self._checksums()
        faults = [
            f"{name} was {'removed' if name not in found else 'changed' if name in frozen else 'added'}"
            for name in sorted(frozen.keys() | found.keys())
            if frozen.get(name) != found.get(name)
        ]
        if MANIFEST not in frozen:
            faults = [f"{CHECKSUMS} is missing or damaged"]
        if faults:
            raise VoirdireError(
                f"The release {self.folder.name} is not as it was frozen: {'; '.join(faults)}."
            )
        if json.loads((self.folder / MANIFEST).read_bytes())["format"] > FORMAT:
            raise VoirdireError(f"{self.folder} was written by a later voirdire. Upgrade to open it.")
        return len(frozen)
