"""Timing the sandbox, so that only the code's own time counts against it and a stall of the host does not."""

import subprocess
from collections.abc import Callable
from contextlib import suppress

import psutil

from voirdire.checks.base import Undecidable

_TICK = 0.2
_MOST_FOR_CROSSING = 10
"""As a multiple of the time limit. Code that yields without end spends all its time on crossing."""
_AT_REST = (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE)


def hard_limit(seconds: float) -> float:
    """The processor time that no process reaches while it is watched."""
    return (_MOST_FOR_CROSSING + 2) * seconds + 5


def ends_in_time(sandbox: "subprocess.Popen[bytes]", seconds: float, crossing: Callable[[], float]) -> bool:
    """`crossing` gives the time spent on carrying values between the processes, and 0 before they start."""
    before: dict[int, float] = {}
    worked: dict[int, float] = {}
    slept = stalled = 0.0
    # Time is counted in ticks, since the clock runs on while the host stands still.
    for _ in range(int(10 * hard_limit(seconds) / _TICK)):
        with suppress(subprocess.TimeoutExpired):
            sandbox.wait(_TICK)
            return True
        now, at_rest = _look(sandbox.pid)
        steps = {pid: min(time - before.get(pid, 0), 4 * _TICK) for pid, time in now.items()}
        before, allowance = now, crossing()
        if allowance:
            worked = {pid: worked.get(pid, 0) + step for pid, step in steps.items()}
        if allowance and at_rest:
            slept += max(0, _TICK - sum(steps.values()))
        elif not any(steps.values()):
            stalled += _TICK
        allowance = min(2 * allowance, _MOST_FOR_CROSSING * seconds)
        if max(worked.values(), default=0) > seconds + allowance or slept > 2 * seconds + 2:
            return False
        if stalled > 2 * seconds + 2:
            break
    raise Undecidable("the host stalled while the code ran. The next run tries again")


def _look(sandbox: int) -> tuple[dict[int, float], bool]:
    """Each process's processor time, with that of its finished children, and whether all choose to wait."""
    times, at_rest = {}, True
    for process in psutil.Process(sandbox).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            times[process.pid] = sum(process.cpu_times()[:4])
            threads = [psutil.Process(thread.id) for thread in process.threads()]
            at_rest = at_rest and all(thread.status() in _AT_REST for thread in threads)
    return times, at_rest and bool(times)
