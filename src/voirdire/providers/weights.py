"""Checksums of model files, pinned so that a damaged or swapped file cannot judge."""

import json
import re
from pathlib import Path
from typing import Any

from voirdire.digest import digest, file_digest
from voirdire.errors import InputError, VoirdireError, listed
from voirdire.files.atomic import write_text
from voirdire.files.rows import find_files
from voirdire.files.text import read_text
from voirdire.settings.judge import WeightFiles

FORMAT = 1
Sums = dict[str, str]


def _files(weights: WeightFiles) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in find_files(weights.path):
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            name = file.relative_to(path if path.is_dir() else path.parent)
            if file.is_file() and not any(part.startswith(".") for part in name.parts):
                found[f"{path.parent.name}/{name}" if str(name) in found else str(name)] = file
    if not found:
        raise InputError(f"{weights.path[0]}: holds no model files.")
    return found


def _expected(weights: WeightFiles, actual: Sums) -> Sums | None:
    if weights.checksums:
        lines = re.findall(r"^(\w{64})\s+\*?(?:\./)?(.+?)\s*$", read_text(weights.checksums), re.M)
        if not lines:
            raise InputError(f"{weights.checksums}: holds no lines as sha256sum writes them.")
        # A list for a whole folder may name files that are there, but not among these weights.
        beside = weights.checksums.parent
        named = {n: checksum.lower() for checksum, n in lines if n in actual or not (beside / n).exists()}
        if not named:
            raise InputError(f"{weights.checksums}: names none of {listed(actual)}.")
        return named
    if isinstance(weights.sha256, str):
        if len(actual) > 1:
            raise InputError(f"{weights.path[0]}: several files need a sha256 each, by name.")
        return dict.fromkeys(actual, weights.sha256.lower())
    return weights.sha256 and {name: checksum.lower() for name, checksum in weights.sha256.items()}


class Pins:
    """`weights.json`: the pinned checksums, and the checksums of files as they were last seen."""

    def __init__(self, path: Path) -> None:
        self.path = path
        empty: dict[str, Any] = {"format": FORMAT, "pinned": {}, "seen": {}}
        try:
            self._data = json.loads(path.read_bytes()) if path.exists() else empty
        except ValueError:
            self._data = {}
        match self._data:
            case {"format": int(number), "pinned": _} if number > FORMAT:
                raise VoirdireError(f"{path} was written by a later voirdire. Upgrade to open it.")
            case {"format": int(), "pinned": dict(), "seen": dict()}:
                pass
            case _:
                raise InputError(
                    f"{path} is damaged, or was not written by voirdire. Restore it, move it away to "
                    "pin the weights anew, or choose another output folder."
                )

    def measure(self, weights: WeightFiles, thorough: bool = False) -> Sums:
        """A file is read again if anything about it has changed, or if `thorough`."""
        sums = {}
        for name, file in _files(weights).items():
            stat = file.stat()
            mark = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino]
            seen = self._data["seen"].get(str(file))
            if thorough or not seen or seen[0] != mark:
                seen = self._data["seen"][str(file)] = [mark, file_digest(file)]
                self._save()
            sums[name] = seen[1]
        return sums

    def verify(
        self, owner: str, weights: WeightFiles, thorough: bool = False, accept: bool = False
    ) -> tuple[str, str | None]:
        """The checksum that stands for the trusted files, and what is wrong with the present ones."""
        actual = self.measure(weights, thorough)
        expected = _expected(weights, actual) or {}
        if wrong := [name for name in expected if actual.get(name) != expected[name]]:
            problem = f"{listed(wrong)} is missing or lacks the expected checksum. Copy it again"
            return digest(self._data["pinned"].get(owner, actual) | expected), problem
        vouched_for = expected.keys() >= actual.keys() | self._data["pinned"].get(owner, {}).keys()
        if accept or vouched_for or owner not in self._data["pinned"]:
            self._data["pinned"][owner] = actual
            self._save()
        pinned = self._data["pinned"][owner] | expected
        wrong = sorted(name for name in actual | pinned if actual.get(name) != pinned.get(name))
        cure = f"Restore the weights, or accept the change with `voirdire doctor --accept {owner}`"
        return digest(pinned), f"the checksum of {listed(wrong)} has changed. {cure}" if wrong else None

    def _save(self) -> None:
        write_text(self.path, json.dumps(self._data, indent=1))
