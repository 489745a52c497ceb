"""One judge under a variant, beside the current one, on one part of the labels."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from voirdire.diagnostics.tuning.labelled import Labelled
from voirdire.digest import digest
from voirdire.files.rows import cell_text
from voirdire.judging.shown import shown_columns
from voirdire.ratings.grid import OPEN, Grid, pooled_codes
from voirdire.results.conclusions.tuning import BETTER, MIXED, SAME, TOO_FEW, UNCLEAR, WORSE
from voirdire.row import Row
from voirdire.stats.coefficients import kappa
from voirdire.stats.gain import least_tasks, paired_gain, share_out
from voirdire.stats.intervals import TAIL, UNDEFINED, Floats, Ints, named
from voirdire.store.tuning import CURRENT, TEST

_LONGEST_TEXT = 2000
Verdict = str | tuple[str, ...] | None
"""A level, or the votes of a panel that is tied, or None if it is unrated."""


def _votes(verdict: Verdict) -> tuple[str | None, ...]:
    return verdict if isinstance(verdict, tuple) else (verdict,)


def _written(verdict: Verdict) -> str | None:
    return " / ".join(verdict) if isinstance(verdict, tuple) else verdict


class Case(NamedTuple):
    """A label, with the verdicts under the current rule and under the variant."""

    label: Labelled
    before: Verdict
    after: Verdict
    reasoning: str | None

    def credit(self, verdict: Verdict) -> float:
        """1 if it is right. A tie counts as if a lot decided it, so that merely deciding is no gain."""
        votes = _votes(verdict)
        return votes.count(self.label.value) / len(votes)

    @property
    def change(self) -> float:
        """Above 0 if fixed. Unrated is wrong, but the current judge's failures are no gain."""
        return 0 if self.before is None else self.credit(self.after) - self.credit(self.before)


@dataclass(frozen=True)
class Comparison:
    """What a row of the table `tuning` is computed from."""

    variant: str
    judge: str
    against: str
    part: str
    cases: list[Case]
    differs: bool = True
    """False if the variant asks just what the current judge was asked."""

    @cached_property
    def key(self) -> str | None:
        """Names a try of the test labels. It is none if no verdict is new, and the same try counts once."""
        if self.part != TEST or all(case.after in (None, case.before) for case in self.cases):
            return None
        said = sorted(
            (x.sample.sample_id, x.rule.id, x.value, _written(before) or "", _written(after) or "")
            for x, before, after, _ in self.cases
        )
        return digest(self.variant, self.judge, said)

    @cached_property
    def _weights(self) -> Floats:
        return np.array([case.label.weight for case in self.cases])

    @cached_property
    def _tasks(self) -> Ints:
        return np.unique([case.label.sample.task for case in self.cases], return_inverse=True)[1]

    def row(self, tail: float) -> Row:
        """`tail` is the chance that the true gain lies below the interval."""
        cases, changes = self.cases, np.array([case.change for case in self.cases])
        right = [case.credit(case.after) for case in cases]
        gain = paired_gain(changes, self._weights, self._tasks, tail) if cases else UNDEFINED
        row = {
            "variant": self.variant,
            "judge": self.judge,
            "part": self.part,
            "against": self.against,
            "n": len(cases),
            "tasks": len(set(self._tasks)),
            "unrated": sum(case.after is None for case in cases),
            "ties": sum(isinstance(case.after, tuple) for case in cases),
            "weighted": bool(cases) and not np.allclose(self._weights, self._weights[0]),
            "accuracy": float(np.average(right, weights=self._weights)) if cases else None,
            "kappa": _kappa([(case.label, case.after) for case in cases]),
            **named("gain", (0.0, 0.0, 0.0) if self.variant == CURRENT and cases else gain),
            "fixed": int((changes > 0).sum()),
            "broken": int((changes < 0).sum()),
        }
        claims = self.part == TEST and self.variant != CURRENT
        return row | {"finding": self._finding(row, tail) if claims else None}

    def _finding(self, row: Row, tail: float) -> str:
        """On lopsided labels, always giving the commonest verdict can be a gain. Kappa sees that."""
        if not self.differs:
            return SAME
        if row["tasks"] < least_tasks(tail):
            return TOO_FEW
        if row["gain_low"] <= 0 <= row["gain_high"]:
            return UNCLEAR
        rated = [case for case in self.cases if case.before is not None]
        if len({case.label.value for case in rated}) > 1:
            before = _kappa([(case.label, case.before) for case in rated]) or 0
            after = _kappa([(case.label, case.after) for case in rated]) or 0
            if (after - before) * row["gain"] <= 0:
                return MIXED
        return BETTER if row["gain"] > 0 else WORSE

    def shown(self) -> Iterator[Row]:
        """The rows of the table `cases`. Only the dev part has any."""
        for case in self.cases if self.part != TEST else ():
            label, before, after, reasoning = case
            wrong = self.variant == CURRENT and after not in (None, label.value)
            if wrong or case.change:
                yield {
                    "variant": self.variant,
                    "judge": self.judge,
                    "change": "wrong" if wrong else "fixed" if case.change > 0 else "broken",
                    "sample_id": label.sample.sample_id,
                    "criterion": label.rule.criterion,
                    "shown": _texts(shown_columns(label.sample, label.rule)),
                    "answer": _texts({name: label.sample[name] for name in label.rule.answers}),
                    "label": label.value,
                    "note": label.note,
                    "before": _written(before),
                    "after": _written(after),
                    "reasoning": reasoning,
                }


def tuning_rows(
    compared: Sequence[Comparison], earlier: Mapping[str, float]
) -> tuple[list[Row], dict[str, float]]:
    """A row for each. And for all tries so far, the chance of a false "better" that each may take."""
    tails = share_out([each.key for each in compared if each.key], earlier)
    return [each.row(tails.get(each.key or "", TAIL)) | {"tried": len(tails)} for each in compared], tails


def _texts(columns: Row) -> str:
    """The start of each, under its name if there are several."""
    texts = {name: text[:_LONGEST_TEXT] for name, value in columns.items() if (text := cell_text(value))}
    return "\n\n".join(f"{name}: {text}" if len(texts) > 1 else text for name, text in texts.items())


def _kappa(verdicts: list[tuple[Labelled, Verdict]]) -> float | None:
    """Rules with different levels are pooled as passes and failures. Unrated is as wrong as can be."""
    if not verdicts:
        return None
    said = [(label, vote) for label, verdict in verdicts for vote in _votes(verdict)]
    weights = np.array([x.weight / len(_votes(verdict)) for x, verdict in verdicts for _ in _votes(verdict)])
    levels, codes = pooled_codes(list(dict.fromkeys(label.rule for label, _ in said)))
    both = [(codes[x.rule][x.value], codes[x.rule][value] if value else OPEN) for x, value in said]
    rows = np.arange(len(said))
    grid = Grid("", "", levels, False, ["label", "judge"], np.array(both), rows, rows, weights, str)
    found = float(kappa(grid.at_worst("judge", "label").pair("label", "judge", weighted=True).matrix()))
    return None if math.isnan(found) else found
