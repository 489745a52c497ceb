"""A cascade: cheap judges first, and only the doubtful judgments on to the next."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Routing:
    """Where a cascade stands after one of its steps.

    `rows` has one for each judgment of the first judge, with the columns
    - `live`: there is an answer to judge; `sample`: all judges rate it; `truth`: its label, if that counts
    - `bar`: the strength that settles it; `open`: it is not settled; `decider`: whose verdict counts
    - `wanted`: the `judges` are to rate it next; `escalated`: they are because it is hard
    """

    rows: pl.DataFrame
    judges: list[str]
    asked: dict[str, int]
    why: str = ""

    def routes(self) -> pl.DataFrame:
        """The rows of the table `routes`."""
        return self.rows.filter("live").select("sample_id", "rule", judge="decider")

    def stages(self, settings: Cascade, cost_of_one: Mapping[str, float]) -> list[dict[str, Any]]:
        """The rows of the table `cascade`. Savings are against asking each judge everything."""
        deciders, rows = self.routes()["judge"], []
        for stage, judge in enumerate(settings.judges, 1):
            saved, cost = len(deciders) - self.asked[judge], cost_of_one.get(judge)
            row = {
                "stage": stage,
                "judge": judge,
                "asked": self.asked[judge],
                "decided": int((deciders == judge).sum()),
                "saved": saved,
            }
            rows.append(row | {"saved_cost": cost and cost * saved, "why": self.why})
        return rows


@dataclass
class Router:
    """Takes one step of a cascade. `said` has each judge's judgments so far, all in the same order."""

    settings: Cascade
    said: Mapping[str, pl.DataFrame]
    rubric: Rubric
    gold: Gold
    seed: int

    def __post_init__(self) -> None:
        *self.cheap, self.last = self.settings.judges
        self.first = self.said[self.cheap[0]]
        self.live = (self.first["cause"].fill_null("") != NO_GENERATION).to_numpy()
        passing = [
            f"{rule.id}\0{level.value}"
            for rule in self.rubric.rules
            for level in rule.scale.levels
            if level.passes
        ]
        self.passes = (
            (self.first["rule"] + "\0" + self.first["value"]).is_in(passing).fill_null(False).to_numpy()
        )

    def draw(self) -> Routing:
        """The first step: the sample on which the cheap judges are measured."""
        by_gold = self.settings.by_gold
        sample, truth = self._labelled() if by_gold else (self._drawn(), pl.lit(None, pl.String))
        rows = self.first.select("sample_id", "rule").with_columns(
            live=self.live,
            sample=sample,
            truth=truth,
            open=self.live & (by_gold | ~sample),
            decider=pl.lit(self.last),
            wanted=sample,
            escalated=False,
        )
        judges = self.cheap[1:] + ([] if by_gold else [self.last])
        return Routing(rows, judges, {self.cheap[0]: int(self.live.sum())})

    def settle(self, stage: int, before: Routing) -> Routing:
        """Settles what the first `stage` judges can, and passes the rest on."""
        by_gold, rows, why = self.settings.by_gold, before.rows, before.why
        sample, open_ = rows["sample"].to_numpy(), rows["open"].to_numpy()
        if stage == 1:
            bar, why = self._bars(sample, rows["truth"] if by_gold else self.said[self.last]["value"])
        else:
            bar = rows["bar"].to_numpy()
        strength = self._strength(stage)
        settled = open_ & (strength >= bar)
        hard = open_ = open_ & ~settled
        if to_come := len(self.cheap) - stage:
            # Only where agreeing with the others could still settle it.
            hard = open_ & ~sample & (strength + (strength > 0) * to_come >= bar)
        wanted = hard | sample if to_come or not by_gold else hard
        decider = pl.when(pl.Series(settled)).then(pl.lit(self.cheap[stage - 1])).otherwise("decider")
        rows = rows.with_columns(bar=bar, open=open_, decider=decider, wanted=wanted, escalated=hard)
        judge = self.settings.judges[stage]
        asked = before.asked | {judge: int(wanted.sum())}
        return Routing(rows, [] if judge == HUMAN else [judge], asked, why)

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

    def _bars(self, sample: Flags, truth: pl.Series) -> tuple[Floats, str]:
        """The strength that settles each row, and why. A labelled row's was chosen without it."""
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
        accepted = known & policy.accepts(strength, self.passes) if policy else known & False
        why = self._explain(policy, int(known.sum()), accepted, wrong)
        bars = np.full(self.first.height, np.inf)
        if not policy or not accepted.any():
            return bars, why
        policies: list[tuple[Flags, risk.Policy | None]] = [(~known if s.by_gold else self.live, policy)]
        if s.by_gold:
            folds = np.where(known, np.cumsum(known) % _FOLDS, -1)
            policies += [(folds == fold, fit(known & (folds != fold))) for fold in range(_FOLDS)]
        for rows, own in policies:
            if own:
                bars[rows] = own.bars(self.passes[rows])
        return bars, why

    def _explain(self, policy: risk.Policy | None, n: int, accepted: Flags, wrong: Flags) -> str:
        s = self.settings
        whom = "the human labels" if s.by_gold else self.last
        basis = (
            f"{n:,} independent labels of a random draw"
            if s.by_gold
            else f"a random sample of {n:,} judgments"
        )
        bound = f"at most {s.error:.1%} of all judgments"
        if accepted.any():
            return (
                f"With {s.confidence:.0%} confidence, the cheap judges settle {bound} differently from "
                f"{whom}. In {basis}, {int((accepted & wrong).sum())} were."
            )
        cause = (
            "even their surest verdicts differ too often" if policy else "that is too few to prove anything"
        )
        return (
            f"Everything is escalated. The bound ({bound} unlike {whom}, with {s.confidence:.0%} "
            f"confidence) cannot be met on {basis}: {cause}."
        )
