"""Finding a Prefect server, or starting one for the length of a run."""

import os
import re
import socket
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from filelock import FileLock

from voirdire.errors import InputError, VoirdireError
from voirdire.flows.access import announced, home, made_password, password_at, private_folder
from voirdire.guard import Guarded

if TYPE_CHECKING:
    from prefect.settings import Settings

_HOST, _PASSWORD = "127.0.0.1", "PREFECT_SERVER_API_AUTH_STRING"
_STARTUP_SECONDS = 180
_PROGRAM = """
import gc, os, socket, sys, uvicorn
os.umask(0o077)
gc.disable()
from prefect.server.api.server import create_app
from prefect.server.api.collections import KNOWN_VIEWS
KNOWN_VIEWS.update(dict.fromkeys(KNOWN_VIEWS, ""))  # its own copies of these lists, and not GitHub's
from starlette.middleware.trustedhost import TrustedHostMiddleware
app = TrustedHostMiddleware(create_app(ephemeral=sys.argv[2] == "temporary"), ["127.0.0.1", "localhost"])
gc.freeze(); gc.enable()
config = uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=2)
uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
"""


def served_note() -> Path:
    """Where `voirdire serve` leaves its address."""
    return home() / "voirdire-serve.url"


def is_up(url: str) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"{url}/health", timeout=2):
            return True
    except OSError:
        return False


@contextmanager
def own_server(port: int | None = None, meanwhile: Callable[[], object] = lambda: None) -> Iterator[str]:
    """Without a port, a temporary one with no UI. Unlike Prefect's own, it dies with this process.

    `meanwhile` is called while it starts.
    """
    kind, password = "lasting" if port else "temporary", chosen_password() or made_password()
    with ExitStack() as stack:
        try:  # the server is handed this very socket, so that nobody can take the port meanwhile
            listener = stack.enter_context(socket.create_server((_HOST, port or 0)))
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise VoirdireError(f"Port {port} cannot be used ({reason}). Name another with --port.") from None
        port = listener.getsockname()[1]
        url, log = _url(port), home() / f"voirdire-{kind}.log"
        command = [sys.executable, "-c", _PROGRAM, str(listener.fileno()), kind]
        with FileLock(private_folder() / "start.lock"):  # two first starts would both migrate its database
            log.unlink(missing_ok=True)  # another server may still be writing to it
            log.touch(0o600)
            server = Guarded(command, log, _environment(url, kind, password), listener=listener)
            stack.callback(server.stop, wait=3)
            listener.close()
            meanwhile()
            _await_start(server, url)
        stack.enter_context(announced(port, password))
        yield url


def _url(port: int | None) -> str:
    return f"http://{_HOST}:{port}/api"


def _environment(url: str, kind: str, password: str) -> dict[str, str]:
    env = os.environ | {"PREFECT_API_URL": url, "PREFECT_LOGGING_LEVEL": "WARNING"}
    env[_PASSWORD] = env["PREFECT_API_AUTH_STRING"] = password
    env["PREFECT_SERVER_UI_ENABLED"] = str(kind == "lasting")
    env.setdefault("PREFECT_SERVER_UI_STATIC_DIRECTORY", str(home() / "ui"))  # or in site-packages
    env.setdefault("PREFECT_SERVER_UI_API_URL", "/api")  # so that it works through a tunnel too
    # By default Prefect lets every web page call it.
    env.setdefault("PREFECT_SERVER_CORS_ALLOWED_ORIGINS", url.removesuffix("/api"))
    return env


def _await_start(server: Guarded, url: str) -> None:
    import prefect.flows  # noqa: F401  (slow, so it is done while the server starts)

    deadline = time.monotonic() + _STARTUP_SECONDS
    while not (is_up(url) and server.running()):
        if not server.running() or time.monotonic() > deadline:
            why = f"was not ready within {_STARTUP_SECONDS} s" if server.running() else "ended"
            stem = f"voirdire-failed-{time.strftime('%Y%m%d-%H%M%S')}-{urlsplit(url).port}"
            kept = server.log.rename(server.log.with_stem(stem))
            raise VoirdireError(f"The Prefect server did not start: it {why}. See {kept}.")
        time.sleep(0.05)


def _settings() -> "Settings | None":
    """Prefect's, unless there can be none but the environment's: it is slow to import."""
    places = [home() / "profiles.toml", *map(Path, ("prefect.toml", "pyproject.toml", ".env"))]
    if (
        "prefect" not in sys.modules
        and "PREFECT_PROFILES_PATH" not in os.environ
        and not any(map(Path.exists, places))
    ):
        return None
    from prefect.settings import get_current_settings

    return get_current_settings()


def configured_api() -> str | None:
    """The user's own server, from the environment or from one of Prefect's settings files."""
    if url := os.environ.get("PREFECT_API_URL"):
        return url
    return settings.api.url if (settings := _settings()) else None


def chosen_password() -> str | None:
    """The one that the user has set for Prefect's server."""
    password = os.environ.get(_PASSWORD)
    if not password and (settings := _settings()) and (secret := settings.server.api.auth_string):
        password = secret.get_secret_value()
    if password and not password.isascii():
        raise InputError(f"{_PASSWORD} must be ASCII: Prefect's server can check no other.")
    return password or None


def password_for(url: str) -> str | None:
    """If one of the owner's servers is at that address."""
    parts = urlsplit(url)
    return password_at(parts.port) if parts.hostname in (_HOST, "localhost") else None


@contextmanager
def prefect_api(meanwhile: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Inside, flows run against the user's server, that of `voirdire serve`, or a temporary one.

    `meanwhile` is called only if there is a server's start to wait for.
    """
    _bypass_proxy()
    if url := configured_api():
        with _reachable(url):
            yield
    elif served_note().exists() and password_for(served := served_note().read_text()) and is_up(served):
        with using(served):
            yield
    else:
        with own_server(meanwhile=meanwhile) as url, using(url):
            yield


@contextmanager
def lasting_api(port: int) -> Iterator[str]:
    """The user's server, or else one with a UI, which `voirdire run` uses too while it is up."""
    _bypass_proxy()
    if url := configured_api():
        with _reachable(url):
            yield url
        return
    with own_server(port) as url, using(url):
        served_note().write_text(url)
        try:
            yield url
        finally:
            if served_note().exists() and served_note().read_text() == url:
                served_note().unlink()


def shown(url: str) -> str:
    """Without its password."""
    return re.sub(r"//[^/]*@", "//", url)


def _bypass_proxy() -> None:
    bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or "localhost"
    if "127.0.0.1" not in bypassed:
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = f"{bypassed},127.0.0.1"


@contextmanager
def _reachable(url: str) -> Iterator[None]:
    from prefect.exceptions import PrefectHTTPStatusError

    try:
        with using(url):
            yield
    except (RuntimeError, PrefectHTTPStatusError) as error:
        refusal = error if isinstance(error, PrefectHTTPStatusError) else error.__cause__
        if isinstance(refusal, PrefectHTTPStatusError) and refusal.response.status_code == 401:
            raise VoirdireError(
                f"The Prefect server at {shown(url)} asks for a password. Set PREFECT_API_AUTH_STRING."
            ) from None
        if "Failed to reach API" not in str(error):
            raise
        raise VoirdireError(
            f"No Prefect server answers at {shown(url)}. Start it, or unset PREFECT_API_URL."
        ) from None


@contextmanager
def using(url: str) -> Iterator[None]:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

    settings: dict[Any, str] = {PREFECT_API_URL: url}
    if password := password_for(url):  # `localhost` might lead to another's server, on IPv6
        settings = {PREFECT_API_URL: _url(urlsplit(url).port), PREFECT_API_AUTH_STRING: password}
    with temporary_settings(settings):
        try:
            yield
        finally:  # while the server is still there to take them
            with ThreadPoolExecutor() as threads:  # under a notebook's event loop, they would not block
                threads.submit(EventsWorker.drain_all, timeout=3)
                threads.submit(APILogWorker.drain_all, timeout=3)
