import pytest

from proxy.protocols.messages import Usage
from proxy.rates import Override, PriceList, Rates

SONNET = "claude-sonnet-4-5"


@pytest.mark.parametrize(
    ("kind", "model", "usage", "micros"),
    [
        ("openai", "gpt-4o-2024-08-06", Usage(1000, output_tokens=100), 3500),
        ("openai", "gpt-4o", Usage(1000, cached_input_tokens=800), 1500),
        ("anthropic", SONNET, Usage(1000, cached_input_tokens=1000), 300),
        ("anthropic", SONNET, Usage(1000, cache_write_tokens=1000), 3750),
        ("anthropic", SONNET, Usage(1000, 0, 1000, cache_write_1h_tokens=1000), 6000),
        ("anthropic", SONNET, Usage(web_searches=2), 20_000),
        ("gemini", "gemini-1.5-pro", Usage(100_000), 125_000),
        ("gemini", "gemini-1.5-pro", Usage(300_000), 750_000),
        ("openai", SONNET, Usage(1000), 3000),
        ("openai", "home-made", Usage(1000), None),
    ],
)
def test_cost_follows_the_published_rates(kind, model, usage, micros):
    assert PriceList(kind).cost_micros(usage, model) == micros


def test_a_dearer_tier_costs_more():
    usual, priority = (Usage(1000, service_tier=tier) for tier in ("default", "priority"))
    prices = PriceList("openai")
    assert prices.cost_micros(priority, "gpt-5") > prices.cost_micros(usual, "gpt-5")


def test_the_closest_override_outranks_the_library():
    overrides = [Override(name, Rates(*[n * 10**6] * 5)) for name, n in (("*", 1), ("gpt-4*", 2))]
    prices = PriceList("openai", overrides=overrides)
    assert [prices.cost_micros(Usage(10), name) for name in ("gpt-4o", "o3")] == [20, 10]


def test_a_second_models_share_is_charged_at_its_own_price():
    usage = Usage(3000, by_model={"claude-haiku-4-5": Usage(1000)})
    assert PriceList("anthropic").cost_micros(usage, SONNET) == 2000 * 3 + 1000 * 1
