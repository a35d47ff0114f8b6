"""What a model's tokens cost. Imports no Django, so that the gateway can price as it serves."""

from proxy.rates.listed import library, newest_of_family, offered_models, serves
from proxy.rates.price import ASSUMED_PRICE, Price, Rates
from proxy.rates.price_list import Override, PriceList

__all__ = [
    "ASSUMED_PRICE",
    "Override",
    "Price",
    "PriceList",
    "Rates",
    "library",
    "newest_of_family",
    "offered_models",
    "serves",
]
