"""Who may reach the app: its own pages, under its own names, and with the token if it has one."""

import ipaddress
import secrets
import socket
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from voirdire.digest import digest
from voirdire.errors import InputError
from voirdire.settings.locality import is_loopback

_SHORTEST_TOKEN = 12
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self' 'unsafe-inline'; script-src 'self'; "
    "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    token: str | None = None
    names: Sequence[str] = ()
    """Further names under which the app is reached, such as a proxy's."""

    def __post_init__(self) -> None:
        outside = [name for name in (self.host, *self.names) if not is_loopback(name)]
        if outside and not self.token:
            raise InputError(
                f"Other machines can reach {outside[0]!r}, so it needs a token: --token or VOIRDIRE_TOKEN."
            )
        if outside and len(self.token or "") < _SHORTEST_TOKEN:
            raise InputError(f"The token needs at least {_SHORTEST_TOKEN} characters.")

    async def __call__(
        self, request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = self._refusal(request) or self._sign_in(request) or await call_next(request)
        response.headers.update(_HEADERS)
        return response

    def _knows(self, header: str) -> bool:
        """A foreign name that resolves to this machine must not make a foreign page ours."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        if is_loopback(name) or name in (known.lower() for known in (self.host, *self.names)):
            return True
        return not is_loopback(self.host) and (bool(_address(name)) or name == socket.gethostname().lower())

    def _refusal(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._knows(host):
            return PlainTextResponse("This host name is not known. Name it with --allow-host.", 400)
        foreign = origin not in (None, f"http://{host}", f"https://{host}")
        sent_from = request.headers.get("sec-fetch-site", "same-origin")
        if foreign or (request.method not in ("GET", "HEAD") and sent_from != "same-origin"):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        return None

    def _sign_in(self, request: Request) -> Response | None:
        """The token in a link becomes a cookie, and leaves the address bar."""
        if not self.token:
            return None
        # Browsers share cookies among ports, and `view` and `gold label` may have different tokens.
        cookie, proof = f"voirdire-{digest(request.headers['host'])[:8]}", digest("cookie", self.token)
        if request.method == "GET" and _same(request.query_params.get("token"), self.token):
            query = request.url.remove_query_params("token").query
            path = "/" + quote(request.scope["path"].lstrip("/"))
            response = RedirectResponse(f"{path}?{query}" if query else path, 303)
            response.set_cookie(cookie, proof, httponly=True, samesite="lax")
            return response
        bearer = request.headers.get("authorization")
        if _same(request.cookies.get(cookie), proof) or _same(bearer, f"Bearer {self.token}"):
            return None
        refusal = "This page needs the token. Add ?token=... to its address."
        return PlainTextResponse(refusal, 401, {"WWW-Authenticate": "Bearer"})


def _same(given: str | None, wanted: str) -> bool:
    return secrets.compare_digest((given or "").encode(), wanted.encode())
