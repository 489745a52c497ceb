"""A row of the table `alerts`."""

from dataclasses import dataclass

SURE = 3.5
"""Standard errors. A run makes dozens of these tests, and sound judges should pass them all."""
LEAST_ITEMS = 30


@dataclass(frozen=True)
class Alert:
    kind: str
    message: str
    judge: str | None = None
    criterion: str | None = None
    model: str | None = None
