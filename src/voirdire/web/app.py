"""The web app. It serves either the results or the labelling pages, never both."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from voirdire.errors import InputError, VoirdireError
from voirdire.pages.render import STATIC, render, url
from voirdire.store.results import Results
from voirdire.web.access import Access

_PORTS_TRIED = 20


class NoResults(Exception):
    pass


class Latest:
    """The newest snapshot. An earlier one closes when the last request lets go of it."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._open: tuple[object, Results] | None = None

    def __call__(self) -> Results:
        with self._lock:
            if not self._path.exists():
                raise NoResults
            version = self._path.resolve(), self._path.stat().st_mtime_ns
            if self._open is None or self._open[0] != version:
                self._open = version, Results(self._path)
            return self._open[1]


def show(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    def here(**changes: Any) -> str:
        """This page's address, with some of its query changed."""
        return url(request.url.path, **{**request.query_params, **changes})

    page = render(template, here=here, path=request.url.path, tabs=request.app.state.tabs, **values)
    return HTMLResponse(page, status)


def application(pages: APIRouter, access: Access, tabs: dict[str, str]) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.tabs = tabs
    app.middleware("http")(access)
    app.mount("/static", StaticFiles(directory=STATIC, follow_symlink=True))
    app.include_router(pages)
    for kind in (NoResults, HTTPException, RequestValidationError, VoirdireError):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(request: Request, error: Exception) -> HTMLResponse:
    match error:
        case NoResults():
            status, title, text = (
                200,
                "No results yet",
                "Make them with “voirdire run”, then reload this page.",
            )
        case HTTPException(status_code=status, detail=text):
            title = "Not found" if status == 404 else "That did not work"
            text = "There is no page at this address." if text == "Not Found" else text
        case RequestValidationError():
            status, title = 400, "This address is not valid"
            text = " ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())
        case _:
            status, title, text = 500, "That did not work", str(error)
    return show(request, "message.html", status, title=title, text=text)


def serve(
    app: FastAPI, access: Access, port: int | None, usual: int, announce: Callable[[str], None]
) -> None:
    """Until Ctrl-C. Without a `port`, it takes the first free one from `usual` on."""
    with _listen(
        access.host, range(usual, usual + _PORTS_TRIED) if port is None else range(port, port + 1)
    ) as ear:
        host = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(access.host, access.host)
        address = f"[{host}]" if ":" in host else host
        announce(url(f"http://{address}:{ear.getsockname()[1]}/", token=access.token))
        config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=5)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([ear])


def _listen(host: str, ports: range) -> socket.socket:
    for port in ports:
        try:
            ear = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except OSError as error:
            reason = error.strerror
        else:
            ear.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return ear
    raise InputError(f"Cannot listen on {host}, port {ports[0]}: {reason}. Choose another --host or --port.")
