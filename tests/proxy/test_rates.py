import pytest
from genai_prices import Usage as LibraryUsage
from genai_prices import calc_price

from proxy.model_names import parse
from proxy.protocols.endpoints import Endpoint
from proxy.protocols.messages import Usage
from proxy.rates import Override, PriceList, Rates, library, newest_of_family, offered_models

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


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("claude-opus-9-1", "claude-opus"),
        ("us.anthropic.claude-haiku-9-20290101-v1:0", "claude-haiku"),
        ("anthropic/claude-sonnet-9.5", "claude-sonnet"),
        ("gpt-9.1-mini", "gpt-mini"),
        ("gemini-9-flash-preview-09-2029", "gemini-flash"),
    ],
)
def test_an_unknown_version_is_assumed_to_cost_what_the_newest_does(name, family):
    newest, usage = newest_of_family(name), Usage(1000, 500, output_tokens=100)
    assert "-".join(parse(newest).family) == family
    assert parse(newest).version >= (3, 5)
    assert at("openai").charge(usage, name) == (at("openai").cost_micros(usage, newest), True)
    assert at("openai").charge(usage, "home-made-9") == (None, False)


def test_openais_long_cache_writes_cost_more():
    prices = at("openai")
    fresh = prices.cost_micros(Usage(10_000), "gpt-5.6")
    assert prices.cost_micros(Usage(10_000, 0, 10_000, 10_000), "gpt-5.6") == fresh * 2.5


def test_a_local_model_is_free_until_it_is_priced():
    assert at("openai", service="local").cost_micros(Usage(1000), "gpt-4o") == 0
    assert at("openai", base_url="http://localhost/v1").cost_micros(Usage(1000), "gpt-4o") == 2500
    priced = [Override("gpt-4o", Rates(*[10**6] * 5))]
    assert at("openai", priced, service="local").cost_micros(Usage(1000), "gpt-4o") == 1000


def test_a_clouds_model_is_priced_by_what_it_is():
    usage, model = Usage(10_000), "claude-sonnet-4-6"
    bedrock = {"service": "bedrock", "region": "eu-west-1"}
    worldwide = at("anthropic", **bedrock, model_map={model: f"global.anthropic.{model}"})
    regional = at("anthropic", **bedrock).cost_micros(usage, model, model)
    assert regional == pytest.approx(worldwide.cost_micros(usage, model, model) * 1.1)
    misleading = at("openai", service="foundry", model_map={"gpt-4o-mini": "gpt-4o"})
    assert misleading.cost_micros(usage, "gpt-4o", "gpt-4o-mini") < 25_000 / 10


@pytest.mark.parametrize(
    ("kind", "url", "family"),
    [
        ("openai", "https://api.openai.com/v1", "gpt-"),
        ("gemini", "https://generativelanguage.googleapis.com", "gemini-"),
    ],
)
def test_a_makers_listing_holds_only_its_own_chat_models(kind, url, family):
    names = offered_models(Endpoint(kind=kind, base_url=url), ())
    assert len(names) > 5
    assert all(name.startswith(family) and "embed" not in name for name in names)
