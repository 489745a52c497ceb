"""A real Dask scheduler and real worker processes, all on loopback and over TLS."""

import os
import signal
import sys
from contextlib import ExitStack, contextmanager

import dask
from distributed import Client, Security

from tests.serving import running
from tests.support import wait_until
from voirdire.guard import free_port

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = [
    "--host",
    "127.0.0.1",
    "--protocol",
    "tls",
    "--no-dashboard",
    "--dashboard-address",
    "127.0.0.1:0",
]


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self._stack, self._started = folder, stack, 0
        made, cert, key = Security.temporary(), folder / "cert.pem", folder / "key.pem"
        cert.write_text(made.tls_client_cert)
        key.write_text(made.tls_client_key)
        tls = {"distributed.comm.tls.ca_file": str(cert)}
        for role in ("scheduler", "worker", "client"):
            tls |= {
                f"distributed.comm.tls.{role}.cert": str(cert),
                f"distributed.comm.tls.{role}.key": str(key),
            }
        self.env = {f"DASK_{name.upper().replace('.', '__')}": path for name, path in tls.items()}
        self.address = f"tls://127.0.0.1:{(port := free_port())}"
        self.runner = {"dask": self.address}
        self._start("scheduler", "--port", port)
        stack.enter_context(dask.config.set(tls))
        self.client = stack.enter_context(Client(self.address, timeout=120, set_as_default=False))

    def _start(self, *command, **env):
        self._started += 1
        log = self.folder / f"{command[0]}-{self._started}.log"
        self._stack.enter_context(running([*DASK, *command, *LOOPBACK], log, **self.env, **env))

    def add_workers(self, *options, **env):
        """One for each list of options. Gives the addresses of the new ones."""
        before = set(self.client.nthreads())
        for own in options:
            usual = ["--no-nanny", "--nthreads", 2, "--memory-limit", 0, "--local-directory", self.folder]
            self._start("worker", self.address, *usual, *own, WORKER_KEY="only-on-workers", **env)
        wait_until(lambda: len(set(self.client.nthreads()) - before) == len(options))
        self.pids = self.client.run(os.getpid)
        return sorted(set(self.pids) - before)

    def kill(self, worker):
        os.kill(self.pids[worker], signal.SIGKILL)

    def logs(self):
        return "".join(log.read_text() for log in self.folder.glob("*.log"))


@contextmanager
def started(folder):
    with ExitStack() as stack:
        yield Cluster(folder, stack)
