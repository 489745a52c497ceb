"""A cascade: cheap judges first, and only the doubtful judgments on to the next."""

from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from voirdire.digest import stable_random
from voirdire.gold.collect import Gold
from voirdire.gold.labels import Label
from voirdire.judging.judgments import NO_GENERATION
from voirdire.rubric.rubric import Rubric
from voirdire.settings.gates import HUMAN, Cascade
from voirdire.stats import risk
from voirdire.stats.intervals import Flags, Floats

_FOLDS = 5
COLUMNS = ("sample_id", "rule", "value", "probability", "cause")


@dataclass
class Call:
    """A judge is to rate these rows of the first judge's judgments. Some were passed on as hard."""

    judge: str
    wanted: Flags
    escalated: Flags


@dataclass
class Router:
    """It names whom to ask next, and is sent their judgments, in the rows of `first`."""

    settings: Cascade
    first: pl.DataFrame
    rubric: Rubric
    gold: Gold
    seed: int
    why: str = ""
    asked: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        *self.cheap, self.last = self.settings.judges
        self.said = {self.cheap[0]: self.first}
        self.live = (self.first["cause"].fill_null("") != NO_GENERATION).to_numpy()
        self.decider = np.full(self.first.height, self.last, object)
        passing = [
            f"{rule.id}\0{level.value}"
            for rule in self.rubric.rules
            for level in rule.scale.levels
            if level.passes
        ]
        self.passes = (
            (self.first["rule"] + "\0" + self.first["value"]).is_in(passing).fill_null(False).to_numpy()
        )

    def calls(self) -> Generator[list[Call], list[pl.DataFrame], None]:
        by_gold, nothing = self.settings.by_gold, np.zeros(self.first.height, bool)
        sample, truth = self._labelled() if by_gold else (self._drawn(), None)
        helpers = self.cheap[1:] + ([] if by_gold else [self.last])
        self.said |= zip(helpers, (yield [Call(judge, sample, nothing) for judge in helpers]), strict=True)
        policies = self._policies(sample, self.said[self.last]["value"] if truth is None else truth)
        open_ = self.live & (by_gold | ~sample)
        self.asked[self.cheap[0]] = int(self.live.sum())
        for stage, judge in enumerate(self.cheap, 1):
            if stage > 1:
                # Only where agreeing with the others could still settle it.
                best = self._strength(stage - 1)
                best = best + (best > 0) * (len(self.cheap) - stage + 1)
                hard = open_ & ~sample & self._accepted(policies, best)
                (self.said[judge],) = yield [Call(judge, hard | sample, hard)]
                self.asked[judge] = int((hard | sample).sum())
            settled = open_ & self._accepted(policies, self._strength(stage))
            self.decider[settled], open_ = judge, open_ & ~settled
        wanted = open_ if by_gold else open_ | sample
        self.asked[self.last] = int(wanted.sum())
        if self.last != HUMAN:
            yield [Call(self.last, wanted, open_)]

    def _drawn(self) -> Flags:
        """By a standard hash, so that the draw outlives an upgrade, and new samples leave most of it."""
        draws = np.array(
            [stable_random(self.seed, *cell) for cell in self.first.select("sample_id", "rule").iter_rows()]
        )
        rows = np.flatnonzero(self.live)
        sample = np.zeros(self.first.height, bool)
        sample[rows[np.argsort(draws[rows], kind="stable")[: self.settings.sample]]] = True
        return sample

    def _labelled(self) -> tuple[Flags, pl.Series]:
        """The labelled rows, and the labels of an equally weighted sample of independent ones.

        That is one judgment for each answer, kept with a probability that evens out the weights.
        """
        answers: dict[str, dict[str, list[Label]]] = {}
        for label in self.gold.usable:
            answers.setdefault(label.sample_id, {}).setdefault(label.rule, []).append(label)
        cells = self.first.with_row_index().filter(pl.col("sample_id").is_in(list(answers)), self.live)
        sample, picks = np.zeros(self.first.height, bool), []
        for (sample_id,), own in cells.group_by("sample_id"):
            rules = answers[str(sample_id)]
            sample[own.filter(pl.col("rule").is_in(list(rules)))["index"].to_numpy()] = True
            row, rule = own.select("index", "rule").row(
                int(stable_random(self.seed, sample_id, "rule") * own.height)
            )
            if rule in rules and rules[rule][0].weight:
                value, votes = Counter(label.value for label in rules[rule]).most_common(1)[0]
                weight = (rules[rule][0].weight or 0) * own.height
                picks.append(
                    (
                        row,
                        value if 2 * votes > len(rules[rule]) else "",
                        weight,
                        stable_random(self.seed, sample_id),
                    )
                )
        heaviest = max((weight for _, _, weight, _ in picks), default=1)
        truth: list[str | None] = [None] * self.first.height
        for row, value, weight, drawn in (
            picks
            if not self.gold.reach
            or len(self.gold.reach) >= self.first["sample_id"].filter(self.live).n_unique()
            else ()
        ):
            truth[row] = value if drawn < weight / heaviest else None
        return sample, pl.Series(truth, dtype=pl.String)

    def _strength(self, stages: int) -> Floats:
        """Of the first judges' verdicts together, and 0 where they do not all agree."""
        total, agreed = np.zeros(self.first.height), np.ones(self.first.height, bool)
        for judge in self.cheap[:stages]:
            own = self.said[judge]
            lean = np.where(self.passes, 1, -1) * (2 * own["probability"].to_numpy() - 1)
            total += np.where(np.isnan(lean), risk.NO_PROBABILITY, np.maximum(lean, 1e-6))
            agreed &= (own["value"] == self.first["value"]).fill_null(False).to_numpy()
        return total * agreed

    def _policies(self, sample: Flags, truth: pl.Series) -> list[tuple[Flags, risk.Policy | None]]:
        """The policy for each set of rows. A labelled row gets one that was chosen without it."""
        s = self.settings
        strength = np.max([self._strength(n) for n in range(1, len(self.cheap) + 1)], axis=0)
        wrong = (truth != self.first["value"]).fill_null(True).to_numpy()
        known = truth.is_not_null().to_numpy() if s.by_gold else sample

        def fit(rows: Flags) -> risk.Policy | None:
            n = int(rows.sum())
            holds = (
                risk.within_rate(n, s.error, s.confidence)
                if s.by_gold
                else risk.within_population(int(self.live.sum()), n, s.error, s.confidence)
            )
            return risk.most_lenient(strength[rows], self.passes[rows], wrong[rows], len(self.cheap), holds)

        policy = fit(known)
        self._explain(
            policy,
            int(known.sum()),
            known & policy.accepts(strength, self.passes) if policy else known & False,
            wrong,
        )
        if policy and not (known & policy.accepts(strength, self.passes)).any():
            policy = None
        if not s.by_gold or not policy:
            return [(self.live, policy)]
        folds = np.where(known, np.cumsum(known) % _FOLDS, -1)
        return [(~known, policy), *((folds == fold, fit(known & (folds != fold))) for fold in range(_FOLDS))]

    def _accepted(self, policies: list[tuple[Flags, risk.Policy | None]], strength: Floats) -> Flags:
        accepted = np.zeros(len(strength), bool)
        for rows, policy in policies:
            accepted |= rows & policy.accepts(strength, self.passes) if policy else False
        return accepted

    def _explain(self, policy: risk.Policy | None, n: int, accepted: Flags, wrong: Flags) -> None:
        s = self.settings
        whom = "the human labels" if s.by_gold else self.last
        basis = (
            f"{n:,} independent labels of a random draw"
            if s.by_gold
            else f"a random sample of {n:,} judgments"
        )
        bound = f"at most {s.error:.1%} of all judgments"
        if accepted.any():
            self.why = (
                f"With {s.confidence:.0%} confidence, the cheap judges settle {bound} differently from "
                f"{whom}. In {basis}, {int((accepted & wrong).sum())} were."
            )
        else:
            cause = (
                "even their surest verdicts differ too often"
                if policy
                else "that is too few to prove anything"
            )
            self.why = (
                f"Everything is escalated. The bound ({bound} unlike {whom}, with {s.confidence:.0%} "
                f"confidence) cannot be met on {basis}: {cause}."
            )

    def routes(self) -> pl.DataFrame:
        return self.first.select(
            "sample_id", "rule", judge=pl.Series(self.decider.tolist(), dtype=pl.String)
        ).filter(self.live)

    def rows(self, cost_of_one: dict[str, float | None]) -> list[dict[str, Any]]:
        """For the table `cascade`. Savings are against asking each judge everything."""
        total, rows = int(self.live.sum()), []
        for stage, judge in enumerate(self.settings.judges, 1):
            saved, cost = total - self.asked[judge], cost_of_one.get(judge)
            decided = int((self.live & (self.decider == judge)).sum())
            row = {
                "stage": stage,
                "judge": judge,
                "asked": self.asked[judge],
                "decided": decided,
                "saved": saved,
            }
            rows.append(row | {"saved_cost": cost and cost * saved, "why": self.why})
        return rows
