"""A row of the table `conclusions`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from voirdire.row import Row

FOUND, TRUST, NEXT = "found", "trust", "next"
SEVERITIES = SERIOUS, WARNING, NOTE = "serious", "warning", "note"
MOST_OF_A_KIND = 3


@dataclass(frozen=True)
class Conclusion:
    section: str
    severity: str
    kind: str
    text: str
    fails_run: bool = False
    """It makes the run end as a shortfall."""
    advice: str = ""
    """What to do about it, which gets a row of its own."""

    def row(self) -> Row:
        return {name: value for name, value in asdict(self).items() if name != "advice"}


def folded(alike: Sequence[Conclusion], table: str) -> Sequence[Conclusion]:
    """A few of one kind, and the number of the others, so that no kind crowds out the rest."""
    if len(alike) <= MOST_OF_A_KIND + 1:
        return alike
    more = f"{len(alike) - MOST_OF_A_KIND:,} more of this kind are in the table `{table}`."
    return [*alike[:MOST_OF_A_KIND], replace(alike[MOST_OF_A_KIND], text=more)]
