"""The start: it sets the limits, and parts into two processes before it has read the tests."""

import json
import os
import resource
import socket
import sys
from contextlib import suppress

from .answer import serve
from .report import Report
from .runner import TestRun

_PR_SET_DUMPABLE = 4


def _confine(user: int | None, limits: dict[str, int]) -> None:
    if user:  # the kernel puts no limit on root's processes
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    else:  # a change of user does this too: no other process may look into this one
        with suppress(ImportError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    for name, most in limits.items():
        resource.setrlimit(getattr(resource, name), (most, most))


def main() -> None:
    _confine(**json.loads(sys.argv.pop()))
    given, report = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    ours, theirs = socket.socketpair()
    if not (child := os.fork()):
        for descriptor in (given, report, ours.detach()):
            os.close(descriptor)
        try:
            serve(theirs)
        finally:
            os._exit(1)
    theirs.close()
    with os.fdopen(given, "rb") as file:
        job = json.load(file)
    TestRun(ours, child, Report(report, job["token"]), job["tests"]).judge(job["answer"])
