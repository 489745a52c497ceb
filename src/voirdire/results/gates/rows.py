"""A row of the table `gates`, with its message."""

from voirdire.row import Row
from voirdire.samples.sample import UNNAMED


def gate_row(
    name: str, bound: float | None, subject: str, value: float | None, passed: bool, found: str
) -> Row:
    row = {"gate": name, "subject": subject, "value": value, "bound": bound, "passed": passed}
    return row | {
        "message": f"{name} is {bound}, and {'the model' if subject == UNNAMED else subject} {found}."
    }


def figure(value: float, bound: float | None, sign: str = "") -> str:
    """With as many digits as it takes to tell it from the bound."""
    gap = abs(abs(value) - abs(bound or 0))
    return f"{value:{sign}.{next((n for n in range(3, 12) if gap >= 10**-n), 3)}f}"


def floor(name: str, bound: float | None, subject: str, seen: float | None, worst: float | None) -> Row:
    if worst is None:
        return gate_row(name, bound, subject, None, False, "cannot be measured")
    found = f"has {figure(worst, bound)}"
    if seen is None or abs(seen - worst) > 1e-9:
        found += " once all that is missing, unrated or undecided counts against it"
    return gate_row(name, bound, subject, worst, bound is not None and worst >= bound - 1e-12, found)


def with_doubt(row: Row, doubts: list[str]) -> Row:
    """A gate that passed says what speaks against its figure."""
    if not (row["passed"] and doubts):
        return row
    return row | {"message": " ".join([row["message"], *doubts]), "doubt": " ".join(doubts)}
