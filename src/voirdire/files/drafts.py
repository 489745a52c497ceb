"""Hidden folders in which a release or a site is made, so that it appears whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX, _LOCK = ".voirdire-draft-", ".lock"


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """A path on the target's file system. Its maker holds a lock, which the system frees at a kill."""
    target.parent.mkdir(parents=True, exist_ok=True)
    remove_dead_drafts(target.parent)
    with (
        tempfile.TemporaryDirectory(dir=target.parent, prefix=_PREFIX) as scratch,
        FileLock(Path(scratch, _LOCK)),
    ):
        yield Path(scratch, "draft", target.name)


def remove_dead_drafts(folder: Path) -> None:
    for lock in list(folder.glob(f"{_PREFIX}*/{_LOCK}")):
        with suppress(OSError), FileLock(lock, blocking=False):  # or it is in use, or another user's
            shutil.rmtree(lock.parent)
