import pytest
from genai_prices import Usage as LibraryUsage
from genai_prices import calc_price

from proxy.protocols.endpoints import Endpoint
from proxy.protocols.messages import Usage
from proxy.rates import Override, PriceList, Rates, library

SONNET = "claude-sonnet-4-5"


def at(kind, overrides=(), **settings):
    return PriceList(Endpoint(kind=kind, **settings), overrides)


@pytest.mark.parametrize(
    ("kind", "model", "usage", "micros"),
    [
        ("openai", "gpt-4o-2024-08-06", Usage(1000, output_tokens=100), 3500),
        ("openai", "gpt-4o", Usage(1000, cached_input_tokens=800), 1500),
        ("anthropic", SONNET, Usage(1000, cached_input_tokens=1000), 300),
        ("anthropic", SONNET, Usage(1000, cache_write_tokens=1000), 3750),
        ("anthropic", SONNET, Usage(1000, 0, 1000, cache_write_1h_tokens=1000), 6000),
        ("anthropic", SONNET, Usage(web_searches=2), 20_000),
        ("openai", SONNET, Usage(1000), 3000),
        ("openai", "home-made", Usage(1000), None),
    ],
)
def test_cost_follows_the_sample_rates(kind, model, usage, micros):
    assert at(kind).cost_micros(usage, model) == micros


@pytest.mark.parametrize("tier", ["", "priority", "flex"])
@pytest.mark.parametrize("prompt", [10_000, 900_000])
@pytest.mark.parametrize(
    ("kind", "maker"), [("openai", "openai"), ("anthropic", "anthropic"), ("gemini", "google")]
)
def test_every_model_costs_what_the_library_says(kind, maker, prompt, tier):
    counts = {"input_tokens": prompt, "cache_write_tokens": 2000, "output_tokens": 500}
    usage = Usage(**counts, cached_input_tokens=1000, service_tier=tier)
    [provider] = [provider for provider in library() if provider.id == maker]
    costs = {m.id: at(kind).cost_micros(usage, m.id) for m in provider.models}
    priced = {name: cost for name, cost in costs.items() if cost and provider.find_model(name)}

    assert len(priced) > len(costs) / 2
    for name, cost in priced.items():
        theirs = calc_price(
            LibraryUsage(**counts, cache_read_tokens=1000),
            name,
            provider_id=maker,
            price_context={"service_tier": tier} if tier else None,
        )
        # The library has no rates for Gemini's tiers.
        variants = str([one.when for one in provider.find_model(name).price_variants or ()])
        lacks_tier = name.startswith("gemini-") and tier not in variants
        factor = {"priority": 1.8, "flex": 0.5}.get(tier, 1) if lacks_tier else 1
        assert cost == pytest.approx(float(theirs.total_price) * factor * 10**6, abs=2), name


def test_the_closest_override_outranks_the_library():
    overrides = [Override(name, Rates(*[n * 10**6] * 5)) for name, n in (("*", 1), ("gpt-4*", 2))]
    prices = at("openai", overrides)
    assert [prices.cost_micros(Usage(10), name) for name in ("gpt-4o", "o3")] == [20, 10]


def test_a_second_models_share_is_charged_at_its_own_price():
    usage = Usage(3000, by_model={"claude-haiku-4-5": Usage(1000)})
    assert at("anthropic").cost_micros(usage, SONNET) == 2000 * 3 + 1000 * 1
