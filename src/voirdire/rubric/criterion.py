"""A criterion as users write it."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from voirdire.checks.base import Check
from voirdire.checks.registry import check_named
from voirdire.checks.tool_calls import ToolCalls
from voirdire.files.columns import MODELS, field_name
from voirdire.files.models import Many, Number, Strict, Text
from voirdire.files.rows import cell_text
from voirdire.text.labels import folded

Per = Literal["answer", "sentence", "turn"]
Scope = Literal["answer", "conversation"]
QuoteWhen = Literal["when_true", "when_false", "always", "never"]
EVERYONE = "all"
"""As the value of `against`."""
_FOR_CHECKS = {"id", "ask", "check", "want", "weight", "must_pass", "group", "reference", "penalty", "tags"}
_ON_CONVERSATIONS = (("scope", "conversation"), ("per", "turn"))
_Value = Annotated[Text, BeforeValidator(cell_text)]
"""A verdict, which Python and JSON may give as a boolean."""


class LevelEntry(Strict):
    """One entry of a criterion's `levels`."""

    value: _Value
    score: Number | None = Field(None, ge=0, le=1)
    means: str = ""


class Example(Strict):
    """An answer with its verdict, shown to judges and labellers."""

    answer: str
    verdict: _Value
    context: str = ""
    why: str = ""


class Criterion(Strict):
    """One entry of a rubric's `criteria`."""

    id: Text
    ask: Text | None = None
    facts: list[Text] = Field([])
    levels: list[
        Annotated[LevelEntry, BeforeValidator(lambda v: v if isinstance(v, dict) else {"value": v})]
    ] = Field([])
    pairwise: bool = False
    against: Text | None = None
    check: SerializeAsAny[Check] | None = None
    per: Per = "answer"
    scope: Scope = "answer"
    want: bool = True
    weight: Number = Field(1, ge=0)
    penalty: bool = False
    must_pass: bool = False
    pass_level: Text | None = Field(None, alias="pass")
    group: Text | None = None
    evidence: QuoteWhen | None = None
    quote_from: Literal["answer", "context"] = "answer"
    show: Many[Text] = Field([])
    reference: Text | None = None
    examples: list[Example] = Field([])
    grounding: bool = False
    tags: Many[Text] = Field([])

    literal: ClassVar[bool] = False
    """Its texts have no placeholders, whatever braces they hold."""

    @model_validator(mode="before")
    @classmethod
    def _gather_check(cls, data: Any) -> Any:
        """A check's own options stand beside the criterion's."""
        if not isinstance(data, dict) or data.get("check") is None:
            return data
        if not isinstance(data["check"], str):
            raise ValueError("`check` takes a name, with its options beside it: {check: word_count, max: 9}")
        own = {k: v for k, v in data.items() if k in _FOR_CHECKS or (k, v) in _ON_CONVERSATIONS}
        options = {key: value for key, value in data.items() if key not in own}
        return own | {"check": check_named(data["check"], options)}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if not (self.ask or self.facts or self.check):
            raise ValueError("needs `ask`, `facts` or `check`")
        if sum(map(bool, (self.facts, self.levels, self.pairwise))) > 1:
            raise ValueError("can have only one of `facts`, `levels` and `pairwise`")
        if self.per == "sentence" and (self.facts or self.levels or self.pairwise):
            raise ValueError("`per: sentence` is for yes-or-no criteria")
        if self.scope == "conversation" and self.per == "sentence":
            raise ValueError("`per: sentence` is for the last answer. A conversation takes `per: turn`")
        if self.pairwise and (self.scope == "conversation" or self.per == "turn"):
            raise ValueError(
                "a pairwise criterion compares all that follows the shared turns, and takes no scope"
            )
        if self.per == "turn" and (self.facts or isinstance(self.check, ToolCalls)):
            raise ValueError("`per: turn` would ask for all of this in every turn. Use `scope: conversation`")
        if (self.levels or self.pairwise) and not self.want:
            raise ValueError("`want` is for yes-or-no criteria")
        if self.levels and self.evidence in ("when_true", "when_false"):
            raise ValueError("a scale takes `evidence: always` or `never`")
        if self.pairwise and (self.must_pass or self.evidence not in (None, "never")):
            raise ValueError("a pairwise criterion takes neither `evidence` nor `must_pass`")
        if self.against is not None and not (self.pairwise and self.against.strip()):
            raise ValueError("`against` takes a model's name or `all`, and goes with `pairwise: true`")
        if self.pass_level and not self.levels:
            raise ValueError("`pass` names a level, so it needs `levels`")
        if not {"model", *MODELS}.isdisjoint(map(field_name, self.show)):
            raise ValueError("no judge may see the model")
        values = [folded(level.value) for level in self.levels]
        if len(values) == 1 or len(values) > 101 or len(set(values)) < len(values):
            raise ValueError("a scale needs from 2 to 101 levels, all different")
        return self
