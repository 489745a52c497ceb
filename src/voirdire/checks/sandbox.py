"""Running untrusted Python under bubblewrap. There is no other way to run it."""

import json
import math
import os
import secrets
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from voirdire.checks.base import CheckResult, Undecidable
from voirdire.checks.harness.report import SECONDS_A_DOT
from voirdire.limits import MB

_PROCESSES, _OPEN_FILES, _OUTPUT_BYTES, _SCRATCH_BYTES = 36, 128, MB, 16 * MB
_CURE = (
    "Install bubblewrap (apt install bubblewrap) on Linux, and allow user namespaces. "
    "Code is never run without it"
)
_KILLED = (137, 143)
_SYSTEM = ("/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache")


def _command(bwrap: str, as_root: bool) -> list[str]:
    python = Path(sys.executable).resolve()
    command = [bwrap, "--die-with-parent", "--new-session", "--clearenv", "--cap-drop", "ALL"]
    command += [f"--unshare-{kind}" for kind in ("net", "pid", "ipc", "uts", "cgroup-try")]
    to_step_down = ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    command += to_step_down if as_root else ["--unshare-user"]
    for path in (*map(Path, _SYSTEM), Path(sys.base_prefix, "lib").resolve(), python):
        for parent in reversed(path.parents[:-1]):
            command += ["--dir", str(parent)]
        command += ["--ro-bind-try", str(path), str(path)]
    # The locks of multiprocessing are files in /dev/shm. This one is empty, and the sandbox's own.
    command += ["--dev", "/dev", "--perms", "1777", "--size", str(MB), "--tmpfs", "/dev/shm"]
    command += ["--remount-ro", "/dev", "--perms", "1777"]
    command += ["--size", str(_SCRATCH_BYTES), "--tmpfs", "/scratch", "--chdir", "/scratch"]
    harness = Path(__file__).resolve().with_name("harness")
    command += ["--dir", "/opt", "--ro-bind", str(harness), "/opt/harness", "--remount-ro", "/"]
    # Each of malloc's arenas would take 64 MB of the address space.
    command += ["--setenv", "TMPDIR", "/scratch", "--setenv", "MALLOC_ARENA_MAX", "1"]
    start = "import sys; sys.path.append('/opt'); from harness.main import main; main()"
    return [*command, str(python), "-I", "-S", "-u", "-X", "utf8", "-c", start]


def _is_root() -> bool:
    """The root of a rootless container is an ordinary user to the kernel, with no others to become."""
    users = Path("/proc/self/uid_map")
    return os.geteuid() == 0 and (not users.exists() or users.read_text().split()[:2] == ["0", "0"])


def _run(bwrap: str, answer: str, tests: str, seconds: float, memory_mb: int) -> CheckResult:
    from voirdire.checks.watch import ends_in_time, hard_limit

    as_root, token = _is_root(), secrets.token_hex(16)
    confinement = {
        # A user of its own, so that one answer's processes do not count against another's.
        "user": (1 << 30) + secrets.randbelow(1 << 29) if as_root else None,
        "limits": {
            "RLIMIT_AS": memory_mb * MB,
            "RLIMIT_CPU": math.ceil(hard_limit(seconds)),
            "RLIMIT_NPROC": _PROCESSES,
            "RLIMIT_FSIZE": _OUTPUT_BYTES,
            "RLIMIT_NOFILE": _OPEN_FILES,
            "RLIMIT_CORE": 0,
        },
    }
    command = [*_command(bwrap, as_root), json.dumps(confinement)]
    with TemporaryFile() as job, TemporaryFile() as report, TemporaryFile() as output:
        job.write(json.dumps({"answer": answer, "tests": tests, "token": token}).encode())
        job.seek(0)
        with subprocess.Popen(command, stdin=job, stdout=report, stderr=output, env={}) as sandbox:
            try:
                if not ends_in_time(sandbox, seconds, lambda: _size(report) * SECONDS_A_DOT):
                    return False, f"did not end within {seconds:g} s"
            finally:
                sandbox.kill()
        report.seek(0)
        verdict, _, seen = report.read().decode(errors="replace").partition(token)[2].partition(" ")
        if verdict == "true":
            return True, seen
        if _size(output) >= _OUTPUT_BYTES:
            return False, f"wrote more than {_OUTPUT_BYTES // MB} MB"
        if verdict == "unrated":
            raise Undecidable(seen)
        if "ZoneInfoNotFoundError" in seen:
            raise Undecidable("the sandbox has no time zone data")
        output.seek(max(0, _size(output) - 400))
        said = output.read().decode(errors="replace").strip()
        if not verdict and (not _size(report) or sandbox.returncode < 0 or sandbox.returncode in _KILLED):
            raise Undecidable(said or "the sandbox was ended from outside")
        return False, seen or said or "ended before the tests did"


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


@cache
def _try_out(bwrap: str) -> None:
    """A failure is not cached, as it may be a stall."""
    works, said = _run(bwrap, "", "assert True", 10, 512)
    if not works:
        raise Undecidable(said)


def working_bubblewrap() -> str:
    """Its path, once it has been seen to run something. So a broken sandbox fails no answer."""
    if not (bwrap := shutil.which("bwrap")):
        raise Undecidable(f"there is no sandbox. {_CURE}")
    try:
        _try_out(bwrap)
    except Undecidable as fault:
        raise Undecidable(f"the sandbox does not start ({fault}). {_CURE}") from None
    return bwrap


def run_sandboxed(answer: str, tests: str, seconds: float, memory_mb: int) -> CheckResult:
    return _run(working_bubblewrap(), answer, tests, seconds, memory_mb)
