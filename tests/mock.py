"""A loopback server whose every reply a test decides, and small projects for it."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.simulator import anthropic_reply, evidence, openai_reply, text_of, truth
from tests.support import write_project
from voirdire.diagnostics.trial import try_out
from voirdire.settings.project import load_project

CASES = Path(__file__).with_name("cases")
PROVIDERS = ["vllm", "openai", "anthropic"]
PLAIN = [{"id": "c0", "ask": "Does the answer meet requirement #c0#?", "evidence": "never"}]


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return text_of(self.body)

    @property
    def sample(self):
        return int(found[1]) if (found := re.search(r"#s(\d+)#", self.text)) else 0

    def says(self, content, stop="stop", tokens=100, **more):
        """A reply in the protocol that was called."""
        if self.path.endswith("/messages"):
            return 200, anthropic_reply(self.body, content, stop, tokens) | more
        return 200, openai_reply(self.body, content, stop, tokens, {}) | more

    def verdict(self, value=None, **more):
        value = truth(self.sample, 0) if value is None else value
        return self.says(json.dumps({"reasoning": "So.", "quote": "", "verdict": value}), **more)


class Mock(ThreadingHTTPServer):
    """`reply(call)` gives a status, a body and perhaps headers."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls, self.reply = [], Call.verdict
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()

    def judge(self, provider="vllm", model="m", **keys):
        return {"provider": provider, "base_url": f"{self.root}/v1", "model": model, **keys}

    def hang(self):
        self.closing.wait()
        return 503, {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        call = Call(self.path, {k.lower(): v for k, v in self.headers.items()}, json.loads(sent or "{}"))
        self.server.calls.append(call)
        status, body, *headers = self.server.reply(call)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(OSError):
            self.send_response_only(status)
            for name, value in {"Content-Length": len(body), **dict(*headers)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_CONNECT = do_POST

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Mock() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def rows(count):
    return [{"id": f"s{n}", "model": f"m{n % 2}", "answer": evidence(n)} for n in range(count)]


def project(folder, judge, samples=1, criteria=PLAIN, **config):
    """With the one judge `j`. `samples` are rows, or how many."""
    samples = rows(samples) if isinstance(samples, int) else samples
    return write_project(folder, samples, criteria, judges={"j": judge}, **config)


def tried(*arguments, **config):
    """The judgments of such a project, by the short way of `try`."""
    return try_out(load_project(project(*arguments, **config)), n=10**6).judgments.to_dicts()


def wrong_judgments(results):
    """The rated judgments that are not the simulator's truth."""
    found = results.rows("SELECT sample_id, criterion, value, score FROM judgments WHERE status = 'rated'")
    return [
        row
        for row in found
        if (row["value"], row["score"])
        != (("true", 1) if truth(int(row["sample_id"][1:]), int(row["criterion"][1:])) else ("false", 0))
    ]
