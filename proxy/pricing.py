"""Prices, with the admin's overrides applied."""

from proxy.models import PriceOverride
from proxy.protocols.messages import Usage
from proxy.rates import Override, PriceList, Rates


def cost_micros(kind: str, model: str, usage: Usage, base_url: str = "") -> int | None:
    """None for a model without a price."""
    return PriceList(kind, base_url, overrides()).cost_micros(usage, model)


def overrides() -> tuple[Override, ...]:
    return tuple(Override(row.model, _rates(row)) for row in PriceOverride.objects.all())


def _rates(row: PriceOverride) -> Rates:
    read = row.input_micros if row.cache_read_micros is None else row.cache_read_micros
    write = row.input_micros if row.cache_write_micros is None else row.cache_write_micros
    for_an_hour = write if row.cache_write_1h_micros is None else row.cache_write_1h_micros
    return Rates(row.input_micros, row.output_micros, read, write, for_an_hour)
