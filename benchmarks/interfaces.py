"""The same runs through the command, the Python API, a deployment and a Dask worker.

Usage: python -m benchmarks.interfaces [SAMPLES]

A deployment's time is from the request to the final state, so it includes the wait for the runner.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from distributed import LocalCluster

from benchmarks import harness
from benchmarks.harness import VOIRDIRE, Simulator, scratch, simulator, timed
from voirdire.flows.server import using
from voirdire.guard import free_port

TINY = 2
OTHER_FLOWS = "rescore", "validate", "audit", "probe", "release"


@contextmanager
def serving(folder: Path) -> Iterator[None]:
    """While it is up, the command and the API use its server too."""
    port, log = free_port(), folder / "serve.log"
    with (
        harness.listening([*VOIRDIRE, "serve", "-c", folder], port, log, lambda: "Ctrl-C" in log.read_text()),
        using(f"http://127.0.0.1:{port}/api"),
    ):
        yield


def deployed(flow: str) -> float:
    from prefect.deployments import run_deployment  # after PREFECT_HOME is set

    run = run_deployment(f"{flow}/{flow}", poll_interval=0.5)
    assert run.state.is_completed(), run.state
    return (run.end_time - run.created).total_seconds()


def row(
    name: str, run: Callable[[], float], folder: Path, sim: Simulator, large: int, **keys: object
) -> None:
    figures, judges = [], {judge: sim.judge(judge) for judge in ("steady", "steady-2")}
    for samples in (TINY, large):
        shutil.rmtree(folder / "results", ignore_errors=True)
        harness.load_project(folder, samples, judges, **keys)
        figures.append(run())
        harness.check_scores(folder, samples)
    calls = sim.calls()
    figures.append(run())
    assert sim.calls() == calls
    print(f"| {name} | {' | '.join(f'{seconds:.1f}' for seconds in figures)} |", flush=True)


def main(large: int) -> None:
    print(f"| interface | {TINY * 10} judgments, s | {large * 10:,} judgments, s | nothing new, s |")
    with scratch() as folder, simulator(folder) as sim:
        os.environ |= {"PREFECT_HOME": str(folder / "prefect"), "PREFECT_LOGGING_LEVEL": "CRITICAL"}

        def process(*command: str) -> float:
            return timed(*command, cwd=folder).seconds

        command = partial(process, *VOIRDIRE, "run")
        api = partial(process, sys.executable, "-c", "import voirdire; voirdire.run()")
        harness.load_project(folder, TINY, {"steady": sim.judge()})
        command()  # Prefect creates its database, once for each user
        row("`run`, with no Prefect server up", command, folder, sim, large)
        with serving(folder):
            row("`run`", command, folder, sim, large)
            with LocalCluster(
                host="127.0.0.1", n_workers=1, threads_per_worker=2, dashboard_address=None
            ) as dask:
                runner = {"dask": dask.scheduler_address}
                row("`run`, with one Dask worker", command, folder, sim, large, runner=runner)
            row("`voirdire.run()` in a new process", api, folder, sim, large)
            row("the deployment `score`", partial(deployed, "score"), folder, sim, large)
            print("| deployment | s |")
            for flow in OTHER_FLOWS:
                print(f"| `{flow}` | {deployed(flow):.1f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 12_000)
