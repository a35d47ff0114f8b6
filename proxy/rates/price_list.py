"""Finds the price of a call at one upstream: an admin's, the listed one or an assumed one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from time import time
from typing import NamedTuple

from proxy.protocols.endpoints import Endpoint
from proxy.protocols.messages import Usage
from proxy.rates.listed import listed_price, newest_of_family
from proxy.rates.price import FREE, Price, Rates

_REFRESH_SECONDS = 900
_PRICES_REMEMBERED = 4096
_COUNTS = (
    "input_tokens",
    "cached_input_tokens",
    "cache_write_tokens",
    "cache_write_1h_tokens",
    "output_tokens",
)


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
        return next(filter(None, (listed_price(endpoint, name, tier) for name in public)), None)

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
