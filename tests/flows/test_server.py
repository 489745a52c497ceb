"""Starting Prefect's server, and its password."""

import socket
from urllib.parse import urlsplit

import pytest

from voirdire.errors import VoirdireError
from voirdire.flows import server
from voirdire.flows.access import announced, made_password, password_at

ECHO = """
import http.server, os, socket, sys
class Reply(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200), self.end_headers()
print(os.environ["PREFECT_SERVER_API_AUTH_STRING"], flush=True)
served = http.server.HTTPServer(None, Reply, False)
served.socket = socket.socket(fileno=int(sys.argv[1]))
served.serve_forever()
"""
"""Stands in for Prefect's server, which takes seconds to start."""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))


def test_the_log_of_each_failed_start_is_kept(tmp_path, monkeypatch):
    logs = []
    for cause in ("first", "second"):
        monkeypatch.setattr(server, "_PROGRAM", f"raise SystemExit('{cause} cause')")
        with pytest.raises(VoirdireError, match="did not start: it ended") as error, server.own_server():
            pass
        logs.append(tmp_path / str(error.value).partition("See ")[2].removesuffix("."))
    assert [log.read_text() for log in logs] == ["first cause\n", "second cause\n"]


def test_the_port_is_held_while_the_server_starts(monkeypatch):
    def try_the_port(_, url):
        with pytest.raises(OSError, match="in use"):
            socket.create_server(("127.0.0.1", urlsplit(url).port))

    monkeypatch.setattr(server, "_PROGRAM", "import time; time.sleep(60)")
    monkeypatch.setattr(server, "_await_start", try_the_port)
    with server.own_server():
        pass


@pytest.mark.parametrize("chosen", ["me:my own", "", None])
def test_the_password_is_the_users_or_a_made_one_and_the_owner_finds_it(tmp_path, monkeypatch, chosen):
    monkeypatch.setattr(server, "_PROGRAM", ECHO)
    if chosen is not None:
        monkeypatch.setenv("PREFECT_SERVER_API_AUTH_STRING", chosen)
    with server.own_server() as url:
        given = (tmp_path / "voirdire-temporary.log").read_text().splitlines()[0]
        assert server.password_for(url) == given == (chosen or made_password())
    assert server.password_for(url) is None


def test_the_password_is_private_and_not_for_whoever_has_the_port_next(tmp_path):
    assert len(made_password()) > 30
    with announced(4200, made_password()):
        assert password_at(4200) == made_password()
        assert not any((tmp_path / name).stat().st_mode & 0o077 for name in ("voirdire", "storage"))
    (tmp_path / "voirdire" / "server-4200").write_text("left by a kill")
    assert password_at(4200) is None
