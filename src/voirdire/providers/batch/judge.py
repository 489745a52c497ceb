"""The entry of a judge whose vendor has a batch API."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from voirdire.providers.http.judge import HttpJudge

if TYPE_CHECKING:
    from voirdire.judging.engine import Engine
    from voirdire.judging.prompt import Prompter
    from voirdire.providers.batch.api import BatchApi
    from voirdire.providers.build import Coordinator, JudgeSetup


class BatchJudge(HttpJudge):
    """A judge that takes `batch: true`. It needs an `sdk`."""

    batch: bool = False

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if self.batch and len(self.base_url) > 1:
            raise ValueError("batch takes one base_url")
        return self

    def build_engine(
        self, setup: "JudgeSetup", prompter: "Prompter", coordinator: "Coordinator | None"
    ) -> "Engine":
        if not self.batch:
            return super().build_engine(setup, prompter, coordinator)
        from voirdire.providers.batch.engine import BatchEngine
        from voirdire.providers.batch.log import BatchLog

        assert coordinator
        return BatchEngine(self, prompter, setup.budgeted, BatchLog(coordinator.journal))

    def batch_api(self, client: Any) -> "BatchApi":
        raise NotImplementedError

    @property
    def travels(self) -> bool:
        return not self.batch

    @property
    def batched(self) -> bool:
        return self.batch
