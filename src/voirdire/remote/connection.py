"""The connection to a Dask cluster: which workers it has, and how a job gets to one of them."""

import asyncio
import logging
import pickle
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from distributed import Client, Security

from voirdire.digest import code_digest
from voirdire.errors import InputError, VoirdireError
from voirdire.providers.build import JudgeSetup
from voirdire.remote.actor import WorkerActor, perform_as_task
from voirdire.settings.locality import is_inside

log = logging.getLogger(__name__)

GPU = "GPU"
_CONNECT_SECONDS, _SECONDS_BETWEEN_LOOKS = 15, 0.5
_CONNECTIONS = 16_384
"""Each batch of calls that is out holds one, and the judges' own limits are to decide how many those are."""
_SAME_CODE = "Install the same version of voirdire[dask] there as here."
RUN_AGAIN = "All that had arrived is saved: run again to go on."


class WorkerLost(Exception):
    """The worker died or could not be reached. Its job may have been done or not."""


@dataclass(eq=False)
class Worker:
    """A Dask worker, as seen from here."""

    address: str
    threads: int
    has_gpu: bool
    actor: Any = None
    """The Dask future of its `WorkerActor`, once its code has been checked."""
    doubted: bool = False
    """A job was lost on it. It gets no other until the scheduler has listed it again."""
    admission: "asyncio.Task[None] | None" = None
    jobs: set[asyncio.Timeout] = field(default_factory=set)
    """A handle to break off each job that it has."""


class Connection:
    """A Dask client that connects on first use, and follows the workers as they come and go.

    Jobs are pinned to workers that were checked, so that Dask cannot move a sample to any other.
    """

    def __init__(
        self,
        address: str,
        setups: Mapping[str, JudgeSetup],
        allowed_hosts: Sequence[str] | None,
        on_failure: Callable[[VoirdireError], None],
    ) -> None:
        """With `allowed_hosts`, a worker must be among them or have a private address."""
        self._address, self._setups = address, pickle.dumps(dict(setups))
        self._allowed_hosts, self._on_failure = allowed_hosts, on_failure
        self._security = _security(address)
        self._client: Any = None
        self._watching: asyncio.Task[None] | None = None
        self._workers: dict[str, Worker] = {}
        self._failure: VoirdireError | None = None
        self._dask_log = logging.getLogger("distributed.client")
        self._log_level = self._dask_log.level
        self.has_gpus = False
        """Whether any worker has declared one, even if it has gone since."""
        self.changed = asyncio.Event()
        """Set whenever a worker may have become free."""

    def ready_workers(self) -> list[Worker]:
        if self._failure:
            raise self._failure
        self._watching = self._watching or asyncio.create_task(self._watch())
        return [worker for worker in self._workers.values() if worker.actor and not worker.doubted]

    async def call(self, worker: Worker, *job: Any) -> Any:
        """For a job that only waits. It goes straight to the worker's actor, and takes no thread."""
        # Dask's `Actor` proxy sends the same message, but only through the process's default client.
        reply = await self._unless_lost(
            worker,
            self._client.rpc(worker.address).actor_execute(
                actor=worker.actor.key, function="perform", args=[pickle.dumps(job)]
            ),
        )
        return self._result(worker, reply["result"])

    async def compute(self, worker: Worker, *job: Any, gpu: bool = False) -> Any:
        """For a job that computes. It is a Dask task, and takes a thread and perhaps a GPU."""
        options = {"workers": [worker.address], "resources": {GPU: 1} if gpu else None, "pure": False}
        future = self._client.submit(perform_as_task, worker.actor.key, pickle.dumps(job), **options)
        try:
            return self._result(worker, await self._unless_lost(worker, future))
        finally:
            future.release()

    def fail(self, error: VoirdireError) -> VoirdireError:
        """Ends all work on the cluster. Gives the first such error, which is the cause of the others."""
        if not self._failure:
            self._on_failure(error)
        return self._end(error)

    async def close(self) -> None:
        """The workers then drop their actors, and with them their models."""
        self._end(VoirdireError("The run was stopped."))
        if self._watching:
            self._watching.cancel()
            await asyncio.wait([self._watching])
        if self._client:
            await self._client.close()
        self._dask_log.setLevel(self._log_level)

    def _end(self, error: VoirdireError) -> VoirdireError:
        self._failure = self._failure or error
        for address in list(self._workers):
            self._drop(address)
        self.changed.set()
        return self._failure

    async def _unless_lost(self, worker: Worker, job: Awaitable[Any]) -> Any:
        try:
            async with asyncio.timeout(None) as handle:
                worker.jobs.add(handle)
                try:
                    return await job
                finally:
                    worker.jobs.discard(handle)
        except Exception:  # Dask's alone, since the actor returns its errors
            worker.doubted = True
            raise self._failure or WorkerLost from None

    def _result(self, worker: Worker, pickled: bytes) -> Any:
        if isinstance(result := pickle.loads(pickled), VoirdireError):
            raise self.fail(type(result)(f"The Dask worker at {worker.address} failed. {result}"))
        return result

    async def _watch(self) -> None:
        try:
            await self._connect()
            await self._look()
            if not self._workers:
                log.warning(f"The Dask scheduler at {self._address} has no workers yet. Waiting for one.")
            while not self._failure:
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
                await self._look()
        except VoirdireError as error:
            self.fail(error)
        except Exception:
            self.fail(
                VoirdireError(f"The Dask scheduler at {self._address} was lost. Start it anew. {RUN_AGAIN}")
            )

    async def _connect(self) -> None:
        self._dask_log.setLevel(logging.CRITICAL)  # it answers the loss of its scheduler with tracebacks
        self._client = Client(
            self._address,
            security=self._security,
            asynchronous=True,
            set_as_default=False,
            timeout=_CONNECT_SECONDS,
            connection_limit=_CONNECTIONS,
        )
        try:
            await self._client
        except OSError:
            cure = "check the certificates" if self._address.startswith("tls:") else "take out `runner`"
            raise VoirdireError(
                f"No Dask scheduler answers at {self._address}. Start it, or {cure}."
            ) from None
        await _require_same_code(
            f"The Dask scheduler at {self._address}", self._client.run_on_scheduler(code_digest)
        )

    async def _look(self) -> None:
        """Brings the workers up to date with the scheduler's list."""
        if self._client.status != "running":
            raise ConnectionResetError
        listed = (await self._client.scheduler.identity(n_workers=-1))["workers"]
        for address in self._workers.keys() - listed.keys():
            self._drop(address)
            log.warning(f"The Dask worker at {address} is gone. Other workers take over its jobs.")
        for address, facts in listed.items():
            if address not in self._workers:
                self._require_inside(address)
                has_gpu = facts["resources"].get(GPU, 0) >= 1
                self.has_gpus |= has_gpu
                worker = self._workers[address] = Worker(address, facts["nthreads"], has_gpu)
                worker.admission = asyncio.create_task(self._admit(worker))
            self._workers[address].doubted = False
        self.changed.set()

    def _require_inside(self, address: str) -> None:
        host = urlsplit(address).hostname or ""
        if self._allowed_hosts is not None and not is_inside(host, self._allowed_hosts):
            raise InputError(
                f"local_only is set, but the Dask worker at {address} has neither a loopback nor a "
                "private address, nor one in allow_hosts. Nothing was sent to it."
            )

    async def _admit(self, worker: Worker) -> None:
        """Checks the worker's code, and starts its actor."""
        only, who = [worker.address], f"The Dask worker at {worker.address}"

        async def its_code() -> Any:
            return (await self._client.run(code_digest, workers=only))[worker.address]

        try:
            await _require_same_code(who, its_code())
            actor = self._client.submit(WorkerActor, self._setups, actor=True, workers=only)
            if error := await actor.exception():
                raise error
        except (OSError, CancelledError):  # the next look finds it gone, or tries again
            self._workers.pop(worker.address, None)
        except VoirdireError as error:
            self.fail(error)
        except Exception as error:
            self.fail(VoirdireError(f"{who} could not be set up ({error!r}). {_SAME_CODE}"))
        else:
            worker.actor = actor
            self.changed.set()

    def _drop(self, address: str) -> None:
        worker = self._workers.pop(address)
        if worker.admission:
            worker.admission.cancel()
        for handle in worker.jobs:
            handle.reschedule(0)


async def _require_same_code(who: str, its_digest: Awaitable[str]) -> None:
    try:
        same = await its_digest == code_digest()
    except (ImportError, AttributeError):
        same = False
    if not same:
        raise VoirdireError(f"{who} lacks voirdire, or runs another version. {_SAME_CODE}")


def _security(address: str) -> Security:
    """The certificates that Dask's own configuration names."""
    security = Security()
    if not address.startswith("tls:"):
        if security.require_encryption:
            raise InputError("Dask's configuration requires encryption, so `runner` needs a tls:// address.")
        return security
    try:
        context = security.get_connection_args("client")["ssl_context"]
    except OSError as error:
        raise InputError(f"The certificates in Dask's configuration cannot be read ({error}).") from None
    if not context:
        raise InputError(
            "A tls:// scheduler needs certificates. In Dask's configuration, set ca-file, client.cert and "
            "client.key under distributed.comm.tls."
        )
    return security
