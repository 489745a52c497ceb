"""Who may use voirdire's own Prefect servers. Whoever can call one can run code as its owner."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from voirdire.files.atomic import replacing

_OWNER_ONLY = 0o700


def home() -> Path:
    return Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()


def private_folder() -> Path:
    """Makes it, and takes from other users what Prefect keeps beside it."""
    folder = home() / "voirdire"
    for made in (home(), folder, home() / "storage"):
        made.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
    for path in (folder, home() / "storage", *home().glob("prefect.db*")):
        with suppress(FileNotFoundError):
            path.chmod(path.stat().st_mode & _OWNER_ONLY)
    return folder


def _write_secret(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.touch(0o600)
        scratch.write_text(text, "utf-8")


def made_password() -> str:
    """It is made once, so that browsers and workers need not be told again after a restart."""
    path = private_folder() / "password"
    with FileLock(f"{path}.lock"):
        if not (path.exists() and path.read_text("utf-8").strip()):
            _write_secret(path, f"voirdire:{secrets.token_urlsafe(24)}\n")
        return path.read_text("utf-8").strip()


@contextmanager
def announced(port: int, password: str) -> Iterator[None]:
    """Tells the owner's other processes of a server. The lock shows that it is still theirs."""
    path = private_folder() / f"server-{port}"
    _write_secret(path, password)
    try:
        with FileLock(f"{path}.lock", thread_local=False):
            yield
    finally:
        path.unlink(missing_ok=True)
        Path(f"{path}.lock").unlink(missing_ok=True)


def password_at(port: int | None) -> str | None:
    """Only while the owner's server has that port: after it, anyone's may."""
    path = home() / "voirdire" / f"server-{port}"
    with suppress(FileNotFoundError):
        password = path.read_text("utf-8")
        # One look at a time, or another's look would pass for the server's hold.
        with FileLock(path.with_name("look.lock")):
            try:
                with FileLock(f"{path}.lock", blocking=False):
                    return None
            except Timeout:
                return password
    return None
