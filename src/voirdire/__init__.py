"""Scores model answers with a panel of LLM judges, and tells you how far to trust the judges."""

from typing import TYPE_CHECKING, Any

from voirdire import telemetry
from voirdire.errors import InputError, UnratedError, VoirdireError

telemetry.turn_off()

if TYPE_CHECKING:
    from voirdire.api import Results, Verdict, agreement, judge, judge_async, load, run, try_samples, tune

__all__ = [
    "InputError",
    "Results",
    "UnratedError",
    "Verdict",
    "VoirdireError",
    "agreement",
    "judge",
    "judge_async",
    "load",
    "run",
    "try_samples",
    "tune",
]


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that `voirdire --help` need not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module 'voirdire' has no attribute {name!r}")
    from voirdire import api

    return getattr(api, name)
