"""What the panel made of one answer. Where it could not decide, asking for the verdict raises."""

from dataclasses import dataclass, field
from typing import Literal, TypeVar

from voirdire.errors import InputError, UnratedError, nearest
from voirdire.row import Row

T = TypeVar("T")


def _known(value: T | None, why: str) -> T:
    if value is None:
        raise UnratedError(why)
    return value


@dataclass(frozen=True, repr=False)
class CriterionVerdict:
    """The panel's verdict on one criterion."""

    criterion: str
    judgments: list[Row]
    """What each judge said, with the columns of the table `judgments`."""
    _row: Row = field(default_factory=dict)
    """Of the table `verdicts`. Empty where every judge skipped the criterion."""

    @property
    def status(self) -> Literal["passed", "failed", "unrated", "skipped"]:
        if not self._row:
            return "skipped"
        return "unrated" if self._row["passed"] is None else "passed" if self._row["passed"] else "failed"

    @property
    def passed(self) -> bool:
        return bool(_known(self._row.get("passed"), self.explanation))

    @property
    def value(self) -> str:
        """`true`, `false` or a level."""
        return str(_known(self._row.get("value"), self.explanation))

    @property
    def score(self) -> float:
        return float(_known(self._row.get("score"), self.explanation))

    @property
    def reasons(self) -> dict[str, str]:
        """By judge: its reasoning, or why it gave no verdict."""
        return {j["judge"]: text for j in self.judgments if (text := j["reasoning"] or j["reason"])}

    @property
    def quotes(self) -> dict[str, str]:
        """By judge."""
        return {j["judge"]: j["quote"] for j in self.judgments if j["quote"]}

    @property
    def explanation(self) -> str:
        why = f" ({self._row['reason']})" if self._row.get("reason") else ""
        lines = [f"{self.criterion}: {self.status}{why}"]
        for said in self.judgments:
            parts = said["value"], said["reasoning"] or said["reason"], said["quote"] and f'"{said["quote"]}"'
            lines.append(f"  {said['judge']}: {' - '.join(filter(None, parts))}")
        return "\n".join(lines)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.explanation


@dataclass(frozen=True, repr=False)
class Verdict:
    """The panel's verdict on one answer. It is true if the answer passed."""

    status: Literal["passed", "failed", "unrated"]
    """It passed if it passed every criterion that counts, and failed if it failed one."""
    criteria: dict[str, CriterionVerdict]
    worst_case: float
    best_case: float
    """The score, had all that is unrated failed, or passed."""
    _score: float | None

    @property
    def passed(self) -> bool:
        return _known(None if self.status == "unrated" else self.status == "passed", self.explanation)

    @property
    def score(self) -> float:
        """It takes a score on every criterion that counts."""
        return _known(self._score, self.explanation)

    @property
    def reasons(self) -> list[str]:
        """Those of all judges on all criteria."""
        return [text for one in self.criteria.values() for text in one.reasons.values()]

    @property
    def quotes(self) -> list[str]:
        return list(dict.fromkeys(text for one in self.criteria.values() for text in one.quotes.values()))

    @property
    def explanation(self) -> str:
        """All of it in words, as for the message of an assertion."""
        score = "" if self._score is None else f", with a score of {self._score:.2f}"
        head = "The answer is unrated" if self.status == "unrated" else f"The answer {self.status}{score}"
        return "\n".join([f"{head}.", *(one.explanation for one in self.criteria.values())])

    def __getitem__(self, criterion: str) -> CriterionVerdict:
        if criterion not in self.criteria:
            raise InputError(f"There is no criterion {criterion!r}. {nearest(criterion, self.criteria)}")
        return self.criteria[criterion]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.explanation
