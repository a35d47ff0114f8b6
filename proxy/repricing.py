"""Corrects what was charged at an assumed price, once the model has a price of its own.

The meter keeps what it charged. The difference is stored on the exchange as a refund and widens the
budget, so one transaction makes a correction and a repeat changes nothing.
"""

from collections.abc import Iterator
from contextlib import suppress
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from proxy import accounts, pricing
from proxy.connection import live
from proxy.live.entries import Assumption
from proxy.live.store import LiveUnavailable
from proxy.models import Exchange, Upstream
from proxy.rates import PriceList

MAX_BATCH = 200
_ASSUMED = Exchange.objects.filter(assumption__isnull=False).order_by()


def reprice() -> Iterator[set[UUID]]:
    """Yields the accounts that each batch changed. The caller may stop between two batches."""
    overrides = pricing.overrides()
    upstreams = {str(upstream.pk): upstream for upstream in Upstream.objects.all()}
    rows = _ASSUMED.annotate(provider=_text("upstream_id"), sent=_text("model"))
    groups = rows.values_list("provider", "sent", "model")
    for upstream_id, model, answered in list(groups.distinct()):
        if upstream_id not in upstreams:
            continue
        prices = PriceList(upstreams[upstream_id].endpoint, overrides)
        if prices.find(answered, model) is None:
            continue
        group = rows.filter(provider=upstream_id, sent=model, model=answered)
        ids = list(group.order_by("account").values_list("pk", flat=True))
        for start in range(0, len(ids), MAX_BATCH):
            yield _reprice_batch(ids[start : start + MAX_BATCH], prices)
        with suppress(LiveUnavailable):
            live().remove("unpriced", model)


def _text(key: str) -> Cast:
    """Or SQLite would compare it as JSON."""
    return Cast(KT(f"assumption__{key}"), TextField())


@transaction.atomic
def _reprice_batch(ids: list[UUID], prices: PriceList) -> set[UUID]:
    touched = set()
    rows = _ASSUMED.filter(pk__in=ids).select_for_update().order_by("pk")
    for pk, account, answered, charged, stored in rows.values_list(
        "pk", "account", "model", "cost_micros", "assumption"
    ):
        assumption = msgspec.convert(stored, Assumption)
        if (cost := prices.cost_micros(assumption.usage, answered, assumption.model)) is not None:
            refund = (charged or 0) - cost
            Exchange.objects.filter(pk=pk).update(
                cost_micros=cost, refund_micros=refund, assumption=None
            )
            touched.add(account)
    for account in touched:
        accounts.publish_refund(account)
    return touched
