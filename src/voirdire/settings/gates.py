"""The settings of `cascade:` and `gate:`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from voirdire.files.models import Many, Number, Strict, Text

HUMAN = "human"


class Cascade(Strict):
    judges: list[Text] = Field(min_length=2)
    """From cheap to dear. The last may be `human`."""
    error: Number = Field(0.1, gt=0, lt=1)
    confidence: Number = Field(0.9, ge=0.5, lt=1)
    sample: int = Field(200, ge=1)
    against: Literal["last", "gold"] = "last"

    @property
    def by_gold(self) -> bool:
        return self.against == "gold" or self.judges[-1] == HUMAN


class Gate(Strict):
    min_score: Number | None = Field(None, ge=0, le=1)
    min_corrected: Number | None = Field(None, ge=0, le=1)
    min_win_rate: Number | None = Field(None, ge=0, le=1)
    min_corrected_win_rate: Number | None = Field(None, ge=0, le=1)
    min_kappa: Number | None = Field(None, ge=-1, le=1)
    min_accuracy: Number | None = Field(None, ge=0, le=1)
    min_faults_caught: Number | None = Field(None, ge=0, le=1)
    max_drop: Number | None = Field(None, ge=0, le=1)
    since: Text | None = None
    models: Many[Text] = []

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if (self.max_drop is None) != (self.since is None):
            raise ValueError("`max_drop` and `since`, a release's name or folder, go together")
        return self
