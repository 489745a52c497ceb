"""`runner: {dask: ADDRESS}`: the shard tasks on a Dask cluster."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from prefect.futures import PrefectFuture
from prefect.settings import get_current_settings

from voirdire import telemetry
from voirdire.errors import InputError, VoirdireError
from voirdire.pipeline.run import Run
from voirdire.pipeline.shards import Assignment
from voirdire.remote.switchboard import can_travel, interface_towards, switchboard
from voirdire.remote.worker import Line
from voirdire.settings.locality import is_inside, is_loopback
from voirdire.settings.service import Runner
from voirdire.tasks.steps import judge_shard

log = logging.getLogger(__name__)

if TYPE_CHECKING:
    from prefect_dask.task_runners import DaskTaskRunner

_CONNECT_SECONDS = 15


class Cluster:
    """It is not contacted until there is work for it."""

    def __init__(self, run: Run, runner: Runner, resources: ExitStack) -> None:
        if run.project.local_only and not is_inside(runner.host, run.project.allow_hosts):
            raise InputError(
                f"local_only is set, but the Dask scheduler is at {runner.host}, which is neither a "
                "loopback nor a private address, nor in allow_hosts. Nothing was sent."
            )
        if not find_spec("prefect_dask"):
            raise InputError("`runner` needs the extra `dask`. In voirdire's checkout: pip install '.[dask]'")
        self._run, self._runner, self._resources = run, runner, resources
        self._errors: list[VoirdireError] = []
        """What workers have reported in full, over their line. Their tasks tell less."""

    def submit(self, job: Assignment) -> PrefectFuture[None] | None:
        """None if it must stay on this machine."""
        if not can_travel(self._run.docket, job):
            return None
        dask, line = self._connected
        parameters = {"run": line, "judge": job.judge, "shard": job.shard.number + 1, "key": job.key}
        future: PrefectFuture[None] = dask.submit(judge_shard, parameters)
        return future

    @cached_property
    def _connected(self) -> tuple["DaskTaskRunner", Line]:
        from prefect_dask.task_runners import DaskTaskRunner

        from voirdire.remote.plugin import NoTelemetry

        address, log = self._runner.dask, logging.getLogger("distributed.client")
        self._resources.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)  # it answers the loss of its scheduler with tracebacks
        try:
            interface = interface_towards(self._runner.host)
            _require_shared_server(interface)
            line = self._resources.enter_context(
                switchboard(self._run.docket, interface, self._errors.append)
            )
            dask = DaskTaskRunner(address=address, client_kwargs={"timeout": _CONNECT_SECONDS})
            client = self._resources.enter_context(dask).client
        except OSError:
            raise VoirdireError(
                f"No Dask scheduler answers at {address}. Start it, or take out `runner`."
            ) from None
        self._resources.enter_context(self._explaining(lambda: client.status == "running"))
        try:
            client.run_on_scheduler(telemetry.turn_off)
            client.register_plugin(NoTelemetry())
        except ImportError:
            raise VoirdireError(
                f"Install voirdire[dask] on the scheduler at {address} and its workers."
            ) from None
        if not client.nthreads():
            log.warning(f"The Dask scheduler at {address} has no workers yet. Waiting for one.")
        return dask, line

    @contextmanager
    def _explaining(self, connected: Callable[[], bool]) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.comm.core import CommClosedError

        again = "All that had arrived is saved: run again to go on."
        try:
            yield
        except KilledWorker:
            raise VoirdireError(f"One Dask worker after another died at the same shard. {again}") from None
        except Exception as error:
            if self._errors:
                raise self._errors[0] from None
            if isinstance(error, CancelledError | CommClosedError) or not connected():
                raise VoirdireError(
                    f"The Dask scheduler at {self._runner.dask} was lost. Start it anew. {again}"
                ) from None
            raise


def _require_shared_server(interface: str) -> None:
    api = urlsplit(get_current_settings().api.url or "").hostname or "localhost"
    if is_loopback(api) and not is_loopback(interface):
        raise InputError(
            "Dask workers report to the Prefect server, and cannot reach one on this machine's loopback "
            "address. Set PREFECT_API_URL to a server that they can reach."
        )


@contextmanager
def cluster_of(run: Run) -> Iterator[Cluster | None]:
    with ExitStack() as resources:
        yield Cluster(run, run.project.runner, resources) if run.project.runner else None
