"""The models and prices that the `genai-prices` library lists."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from proxy import model_names
from proxy.protocols.endpoints import Endpoint
from proxy.rates.price import MILLION, USUAL_SEARCH_MICROS, Price, Rates

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, Provider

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


def listed_price(endpoint: Endpoint, name: str, tier: str) -> Price | None:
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
        web_search=rate("web_searches_kcount", USUAL_SEARCH_MICROS, scale=1000),
        request=rate("requests_kcount", 0, scale=1000),
    )
