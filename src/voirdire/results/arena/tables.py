"""The tables `arena` and `matchups`, for each pairwise criterion and each judge."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from voirdire.results.arena.contest import Contest
from voirdire.results.arena.forfeits import unfought
from voirdire.results.votes import PANEL
from voirdire.row import Row
from voirdire.rubric.rule import Rule
from voirdire.samples.battles import slots_in, slots_under
from voirdire.store.duck import Db, frame, script

_NAMELESS = ("A", "B")


def arena_tables(db: Db, rules: Sequence[Rule], min_coverage: float) -> dict[str, list[Row]]:
    tables: dict[str, list[Row]] = {"arena": [], "matchups": []}
    slots = slots_in(db, "samples ANTI JOIN pairs USING (sample_id)")
    for (criterion,), battles in frame(db, script("contests")).group_by("criterion", maintain_order=True):
        named, nameless = (battles.filter(pl.col("model_a").is_null() == x) for x in (False, True))
        if named.height:
            paired = [rule for rule in rules if rule.criterion == criterion and rule.against]
            _add_named(tables, named, paired, slots, min_coverage)
        for (judge,), own in nameless.group_by("judge", maintain_order=True):
            own = own.with_columns(model_a=pl.lit(_NAMELESS[0]), model_b=pl.lit(_NAMELESS[1]))
            about = {"criterion": criterion, "judge": judge, "model_a": None, "model_b": None}
            contest = Contest(own, _NAMELESS, np.zeros((2, 2, 2)), judge == PANEL)
            tables["matchups"] += (row | about for row in contest.matchups(_NAMELESS[1:]))
    return tables


def _add_named(
    tables: dict[str, list[Row]],
    battles: pl.DataFrame,
    paired: Sequence[Rule],
    slots: pl.DataFrame,
    min_coverage: float,
) -> None:
    """`paired` are the criterion's rules that have `against`."""
    answers, opponents = slots_under(slots, paired), {rule.against or "" for rule in paired}
    models = sorted({*battles["model_a"].unique(), *battles["model_b"].unique(), *answers["model"].unique()})
    left = np.zeros((2, len(models), len(models)))
    for against in opponents:
        if (own := slots_under(slots, [rule for rule in paired if rule.against == against])).height:
            left += unfought(own, against, models)
    failed = dict(answers.filter(~pl.col("usable"))["model"].value_counts().rows())
    by_judge = battles.partition_by("judge", as_dict=True)
    in_all = max(own.height for own in by_judge.values())
    for (judge,), own in by_judge.items():
        # A judge that sees a sample of the battles answers for as much of the forfeits.
        contest = Contest(own, models, left * own.height / in_all, judge == PANEL)
        about = {"criterion": battles["criterion"][0], "judge": judge}
        tables["arena"] += (about | row for row in contest.ratings(failed, min_coverage))
        tables["matchups"] += (about | row for row in contest.matchups(opponents))
