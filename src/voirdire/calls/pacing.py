"""How many calls a judge gets at once."""

import math

_FIRST, _FEWEST_UNDER_A_QUOTA, _MOST = 4, 12, 1024
_SLOWDOWN, _SLACK_SECONDS, _AMPLE_ROOM = 3.0, 0.025, 1.8
_OPENING, _BOLD, _WARY = 15.0, 3.0, 0.02
_RARE_429, _TOLERATED_429, _FLOOD_OF_429, _CALLS_REMEMBERED = 0.05, 0.12, 0.3, 40
_FIRST_LULL, _LONGEST_LULL = 4.0, 60.0


class Pace:
    """Finds the concurrency that keeps a server busy, in rounds of about one call for each slot.

    A server that queues shows it by latency: the limit settles where a call takes three times as
    long as at best, and never more than a quarter of its deadline. A server that answers 429 shows
    it by their share: a refused slot waits out its Retry-After, and if refusals are common it is
    then taken away. The slots that the server accepted are never touched, so it stays busy. More
    are offered after a lull, which doubles each time that they are refused.
    """

    def __init__(self, cap: int | None, timeout: float) -> None:
        self.cap, self.timeout = cap, timeout
        self._limit = float(cap or _FIRST)
        self.limit = int(self._limit)
        self.held = 0
        """Slots in use, including those that wait out a Retry-After."""
        self.round = 0
        self._best = self._latest = math.inf
        self._gain = _OPENING
        self._refused = 0.0
        """The share of 429s among recent calls."""
        self._surplus = 0
        self._floor = 1
        self._lull, self._lull_left = _FIRST_LULL, 0.0
        self._offered = 0
        """The round that offered more slots to a server which had been refusing none."""
        self._begin_round()

    @classmethod
    def fixed(cls, limit: int) -> "Pace":
        return cls(limit, math.inf)

    def fit(self, slots: int) -> None:
        """A server that names its slots needs no search for them."""
        if not self.cap:
            self.cap = slots
            self._set(slots)

    def _begin_round(self) -> None:
        self.round += 1
        self._calls = self._answered = 0
        self._seconds = 0.0
        self._filled = False

    def take(self) -> int:
        self.held += 1
        self._filled = self._filled or self.held >= self.limit
        return self.round

    @property
    def patience(self) -> float:
        """How long it is worth waiting for one call."""
        return 5.0 if self._best == math.inf else max(1.0, 4 * self._best)

    def answered(self, round_: int, seconds: float) -> None:
        self._latest = seconds
        self._lull_left -= seconds / self.limit
        self._refused -= self._refused / _CALLS_REMEMBERED
        if round_ == self.round:
            self._calls += 1
            self._answered += 1
            self._seconds += seconds
            if self._calls >= self.limit and self.timeout != math.inf:
                self._review(self._seconds / self._answered)

    def throttled(self, round_: int, being_served: int) -> None:
        if not being_served and self._latest < math.inf:  # so it is not the calls at once that it limits
            self._floor = _FEWEST_UNDER_A_QUOTA
        self._refused += (1 - self._refused) / _CALLS_REMEMBERED
        self._calls += round_ == self.round
        self._gain = min(self._gain, _BOLD)
        offered = round_ == self._offered
        if (offered or self._refused > _TOLERATED_429) and self.timeout != math.inf:
            self._gain = _WARY
            self._surplus += 1
            if (offered or self._refused > _FLOOD_OF_429) and self._lull_left <= 0:
                self._lull_left, self._lull = self._lull, min(_LONGEST_LULL, 2 * self._lull)

    def rested(self) -> None:
        """A slot has waited out its Retry-After."""
        self.held -= 1
        if self._surplus:
            self._surplus -= 1
            self._set(max(self._floor, self.limit - 1))

    def timed_out(self, round_: int) -> None:
        """Where other calls are quick, the load is not the cause."""
        if round_ == self.round and self._latest > self.timeout / 4:
            self._gain = min(self._gain, 1.0)
            self._set(self._limit / 2)

    def _review(self, latency: float) -> None:
        latency = max(latency, 1e-6)
        self._best = latency if self.limit < _FIRST else min(self._best, latency)
        target = self.timeout / 4
        if not self.cap:
            target = min(target, _SLOWDOWN * self._best + _SLACK_SECONDS)
        room, growth = target / latency, 1.0
        if room < 1:
            growth, self._gain = max(room, 0.25), min(self._gain, 1.0)
        elif self._filled and not self._surplus and self._lull_left <= 0:
            if self._gain >= _BOLD:
                self._lull = _FIRST_LULL
            elif self._lull > _FIRST_LULL and self._refused < _RARE_429:
                self._offered = self.round + 1
            # Even if the server can take no more, the calls then meet half their deadline.
            safe = self.timeout / 2 / latency
            growth = min(1 + self._gain, safe if room > _AMPLE_ROOM else room)
            self._gain = max(_BOLD, self._gain / 2) if self._gain > _BOLD else min(_BOLD, self._gain * 3)
        self._set(self._limit * growth)

    def _set(self, limit: float) -> None:
        self._limit = max(1, min(self.cap or _MOST, limit))
        self.limit = round(self._limit)
        self._begin_round()
