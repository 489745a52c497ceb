"""Starting the simulator, and timing whole processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import workload
from benchmarks.simulator import truth
from voirdire.flows.server import is_up, own_server
from voirdire.guard import Guarded, free_port
from voirdire.store.results import Results

VOIRDIRE = [sys.executable, "-m", "voirdire"]


@dataclass
class Simulator:
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    def judge(self, model: str = "steady", provider: str = "vllm", **keys: Any) -> dict[str, Any]:
        return {"provider": provider, "base_url": self.url, "model": model, **keys}

    def stats(self) -> dict[str, dict[str, int]]:
        with urllib.request.urlopen(f"http://127.0.0.1:{self.port}/stats") as reply:
            return json.load(reply)

    def calls(self, model: str | None = None) -> int:
        return sum(s.get("calls", 0) for name, s in self.stats().items() if model in (None, name))


@contextmanager
def listening(command: list[object], port: int, log: Path, ready: Callable[[], bool]) -> Iterator[None]:
    """A server on the port, from when it is `ready` to the end of the block."""
    server = Guarded([*map(str, command), "--port", str(port)], log)
    try:
        while not ready():
            assert server.running(), log.read_text()
            time.sleep(0.05)
        yield
    finally:
        server.stop()


@contextmanager
def simulator(folder: Path, *flags: object, port: int | None = None) -> Iterator[Simulator]:
    port = port or free_port()
    command = [sys.executable, Path(__file__).with_name("simulator.py"), *flags]
    with listening(command, port, folder / "sim.log", lambda: is_up(f"http://127.0.0.1:{port}")):
        yield Simulator(port)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="voirdire-benchmark-") as folder:
        yield Path(folder)


@contextmanager
def running_prefect() -> Iterator[None]:
    """Without one, every run would wait for a temporary server to start."""
    with own_server() as url:
        os.environ["PREFECT_API_URL"] = url
        try:
            yield
        finally:
            del os.environ["PREFECT_API_URL"]


@dataclass
class Timing:
    seconds: float
    megabytes: float
    output: str


def timed(*command: object, cwd: Path | None = None) -> Timing:
    """Wall time and peak memory."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        output.seek(0), errors.seek(0)
        assert status == 0, (command, status, errors.read()[-3000:])
        return Timing(seconds, usage.ru_maxrss / 1024, output.read())


def load_project(
    folder: Path, samples: int, judges: dict[str, dict[str, Any]], criteria: int = 5, **keys: Any
) -> Path:
    config = workload.write(folder, samples, criteria, 0, [])
    config.write_text(json.dumps(json.loads(config.read_text()) | {"judges": judges} | keys))
    return config


def true_mean(samples: int, criteria: int = 5) -> float:
    return sum(truth(s, c) for s in range(samples) for c in range(criteria)) / (samples * criteria)


def check_scores(folder: Path, samples: int, criteria: int = 5) -> None:
    """A fast run that is wrong or incomplete counts for nothing."""
    with Results(folder / "results") as results:
        found = results.rows("SELECT count(score) AS n, avg(score) AS mean FROM judgments GROUP BY judge")
    expected = true_mean(samples, criteria)
    assert all(row["n"] == samples * criteria and abs(row["mean"] - expected) < 1e-9 for row in found), found
