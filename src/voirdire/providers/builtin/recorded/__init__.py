"""`recorded`: verdicts that a ratings file or a column of the samples already holds."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from voirdire.digest import file_digest
from voirdire.files.models import Location, Number, Text
from voirdire.providers.base import PythonJudge

if TYPE_CHECKING:
    from voirdire.judging.protocol import Provider
    from voirdire.providers.pool import JudgePool


class RecordedJudge(PythonJudge):
    path: Location | None = None
    column: Text | dict[Text, Text] | None = None
    whole: bool = False
    range: tuple[Number, Number] | None = None
    rater: Text | None = None
    rater_swapped: Text | None = None

    flag_key = "path"
    recorded = True

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.path) == bool(self.column):
            raise ValueError("needs the path of a ratings file, or else a `column` of the samples")
        if self.column and (self.rater or self.rater_swapped):
            raise ValueError("`rater` is for a ratings file")
        if self.recorded_in()[1] and isinstance(self.column, dict):
            raise ValueError("a score for the whole answer is in one column")
        if self.range and self.range[0] == self.range[1]:
            raise ValueError("`range` takes the worst score and the best, which must differ")
        return self

    def recorded_in(self) -> tuple[str | dict[str, str] | None, bool]:
        return self.column, self.whole or bool(self.range)

    def build(self, name: str, pool: "JudgePool") -> "tuple[Provider, dict[str, Any]]":
        from voirdire.files.rows import reader_version
        from voirdire.providers.builtin.recorded.lookup import InColumns, Recorded
        from voirdire.rubric.recorded import OVERALL
        from voirdire.rubric.rule import sole_criterion

        rubric, whole = pool.rubric, name in pool.rubric.whole
        scoring = {"range": self.range or (0, 1)} if whole else {}
        if not self.path:
            columns = rubric.recorded[name]
            return InColumns(self, columns, whole), {"provider": self.provider, "columns": columns} | scoring
        ratings = pool.ratings(self.path, OVERALL if whole else sole_criterion(rubric.rules))
        found = Recorded(name, self, ratings, rubric)
        raters = [found.rater, found.swapped]
        identity = {"provider": self.provider, "raters": raters, "file": file_digest(self.path)} | scoring
        return found, identity | ({"reader": reader} if (reader := reader_version(self.path)) else {})

    def model_names(self) -> list[str]:
        return [*super().model_names(), self.rater or ""]


JUDGE = RecordedJudge
