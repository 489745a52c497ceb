"""`recorded`: verdicts that a ratings file already holds."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from voirdire.digest import file_digest
from voirdire.files.models import Location, Text
from voirdire.providers.base import PythonJudge

if TYPE_CHECKING:
    from voirdire.judging.protocol import Provider
    from voirdire.providers.pool import JudgePool


class RecordedJudge(PythonJudge):
    path: Location | None = None
    rater: Text | None = None
    rater_swapped: Text | None = None

    flag_key = "path"
    recorded = True

    @model_validator(mode="after")
    def _has_a_file(self) -> Self:
        if not self.path:
            raise ValueError("needs the path of a ratings file")
        return self

    def build(self, name: str, pool: "JudgePool") -> "tuple[Provider, dict[str, Any]]":
        from voirdire.files.rows import reader_version
        from voirdire.providers.builtin.recorded.lookup import Recorded

        assert self.path
        found = Recorded(name, self, pool.ratings(self.path), pool.rubric)
        raters = [found.rater, found.swapped]
        identity = {"provider": self.provider, "raters": raters, "file": file_digest(self.path)}
        return found, identity | ({"reader": reader} if (reader := reader_version(self.path)) else {})

    def model_names(self) -> list[str]:
        return [*super().model_names(), self.rater or ""]


JUDGE = RecordedJudge
