from proxy.models.account import Account
from proxy.models.exchange import Body, Exchange, RemovedPassage, SetAsideEntry
from proxy.models.price import PriceOverride
from proxy.models.upstream import Upstream

__all__ = [
    "Account",
    "Body",
    "Exchange",
    "PriceOverride",
    "RemovedPassage",
    "SetAsideEntry",
    "Upstream",
]
