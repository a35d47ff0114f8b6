"""Fixed rates for the models that tests charge, so that a newer price library breaks no test."""

from dataclasses import replace
from decimal import Decimal

import pytest
from genai_prices.data_snapshot import DataSnapshot, get_snapshot, set_custom_snapshot
from genai_prices.types import ClauseRegex, ModelInfo, ModelPrice


def sample_model(name, **dollars):
    prices = ModelPrice(**{unit: Decimal(str(price)) for unit, price in dollars.items()})
    return ModelInfo(name, ClauseRegex(rf"^{name}(-[\d-]+)?$"), prices=prices)


SAMPLE_MODELS = {
    "openai": [sample_model("gpt-4o", input_mtok=2.5, cache_read_mtok=1.25, output_mtok=10)],
    "anthropic": [
        sample_model(
            "claude-sonnet-4-5",
            input_mtok=3,
            cache_read_mtok=0.3,
            cache_write_mtok=3.75,
            cache_write_1h_mtok=6,
            output_mtok=15,
            web_searches_kcount=10,
        ),
        sample_model("claude-haiku-4-5", input_mtok=1, output_mtok=5),
    ],
    "google": [sample_model("gemini-2.5-flash", input_mtok=0.3, output_mtok=2.5)],
}


def with_samples(provider):
    samples = SAMPLE_MODELS.get(provider.id, [])
    names = {model.id for model in samples}
    return replace(provider, models=samples + [m for m in provider.models if m.id not in names])


@pytest.fixture(autouse=True, scope="session")
def sample_prices():
    """In this process only: a test of real `hermes` processes should give its model a price."""
    providers = [with_samples(provider) for provider in get_snapshot().providers]
    set_custom_snapshot(DataSnapshot(providers, from_auto_update=False))
