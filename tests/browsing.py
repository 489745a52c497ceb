"""Small projects to look at, and the app as a process or in this one."""

import csv
import re
import signal
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from fastapi.testclient import TestClient

from tests.support import VOIRDIRE, write_project

HOSTILE = (
    '<img src=x onerror="window.hacked=1"></textarea></title><script>window.hacked=1</script>{{7*7}}$x_$'
)
RATING = {
    "id": "quality",
    "ask": "How good is the answer? <b>Be strict</b> & fair.",
    "levels": [
        {"value": "A", "score": 1, "means": "Ready to send as it is."},
        {"value": "B", "score": 0.5, "means": 'Usable after a "small" edit.'},
        {"value": "C", "score": 0, "means": "Wrong, oder irreführend."},
    ],
}


def answers(models=("alpha", "beta", "gamma"), tasks=4):
    return [
        {
            "id": f"{m}-{t}",
            "model": m,
            "task": f"t{t}",
            "question": f"Question {t}?",
            "answer": f"Reply {i}.{t}",
        }
        for i, m in enumerate(models)
        for t in range(tasks)
    ]


def recorded_project(folder, rows, criteria, judges, **config):
    """`judges` has a function for each, from a sample and a criterion's id to the recorded value."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, rate in judges.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            lines = [(row["id"], c["id"], name, rate(row, c["id"])) for row in rows for c in criteria]
            csv.writer(file).writerows([("sample_id", "criterion", "rater", "value"), *lines])
    entries = {name: {"provider": "recorded", "path": f"{name}.csv"} for name in judges}
    return write_project(folder, rows, criteria, **{"judges": entries} | config)


def client(app, **options):
    return TestClient(app, base_url="http://127.0.0.1:8377", **options)


@contextmanager
def serving(*arguments, port=0, end=signal.SIGINT):
    """Yields the address that the command prints."""
    command = [*VOIRDIRE, *map(str, arguments), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=_heed_ctrl_c) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.send_signal(end)
            server.communicate(timeout=120)


@contextmanager
def proxy_to(address):
    """Yields the address of a reverse proxy on loopback that passes all headers on."""

    class Forward(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            with closing(HTTPConnection(address.removeprefix("http://"))) as server:
                headers = dict(self.headers) | {"X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"}
                server.request(self.command, self.path, body, headers)
                reply = server.getresponse()
                self.send_response_only(reply.status)
                for header in reply.getheaders():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply.read())

        def do_POST(self):
            self.do_GET()

    with HTTPServer(("127.0.0.1", 0), Forward) as proxy:
        Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()


def _heed_ctrl_c():
    """A test run in the background inherits an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
