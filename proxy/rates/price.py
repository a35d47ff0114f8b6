"""What a call costs at given rates."""

from dataclasses import dataclass
from typing import NamedTuple

from proxy.protocols.messages import Usage

MILLION = 1_000_000
USUAL_SEARCH_MICROS = 10_000
_US_ONLY_PERCENT = 110


class Rates(NamedTuple):
    """Micro-dollars for a million tokens, for one search and for one request."""

    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int
    web_search: int = USUAL_SEARCH_MICROS
    request: int = 0


@dataclass(frozen=True, slots=True)
class Price:
    """Rates by prompt size: the last step whose threshold the input passes applies to it all."""

    steps: tuple[tuple[int, Rates], ...]

    def _rates(self, input_tokens: int) -> Rates:
        for threshold, rates in reversed(self.steps):
            if input_tokens > threshold:
                return rates
        return self.steps[0][1]

    def cost_micros(self, usage: Usage) -> int:
        rates = self._rates(usage.input_tokens)
        for_an_hour = min(usage.cache_write_1h_tokens, usage.cache_write_tokens)
        fresh = max(usage.input_tokens - usage.cached_input_tokens - usage.cache_write_tokens, 0)
        tokens = (
            fresh * rates.input
            + usage.cached_input_tokens * rates.cache_read
            + (usage.cache_write_tokens - for_an_hour) * rates.cache_write
            + for_an_hour * rates.cache_write_1h
            + usage.output_tokens * rates.output
        )
        if usage.inference_geo == "us":
            tokens = tokens * _US_ONLY_PERCENT // 100
        return -(-tokens // MILLION) + usage.web_searches * rates.web_search + rates.request

    def ceiling_micros(self, input_tokens: int, output_tokens: int, web_searches: int) -> int:
        """The cost if every input token were charged at the dearest input rate."""
        rates = self._rates(input_tokens)
        dearest = max(rates.input, rates.cache_write, rates.cache_write_1h)
        tokens = input_tokens * dearest + output_tokens * rates.output
        return -(-tokens // MILLION) + web_searches * rates.web_search + rates.request


FREE = Price(((0, Rates(0, 0, 0, 0, 0, web_search=0)),))
# Charged under a dollar budget for a model of no known family: as dear as a top model.
ASSUMED_PRICE = Price(((0, Rates(15_000_000, 75_000_000, 1_500_000, 18_750_000, 30_000_000)),))
