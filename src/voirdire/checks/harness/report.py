"""What the tests' process tells the host, on a descriptor that the answer's process does not have."""

import os
from typing import NoReturn

SECONDS_A_DOT = 0.01
"""The report starts with a dot, and gets one more for each such time spent on carrying values across."""


class Report:
    def __init__(self, descriptor: int, token: str) -> None:
        self._descriptor, self._token = descriptor, token
        self._owed = 0.0
        os.write(descriptor, b".")

    def crossed(self, seconds: float) -> None:
        dots, self._owed = divmod(self._owed + seconds, SECONDS_A_DOT)
        if dots:
            os.write(self._descriptor, b"." * int(dots))

    def end(self, verdict: str, seen: str) -> NoReturn:
        """The verdict is true, false or unrated."""
        os.write(self._descriptor, f"{self._token}{verdict} {seen[:400]}".encode(errors="replace"))
        os._exit(0)
