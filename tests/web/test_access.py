import socket

import pytest

from tests.browsing import client, serving
from tests.support import cli
from voirdire.errors import InputError
from voirdire.web.access import Access
from voirdire.web.browsing import viewer

TOKEN = "a-long-enough-token"


def web(tmp_path, *access):
    """It runs in this process, so no header makes it contact anything."""
    return client(viewer(tmp_path / "results.duckdb", Access(*access)))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "localhost:9000"}, 200),
        ({"host": "[::1]:8377"}, 200),
        ({"origin": "http://127.0.0.1:8377"}, 200),
        ({"host": "other.example"}, 400),
        ({"host": "localhost.other.example"}, 400),
        ({"host": "["}, 400),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:9999"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(tmp_path, headers, status):
    assert web(tmp_path).get("/", headers=headers).status_code == status


def test_a_form_from_another_site_is_refused(tmp_path):
    assert web(tmp_path).post("/", headers={"sec-fetch-site": "cross-site"}).status_code == 403


def test_the_token_guards_every_page(tmp_path):
    app = web(tmp_path, "0.0.0.0", TOKEN, ["eval.example"])
    for address in ("/", "/static/style.css", "/none", "/?token=wröng"):
        assert app.get(address).status_code == 401
    bearer = {"authorization": f"Bearer {TOKEN}"}
    for host, status in {"eval.example": 200, "192.0.2.7:8377": 200, "other.example": 400}.items():
        assert app.get("/", headers=bearer | {"host": host}).status_code == status
    assert str(app.get(f"/answers?q=x&token={TOKEN}").url) == "http://127.0.0.1:8377/answers?q=x"
    assert app.get("/judges").status_code == 200


@pytest.mark.parametrize(
    "access", [("0.0.0.0",), ("",), ("LOCALHOST",), ("::", "short"), ("127.0.0.1", None, ["eval.example"])]
)
def test_any_address_but_loopback_needs_a_token(access):
    with pytest.raises(InputError, match="token"):
        Access(*access)


def test_a_browser_signs_in_by_the_printed_link(tmp_path, page):
    with serving("view", "--results", tmp_path, "--token", TOKEN) as address:
        assert page.goto(address.partition("?")[0]).status == 401
        assert page.goto(address).status == 200
        assert TOKEN not in page.url


def test_a_taken_port_is_a_clear_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("view", "--results", tmp_path, "--port", taken.getsockname()[1])
    assert (done.returncode, "Choose another" in done.stderr) == (2, True)
