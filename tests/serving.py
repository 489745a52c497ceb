"""Talking to a Prefect server, and projects for the simulator."""

import base64
import json
import os
import urllib.error
import urllib.request
from contextlib import contextmanager

from benchmarks.workload import ask, sample
from tests.support import wait_until, write_project
from voirdire.flows.server import password_for
from voirdire.guard import Guarded

ENDED = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")


def project(folder, judges, samples=20, criteria=2, **config):
    rows = [sample(n, models=2) for n in range(samples)]
    rubric = [{"id": f"c{n}", "ask": ask(n)} for n in range(criteria)]
    return write_project(folder, rows, rubric, judges=judges, **config)


def append(config, numbers):
    with config.with_name("samples.jsonl").open("a") as lines:
        lines.writelines(json.dumps(sample(n, models=2)) + "\n" for n in numbers)


@contextmanager
def running(command, log, **env):
    process = Guarded([*map(str, command)], log, os.environ | env)
    try:
        yield process
    finally:
        process.stop()


class Api:
    def __init__(self, url, password=None):
        self.url, self.password = url, password_for(url) if password is None else password

    def __call__(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/{path}", data, {"Content-Type": "application/json"})
        if self.password:
            request.add_header("Authorization", f"Basic {base64.b64encode(self.password.encode()).decode()}")
        while True:
            try:
                with urllib.request.urlopen(request) as reply:
                    return json.loads(reply.read() or "null")
            except urllib.error.HTTPError as error:
                if error.code != 503:  # its database is busy, and Prefect's own client would retry too
                    raise

    def deployment(self, name):
        return self(f"deployments/name/{name}/{name}")

    def start(self, name, **parameters):
        body = {"parameters": parameters, "state": {"type": "SCHEDULED"}}
        return self(f"deployments/{self.deployment(name)['id']}/create_flow_run", body)["id"]

    def state(self, run):
        return self(f"flow_runs/{run}")["state"]

    def end_of(self, run):
        wait_until(lambda: self.state(run)["type"] in ENDED, 300)
        return self.state(run)

    def runs_of(self, name):
        wanted = {"deployments": {"id": {"any_": [self.deployment(name)["id"]]}}}
        return self("flow_runs/filter", wanted)

    def of_run(self, kind, run):
        return self(f"{kind}/filter", {"flow_runs": {"id": {"any_": [run]}}})

    def artifacts(self, run):
        return {artifact["key"]: artifact["data"] for artifact in self.of_run("artifacts", run)}

    def latest_run(self):
        return self("flow_runs/filter", {"sort": "START_TIME_DESC", "limit": 1})[0]["id"]
