"""`openai`: OpenAI's chat completions."""

import re
from typing import TYPE_CHECKING, Any

from voirdire.providers.batch.judge import BatchJudge

if TYPE_CHECKING:
    from voirdire.providers.batch.api import BatchApi


class OpenAIJudge(BatchJudge):
    usual_address = "https://api.openai.com/v1"
    address_variable = "OPENAI_BASE_URL"
    usual_key = "OPENAI_API_KEY"
    sdk = "openai", "AsyncOpenAI"
    price_list = "openai"
    limit_parameter = "max_completion_tokens"
    limits_tokens = False
    takes_cache_key = True
    cache_write_price = 1.25

    @property
    def marks_cache(self) -> bool:
        """From GPT-5.6 on. Earlier models find a shared prefix by themselves."""
        version = re.search(r"\bgpt-(\d)(?:\.(\d+))?(?!\d)", self.model.lower())
        return bool(version and (int(version[1]), int(version[2] or 0)) >= (5, 6))

    def batch_api(self, client: Any) -> "BatchApi":
        from voirdire.providers.builtin.openai.batches import OpenAIBatches

        return OpenAIBatches(client)


JUDGE = OpenAIJudge
