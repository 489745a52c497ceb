"""What calls cost, in US dollars."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from voirdire.calls.replies import Usage
from voirdire.settings.judge import Judge

_FRAMING_TOKENS = 400


class Prices:
    """The config's price, or else the list price that genai-prices ships. It fetches nothing."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.known = judge.price is not None or judge.hosted
        try:
            self.cost(Usage())
        except LookupError:
            self.known = False

    def cost(self, usage: Usage) -> float | None:
        if not self.known:
            return None
        share = 0.5 if self.judge.batch else 1.0
        # Some gateways leave the cached tokens out of the prompt's.
        if usage.input < (cached_tokens := usage.cache_read + usage.cache_write):
            usage = replace(usage, input=usage.input + cached_tokens)
        if price := self.judge.price:
            cached = price.input if price.cached_input is None else price.cached_input
            written = 0.25 * usage.cache_write if self.judge.provider == "anthropic" else 0
            fresh = usage.input - usage.cache_read + written
            total = fresh * price.input + usage.cache_read * cached + usage.output * price.output
            return share * total / 1e6
        import genai_prices

        counted = genai_prices.Usage(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
        )
        found = genai_prices.calc_price(counted, self.judge.model, provider_id=self.judge.provider)
        return share * float(found.total_price)

    def at_most(self, texts: Iterable[str], max_tokens: int | None) -> float:
        """No tokenizer makes more tokens than bytes, so this cannot be passed."""
        size = _FRAMING_TOKENS + sum(len(part.encode()) for part in texts)
        return self.cost(Usage(size, max_tokens or 0, cache_write=size)) or 0.0


@dataclass
class Budget:
    """A call starts only if the worst it can cost still fits."""

    limit: float | None = None
    spent: float = 0.0
    reserved: float = 0.0
    open_calls: int = 0

    def fits(self, worst: float) -> bool:
        return self.limit is None or not worst or self.spent + self.reserved + worst <= self.limit

    def reserve(self, worst: float) -> None:
        self.reserved += worst
        self.open_calls += worst > 0

    def settle(self, worst: float, cost: float) -> None:
        self.open_calls -= worst > 0
        self.reserved = self.reserved - worst if self.open_calls else 0.0
        self.spent += cost
