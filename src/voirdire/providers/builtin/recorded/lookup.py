"""Looking verdicts up in a ratings file."""

import logging
from collections.abc import Collection, Sequence

from voirdire.errors import InputError, listed, nearest
from voirdire.judging.protocol import AskOptions, Outcome, Question, Rated, Skipped, Tick, Unrated
from voirdire.providers.builtin.recorded import RecordedJudge
from voirdire.ratings.match import is_empty, level_of
from voirdire.ratings.read import Rating, Ratings
from voirdire.rubric.rubric import Rubric
from voirdire.rubric.rule import Rule
from voirdire.rubric.scale import OTHER, Scale

log = logging.getLogger(__name__)

_MISSING = Unrated("not_recorded", "the ratings file has no value")


def _review(rows: Collection[Rating], ratings: Ratings, rubric: Rubric) -> None:
    """Names the values that are no level of their criterion, before anything is judged."""
    scales: dict[str, set[Scale]] = {}
    for rule in rubric.rules:
        scales.setdefault(rule.criterion.casefold(), set()).add(rule.scale)
    rated = dict.fromkeys(row.criterion for row in rows)
    if scales.keys().isdisjoint(map(str.casefold, rated)):
        hint = nearest(next(iter(rated)), scales)
        raise InputError(f"{ratings.path}: it rates {listed(rated)}, which the rubric does not have. {hint}")
    odd = [
        row
        for row in rows
        if row.value and (known := scales.get(row.criterion.casefold()))
        if not any(level_of(row.value, scale) for scale in known) and not is_empty(row.value)
    ]
    if odd:
        first = odd[0]
        where = f"{ratings.path.name}, line {first.line}"
        count = f"{first.rater} has {len(odd):,} such values; they are unrated"
        log.warning(f"{where}: {first.value!r} is no level of {first.criterion}. {count}.")


class Recorded:
    def __init__(self, name: str, judge: RecordedJudge, ratings: Ratings, rubric: Rubric) -> None:
        raters = ratings.raters()
        self.rater = judge.rater or (raters[0] if len(raters) == 1 else name)
        self.swapped = judge.rater_swapped
        self._ratings = [ratings.by(rater) for rater in (self.rater, self.swapped) if rater]
        for rater, found in zip((self.rater, self.swapped), self._ratings, strict=False):
            if not found:
                raise InputError(f"{ratings.path}: no rater {rater!r}. {nearest(rater or '', raters)}")
        if not self.swapped and rubric.is_pairwise(rubric.rules):
            raise InputError(f"The judge {name!r} needs `rater_swapped` for a pairwise criterion.")

        for found in self._ratings:
            _review(found.values(), ratings, rubric)

    def splits(self, rule: Rule) -> bool:
        return False

    async def answer(self, questions: Sequence[Question], options: AskOptions, tick: Tick) -> list[Outcome]:
        tick(len(questions))
        return [self._look_up(question) for question in questions]

    async def close(self) -> None:
        pass

    def _look_up(self, question: Question) -> Rated | Unrated | Skipped:
        rule = question.rule
        cell = question.sample.sample_id, rule.criterion.casefold()
        rating: Rating | None = self._ratings[question.swapped].get(cell)
        if rating is None or rating.value is None:
            return _MISSING
        found = level_of(rating.value, rule.scale)
        if found is None and is_empty(rating.value):
            return _MISSING
        if found is None:
            detail = f"line {rating.line} of the ratings file holds none of the criterion's levels"
            return Unrated("out_of_range", detail, rating.value)
        level, score = found
        # The file names the answers as the sample does, whichever its rater saw first.
        value = OTHER.get(level.value, level.value) if question.swapped else level.value
        return Rated(value, rating.reasoning, score=score)
