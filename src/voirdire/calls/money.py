"""What calls cost, in US dollars."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import Field

from voirdire.calls.replies import Usage
from voirdire.files.models import Number, Strict

_FRAMING_TOKENS = 400


class Price(Strict):
    """US dollars for a million tokens."""

    input: Number = Field(ge=0)
    output: Number = Field(ge=0)
    cached_input: Number | None = Field(None, ge=0)


@dataclass
class Prices:
    """What one judge's calls cost: the config's price, or else the list price that genai-prices ships."""

    price: Price | None = None
    vendor: str | None = None
    """As genai-prices names it. That library fetches nothing."""
    models: tuple[str, ...] = ()
    """The model's names. The first that has a list price counts."""
    cache_write: float = 1.0
    """What a token that is written to the cache costs, as a multiple of `price.input`."""
    share: float = 1.0
    """The part of the price that is charged."""
    address: str | None = None
    """Where genai-prices knows this host, its list counts, and not the vendor's."""

    def __post_init__(self) -> None:
        self._listed = None if self.price else self._find_listed()
        self.known = bool(self.price or self._listed)

    def _find_listed(self) -> tuple[str, str] | None:
        """The seller and the model, as genai-prices names them."""
        if not (self.vendor or self.address):
            return None
        from genai_prices.data_snapshot import get_snapshot

        seller, lists = self.vendor, get_snapshot()
        if self.address:
            with suppress(LookupError):
                seller = lists.find_provider(None, None, self.address).id
        for model in self.models if seller else ():
            for name in (model, model.removeprefix(f"{seller}/")):  # as gateways spell it
                with suppress(LookupError):
                    return lists.find_provider_model(name, None, seller, None)[0].id, name
        return None

    def cost(self, usage: Usage) -> float | None:
        if not self.known:
            return None
        # Some gateways leave the cached tokens out of the prompt's.
        if usage.input < (cached_tokens := usage.cache_read + usage.cache_write):
            usage = replace(usage, input=usage.input + cached_tokens)
        if price := self.price:
            cached = price.input if price.cached_input is None else price.cached_input
            written = (self.cache_write - 1) * usage.cache_write
            fresh = usage.input - usage.cache_read + written
            total = fresh * price.input + usage.cache_read * cached + usage.output * price.output
            return self.share * total / 1e6
        import genai_prices

        counted = genai_prices.Usage(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
        )
        assert self._listed
        seller, model = self._listed
        found = genai_prices.calc_price(counted, model, provider_id=seller)
        return self.share * float(found.total_price)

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

    def why_not(self, worst: float) -> str:
        """Why a call that does not fit is not made, and what helps."""
        limit = self.limit or 0
        cost = f"the next call can cost up to ${worst:,.4f}"
        if worst > limit:
            cure = "Raise `budget`, or lower `params: {max_tokens: ...}`"
            return f"{cost}, which is more than the whole budget of ${limit:g}. {cure}"
        left = f"${max(0, limit - self.spent):,.4f} is left of the budget of ${limit:g}"
        return f"{cost}, and {left}. Run again to go on"

    def reserve(self, worst: float) -> None:
        self.reserved += worst
        self.open_calls += worst > 0

    def settle(self, worst: float, cost: float) -> None:
        self.open_calls -= worst > 0
        self.reserved = self.reserved - worst if self.open_calls else 0.0
        self.spent += cost
