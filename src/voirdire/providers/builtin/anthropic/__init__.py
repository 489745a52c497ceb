"""`anthropic`: Anthropic's messages."""

from typing import TYPE_CHECKING, Any

from voirdire.providers.batch.judge import BatchJudge

if TYPE_CHECKING:
    from voirdire.providers.batch.api import BatchApi
    from voirdire.providers.http.engine import Wire


class AnthropicJudge(BatchJudge):
    without = {"probability"}
    usual_address = "https://api.anthropic.com"
    address_variable = "ANTHROPIC_BASE_URL"
    usual_key = "ANTHROPIC_API_KEY"
    sdk = "anthropic", "AsyncAnthropic"
    price_list = "anthropic"
    cache_write_price = 1.25
    needs_token_limit = True

    def full_address(self, url: str) -> str:
        return url.removesuffix("/v1")

    def thinking(self, on: bool) -> dict[str, Any]:
        return {"thinking": {"type": "adaptive" if on else "disabled"}}

    @property
    def marks_cache(self) -> bool:
        return True

    def wire(self) -> "Wire":
        from voirdire.providers.builtin.anthropic.wire import MessagesWire

        return MessagesWire(self)

    def batch_api(self, client: Any) -> "BatchApi":
        from voirdire.providers.builtin.anthropic.batches import AnthropicBatches

        return AnthropicBatches(client)


JUDGE = AnthropicJudge
