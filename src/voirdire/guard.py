"""Child processes that cannot outlive us, even if we are killed.

Run as a script, this file is the go-between: it starts the command, and stops it when its own
standard input closes, which the system does for a dead parent too.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_GRACE_SECONDS = 20


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Guarded:
    def __init__(
        self,
        command: Sequence[str],
        log: Path,
        env: Mapping[str, str] | None = None,
        append: bool = False,
        listener: socket.socket | None = None,
    ) -> None:
        """The command inherits the `listener`, under the same file number."""
        handed = [listener.fileno()] if listener else []
        self.log = log
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab" if append else "wb") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", __file__, " ".join(map(str, handed)), *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=env,
                start_new_session=True,
                pass_fds=handed,
            )

    def running(self) -> bool:
        return self._process.poll() is None

    def stop(self, wait: float | None = None) -> None:
        """If `wait` seconds pass first, it still stops, but later."""
        if self._process.stdin:
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(wait)


def _watch(handed: list[int], command: list[str]) -> int:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0, pass_fds=handed)
    for number in handed:
        os.close(number)

    def end(how: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, how)

    def stop_when_orphaned() -> None:
        os.read(0, 1)
        end(signal.SIGTERM)
        threading.Event().wait(_GRACE_SECONDS)
        end(signal.SIGKILL)

    signal.signal(signal.SIGTERM, lambda *_: end(signal.SIGTERM))
    threading.Thread(target=stop_when_orphaned, daemon=True).start()
    code = child.wait()
    end(signal.SIGKILL)
    return code


if __name__ == "__main__":
    sys.exit(_watch(list(map(int, sys.argv[1].split())), sys.argv[2:]))
