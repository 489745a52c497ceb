"""Pausing a judge that fails on sample after sample, and giving up on it."""

import math
from dataclasses import dataclass

from voirdire.calls.replies import Trouble

_FEW, _SAMPLES_TO_PAUSE = 2, 8
_UNUSABLE_TO_PAUSE, _MOST_TOLERANCE = 40, 16
_FIRST_GAP, _LONGEST_GAP = 0.25, 3.0
_THROTTLED_PATIENCE = 1.4
"""Times the usual, to outlast a quota that is renewed each minute."""


@dataclass
class Breaker:
    patience: float = 45.0
    """Seconds without a good reply after which a paused judge is given up."""
    startup_wait: float = 0.0

    def __post_init__(self) -> None:
        self._last_good = -math.inf
        self._tolerance = 1
        """Doubles after each pause that the first probes end, since that was a false alarm."""
        self.waking = self.startup_wait > 0
        """True until the first reply of a server that scales from zero."""
        self._forget()

    def _forget(self) -> None:
        self._failing: dict[str, float] = {}
        self._failures = 0
        self._since: float | None = None
        self._gap = _FIRST_GAP
        self.paused = False
        self.next_probe = 0.0

    def succeeded(self, now: float) -> None:
        if self.paused and self._gap < _LONGEST_GAP:
            self._tolerance = min(_MOST_TOLERANCE, 2 * self._tolerance)
        self._last_good, self.waking = now, False
        if self._since is not None:
            self._forget()

    def failed(self, sample: str, trouble: Trouble, started: float, now: float) -> None:
        if started < self._last_good:  # the judge has answered a later call
            return
        weight = 1 / (_UNUSABLE_TO_PAUSE if trouble is Trouble.UNUSABLE else _SAMPLES_TO_PAUSE)
        self._failing[sample] = weight
        self._failures += 1
        self._since = started if self._since is None else self._since
        if not self.paused:
            many = sum(self._failing.values()) > 0.999 * self._tolerance
            for_long = (
                trouble is not Trouble.UNUSABLE and self._failures > _FEW and self._overdue(trouble, now)
            )
            self.paused = many or for_long or self.waking
            self.next_probe = now + self._gap

    def probing(self, now: float) -> None:
        self._gap = min(_LONGEST_GAP, self._gap * 1.5)
        self.next_probe = now + self._gap

    def hopeless(self, trouble: Trouble, now: float) -> bool:
        """To be asked when a probe has failed."""
        return self.paused and self._overdue(trouble, now)

    def _overdue(self, trouble: Trouble, now: float) -> bool:
        wait = self.patience * (_THROTTLED_PATIENCE if trouble is Trouble.THROTTLED else 1)
        wait = max(wait, self.startup_wait if self.waking else 0)
        return self._since is not None and now - self._since > wait
