"""Prices, with the admin's overrides applied."""

from proxy.models import PriceOverride, Upstream
from proxy.rates import Override, PriceList, Rates


def prices_at(upstream: Upstream) -> PriceList:
    return PriceList(upstream.endpoint, overrides())


def overrides() -> tuple[Override, ...]:
    return tuple(Override(row.model, _rates(row)) for row in PriceOverride.objects.all())


def _rates(row: PriceOverride) -> Rates:
    read = row.input_micros if row.cache_read_micros is None else row.cache_read_micros
    write = row.input_micros if row.cache_write_micros is None else row.cache_write_micros
    for_an_hour = write if row.cache_write_1h_micros is None else row.cache_write_1h_micros
    return Rates(row.input_micros, row.output_micros, read, write, for_an_hour)
