"""What a model's tokens cost. Imports no Django, so that the gateway can price as it serves."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import lru_cache
from time import time
from typing import TYPE_CHECKING, NamedTuple

from proxy import model_names
from proxy.protocols.endpoints import Endpoint
from proxy.protocols.messages import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, Provider

MILLION = 1_000_000
# The library's name for the provider that defined each kind of upstream.
_MAKERS = {"openai": "openai", "anthropic": "anthropic", "gemini": "google"}
_SERVICES = {
    "bedrock": "aws",
    "bedrock_mantle": "aws",
    "vertex": "google",
    "foundry": "azure",
    "openrouter": "openrouter",
}
# Rates that the library lacks, as percentages of the standard rate and of the input rate.
_GEMINI_TIER_PERCENT = {"priority": 180, "flex": 50}
_OPENAI_LONG_WRITE_PERCENT = 250
_USUAL_SEARCH_MICROS = 10_000
_US_ONLY_PERCENT = 110
_REFRESH_SECONDS = 900
_PRICES_REMEMBERED = 4096
_COUNTS = (
    "input_tokens",
    "cached_input_tokens",
    "cache_write_tokens",
    "cache_write_1h_tokens",
    "output_tokens",
)


class Rates(NamedTuple):
    """Micro-dollars for a million tokens, for one search and for one request."""

    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int
    web_search: int = _USUAL_SEARCH_MICROS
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


class Override(NamedTuple):
    """An admin's rates for a model name or glob."""

    model: str
    rates: Rates


class Charge(NamedTuple):
    # None without a price.
    micros: int | None
    assumed: bool = False


@dataclass(frozen=True, slots=True)
class PriceList:
    """The prices at one upstream."""

    endpoint: Endpoint
    overrides: Sequence[Override] = ()
    _found: dict[object, Price | None] = field(default_factory=dict, compare=False, repr=False)

    def find(self, *names: str, tier: str = "", by_family: bool = False) -> Price | None:
        """The price of the first of a model's names that has one. Any override comes first.

        With `by_family`, an unknown version takes the price of the newest known one.
        """
        # The period only ages the answer: some prices change by date, and some by time of day.
        question = (names, tier[:40], by_family, int(time() // _REFRESH_SECONDS))
        if question not in self._found:
            if len(self._found) >= _PRICES_REMEMBERED:
                self._found.clear()
            price = self._look_up(names, tier[:40])
            if price is None and by_family:
                relatives = filter(None, map(newest_of_family, self._public(names)))
                price = self._look_up(tuple(relatives), tier[:40])
            self._found[question] = price
        return self._found[question]

    def _public(self, names: tuple[str, ...]) -> list[str]:
        """A reply may name a deployment, which says nothing of its price."""
        models = {own: name for name, own in self.endpoint.model_map.items()}
        return [models.get(name, name) for name in names if name]

    def _override(self, names: tuple[str, ...]) -> Price | None:
        for name in (*names, *self._public(names)):
            if matches := [o for o in self.overrides if fnmatchcase(name, o.model)]:
                closest = max(matches, key=lambda o: (o.model == name, len(o.model)))
                return Price(((0, closest.rates),))
        return None

    def _look_up(self, names: tuple[str, ...], tier: str) -> Price | None:
        endpoint, public = self.endpoint, self._public(names)
        if price := self._override(names):
            return price
        if endpoint.service == "local":
            return FREE
        if endpoint.service == "bedrock":
            # Its id says whether the global or the dearer regional rate applies.
            public = [*map(endpoint.model_id, reversed(public)), *public]
        return next(filter(None, (_listed_price(endpoint, name, tier) for name in public)), None)

    def cost_micros(self, usage: Usage, *names: str) -> int | None:
        """None if any model that took part has no price of its own."""
        charge = self.charge(usage, *names)
        return None if charge.assumed else charge.micros

    def charge(self, usage: Usage, *names: str, otherwise: Price | None = None) -> Charge:
        """`otherwise` is for a model of no known family."""
        is_believed = usage.reported_micros is not None and self.endpoint.service == "openrouter"
        if is_believed and not self._override(names):
            return Charge(usage.reported_micros)
        total, assumed, tier = 0, False, usage.service_tier
        for share_names, share in _shares(usage, names):
            price = self.find(*share_names, tier=tier)
            if price is None:
                price = self.find(*share_names, tier=tier, by_family=True) or otherwise
                assumed = True
            if price is None:
                return Charge(None)
            total += price.cost_micros(share)
        return Charge(total, assumed)


def _shares(usage: Usage, names: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Usage]]:
    for model, share in usage.by_model.items():
        if model not in names:
            yield (model,), share
            usage = replace(usage)
            for count in _COUNTS:
                setattr(usage, count, max(getattr(usage, count) - getattr(share, count), 0))
    yield names, usage


def library() -> "list[Provider]":
    # Imported here, because it takes a third of a second and most commands never price anything.
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot().providers


@lru_cache(maxsize=256)
def _provider_at(base_url: str) -> "Provider | None":
    return next((p for p in library() if re.match(p.api_pattern, base_url)), None)


def offered_models(endpoint: Endpoint, fetched: Sequence[str]) -> list[str]:
    """The chat models that a provider is known to have, newest first. `fetched` is its own list."""
    if names := [*endpoint.model_map, *fetched]:
        return model_names.for_chat(names)
    # The library's rows are a maker's models only at the maker's own address.
    provider = None if endpoint.service else _provider_at(endpoint.base_url)
    if provider is None or provider.id != _MAKERS.get(endpoint.kind):
        return []
    own = {"openai": "gpt-", "anthropic": "claude-", "gemini": "gemini-"}[endpoint.kind]
    current = (model.id for model in provider.models if not model.deprecated)
    return model_names.for_chat(name for name in current if name.startswith(own))


@lru_cache(maxsize=4096)
def newest_of_family(name: str) -> str:
    """The newest priced model that differs from this one only in version, if there is one."""
    family, version = model_names.parse(name)
    relatives = [
        (parsed.version, model.id)
        for provider in library()
        if version and provider.id in _MAKERS.values()
        for model in provider.models
        if (parsed := model_names.parse(model.id)).family == family
    ]
    return max(relatives)[1] if relatives else ""


@lru_cache(maxsize=4096)
def serves(base_url: str, model: str) -> bool | None:
    """Whether the provider at this address has the model; None if it is not a well-known one."""
    provider = _provider_at(base_url)
    return provider.find_model(model.lower()) is not None if provider else None


def _listed_model(endpoint: Endpoint, name: str) -> "ModelInfo | None":
    providers = library()
    by_id = {provider.id: provider for provider in providers}
    likely = [
        by_id.get(_SERVICES.get(endpoint.service, "")),
        _provider_at(endpoint.base_url),
        by_id.get(_MAKERS.get(endpoint.kind, "")),
        *(p for p in providers if p.model_match and p.model_match.is_match(name)),
        by_id.get("openrouter") if "/" in name else None,
    ]
    found = (p.find_model(name, all_providers=providers) for p in likely if p)
    return next(filter(None, found), None)


def _listed_price(endpoint: Endpoint, name: str, tier: str) -> Price | None:
    model = _listed_model(endpoint, name.lower().removeprefix("models/"))
    if model is None:
        return None
    context = {"service_tier": tier, "speed": tier} if tier else None
    prices = model.get_prices(datetime.now(UTC), context)
    if prices.input_mtok is None and prices.output_mtok is None and not name.endswith(":free"):
        return None
    thresholds = {t.start for price in vars(prices).values() for t in getattr(price, "tiers", ())}
    steps = ((start, _rates_above(prices, start)) for start in sorted({0, *thresholds}))
    return Price(tuple((start, _completed(rates, model, tier)) for start, rates in steps))


def _completed(rates: Rates, model: "ModelInfo", tier: str) -> Rates:
    if "gpt-" in model.id and rates.cache_write_1h == rates.cache_write > rates.input:
        return rates._replace(cache_write_1h=rates.input * _OPENAI_LONG_WRITE_PERCENT // 100)
    percent = _GEMINI_TIER_PERCENT.get(tier) if model.id.startswith("gemini-") else None
    if percent and not any(tier in one.when.values() for one in model.price_variants or ()):
        return Rates._make([rate * percent // 100 for rate in rates[:5]] + list(rates[5:]))
    return rates


def _rates_above(prices: "ModelPrice", threshold: int) -> Rates:
    def rate(name: str, otherwise: int, scale: int = MILLION) -> int:
        price = getattr(prices, name)
        if price is None:
            return otherwise
        if not isinstance(price, Decimal):
            price = [price.base, *(t.price for t in price.tiers if t.start <= threshold)][-1]
        return int(price * scale)

    fresh = rate("input_mtok", 0)
    write = rate("cache_write_mtok", fresh)
    return Rates(
        input=fresh,
        output=rate("output_mtok", 0),
        cache_read=rate("cache_read_mtok", fresh),
        cache_write=write,
        cache_write_1h=rate("cache_write_1h_mtok", write),
        web_search=rate("web_searches_kcount", _USUAL_SEARCH_MICROS, scale=1000),
        request=rate("requests_kcount", 0, scale=1000),
    )
