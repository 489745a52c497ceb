"""`openai`: OpenAI's chat completions."""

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

    def batch_api(self, client: Any) -> "BatchApi":
        from voirdire.providers.builtin.openai.batches import OpenAIBatches

        return OpenAIBatches(client)


JUDGE = OpenAIJudge
