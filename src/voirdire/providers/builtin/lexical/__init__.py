"""`lexical`: a judge of grounding that measures word overlap."""

from typing import TYPE_CHECKING, Any

from pydantic import Field

from voirdire.files.models import Number
from voirdire.providers.base import PythonJudge

if TYPE_CHECKING:
    from voirdire.judging.protocol import Provider
    from voirdire.providers.pool import JudgePool


class LexicalJudge(PythonJudge):
    threshold: Number | None = Field(None, gt=0, lt=1)

    without = {"model", "weights"}
    small = True

    def build(self, name: str, pool: "JudgePool") -> "tuple[Provider, dict[str, Any]]":
        from voirdire.providers.builtin.lexical.overlap import Lexical, check_rubric

        judges = pool.project.judges
        alike = [other for other, judge in judges.items() if isinstance(judge, LexicalJudge)]
        if name == alike[0]:
            check_rubric(pool.rubric, alone=len(alike) == len(judges))
        return Lexical(self.threshold), {"provider": self.provider, "threshold": self.threshold}


JUDGE = LexicalJudge
