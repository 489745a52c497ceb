"""Keeping Python's cycle collector out of a run's way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_THRESHOLDS = 50_000, 20, 100


@contextmanager
def rare_collections() -> Iterator[None]:
    """A run makes millions of small objects, and hardly a cycle. The default thresholds double its time.

    The process may be the user's, so the thresholds are put back, and higher ones (or none) stay.
    """
    before = gc.get_threshold()
    if not 0 < before[0] < _THRESHOLDS[0]:
        yield
        return
    gc.set_threshold(*_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*before)
