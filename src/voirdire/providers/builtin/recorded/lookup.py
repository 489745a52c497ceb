"""Looking verdicts up in a ratings file, or in the samples' own columns."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence

from voirdire.errors import InputError, listed, nearest
from voirdire.files.rows import cell_name, column_name
from voirdire.judging.protocol import AskOptions, Outcome, Question, Rated, Skipped, Tick, Unrated
from voirdire.providers.builtin.recorded import RecordedJudge
from voirdire.ratings.layout import Rating
from voirdire.ratings.match import is_empty, level_of
from voirdire.ratings.read import Ratings
from voirdire.rubric.recorded import OVERALL
from voirdire.rubric.rubric import Rubric
from voirdire.rubric.rule import Rule
from voirdire.rubric.scale import OTHER, Scale
from voirdire.text.labels import number, truth

log = logging.getLogger(__name__)

_MISSING = Unrated("not_recorded", "the ratings file has no value")
_ONE_ORDER = Skipped("not_applicable", "the verdict was recorded in one order")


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


class _Lookup(ABC):
    """A provider whose verdicts are written down somewhere."""

    def __init__(self, judge: RecordedJudge, whole: bool) -> None:
        self.scores_whole_answers, self._range = whole, judge.range
        self._swaps = judge.rater_swapped not in (None, judge.rater)

    def splits(self, rule: Rule) -> bool:
        return False

    async def answer(self, questions: Sequence[Question], options: AskOptions, tick: Tick) -> list[Outcome]:
        tick(len(questions))
        return [_ONE_ORDER if one.swapped and not self._swaps else self._look_up(one) for one in questions]

    async def close(self) -> None:
        return

    @abstractmethod
    def _look_up(self, question: Question) -> Outcome: ...

    def _read(
        self,
        written: str,
        question: Question,
        where: str,
        reasoning: str | None = None,
        span: tuple[float, float] = (0, 1),
    ) -> Outcome:
        """`span` is the worst score and the best, unless the judge has a `range`."""
        if self.scores_whole_answers and (given := number(written)) is not None:
            worst, best = self._range or span
            if not 0 <= (share := (given - worst) / (best - worst)) <= 1:
                detail = f"{where} is outside {worst:g} to {best:g}. Give the judge its `range`"
                return Unrated("out_of_range", detail, written)
            return Rated("true" if share >= 0.5 else "false", reasoning, score=share + 0.0)
        if not (found := level_of(written, question.rule.scale)):
            return Unrated("out_of_range", f"{where} holds none of the criterion's levels", written)
        level, score = found
        # The value names the answers as the sample does, whichever its rater saw first.
        value = OTHER.get(level.value, level.value) if question.swapped else level.value
        return Rated(value, reasoning, score=score)


class InColumns(_Lookup):
    """Verdicts that came with the samples."""

    def __init__(self, judge: RecordedJudge, columns: Mapping[str, str], whole: bool) -> None:
        super().__init__(judge, whole)
        self._columns = {criterion: column_name(name) for criterion, name in columns.items()}
        criterion, column = next(iter(self._columns.items()))
        if isinstance(judge.column, str) and not whole and column_name(criterion) != column:
            cure = f"Confirm that with `column: {{{criterion}: {column}}}`, or set `whole: true`"
            log.warning(f"The column {column} is taken as the verdict on {criterion!r}. {cure}.")

    def _look_up(self, question: Question) -> Outcome:
        if not (column := self._columns.get(question.rule.criterion.casefold())):
            return Skipped("not_applicable", "this judge has no column for the criterion")
        written = cell_name(question.sample.get(column))
        if is_empty(written) and not level_of(written, question.rule.scale):
            return Unrated("not_recorded", f"the column {column} has no value")
        # As DeepEval has them, `score_X` may come with its direction and with the verdict by its threshold.
        inverse, passed = (
            truth(cell_name(question.sample.get(beside + column.removeprefix("score"))))
            if column.startswith("score_")
            else None
            for beside in ("lower_is_better", "success")
        )
        outcome = self._read(
            written, question, f"the column {column}", span=(1, 0) if inverse == "true" else (0, 1)
        )
        if passed and self.scores_whole_answers and isinstance(outcome, Rated) and outcome.score is not None:
            outcome.value = passed
        return outcome


class Recorded(_Lookup):
    """Verdicts in a ratings file."""

    def __init__(self, name: str, judge: RecordedJudge, ratings: Ratings, rubric: Rubric) -> None:
        super().__init__(judge, name in rubric.whole)
        raters = ratings.raters()
        self.rater = judge.rater or (raters[0] if len(raters) == 1 else name)
        self.swapped = judge.rater_swapped
        self._ratings = [ratings.by(rater) for rater in (self.rater, self.swapped) if rater]
        for rater, found in zip((self.rater, self.swapped), self._ratings, strict=False):
            if not found:
                raise InputError(f"{ratings.path}: no rater {rater!r}. {nearest(rater or '', raters)}")
        if not (self.swapped or self.scores_whole_answers) and rubric.is_pairwise(rubric.rules):
            raise InputError(f"The judge {name!r} needs `rater_swapped` for a pairwise criterion.")

        if not self.scores_whole_answers:
            for found in self._ratings:
                _review(found.values(), ratings, rubric)
            return
        (rated, *more) = {criterion: None for _, criterion in self._ratings[0]}
        if more and OVERALL not in (rated, *more):
            problem = f"{self.rater} rates {listed([rated, *more])}, so there is no one score for an answer"
            raise InputError(f"{ratings.path}: {problem}.")
        self._ratings = [
            {(id_, OVERALL): r for (id_, name), r in self._ratings[0].items() if not more or name == OVERALL}
        ]

    def _look_up(self, question: Question) -> Outcome:
        rule = question.rule
        cell = question.sample.sample_id, rule.criterion.casefold()
        rating: Rating | None = self._ratings[question.swapped].get(cell)
        if rating is None or rating.value is None:
            return _MISSING
        if is_empty(rating.value) and not level_of(rating.value, rule.scale):
            return _MISSING
        return self._read(rating.value, question, f"line {rating.line} of the ratings file", rating.reasoning)
