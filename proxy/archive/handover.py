"""Bodies that this process has just parsed and stored, kept for the step that derives turns."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from proxy.archive.caches import Cache
from proxy.archive.statements import prepared
from proxy.models import Body, Exchange
from proxy.protocols.messages import Reply, Request

# Keyed by hash too, so that a body which has since been rewritten is read afresh.
_waiting: Cache[Request | Reply] = Cache(32 * 2**20, seconds=30)


def leave(row: Body, parsed: Request | Reply) -> None:
    _waiting.put((row.exchange_id, row.direction, row.sha256), parsed, row.size)


class Parsed:
    """What was left of some exchanges."""

    def __init__(self, exchanges: Sequence[Exchange] = ()) -> None:
        keys = _keys(*(exchange.pk for exchange in exchanges)) if exchanges else []
        self._keys = {key[:2]: key for key in keys}

    def get(self, exchange_id: UUID, direction: str) -> Request | Reply | None:
        return _waiting.get(self._keys.get((exchange_id, direction)))

    def drop(self, exchange_id: UUID) -> None:
        for direction in ("request", "response"):
            _waiting.take(self._keys.get((exchange_id, direction)))


@prepared
def _keys(*exchange_ids: UUID) -> QuerySet[Any, Any]:
    stored = Body.objects.filter(exchange__in=exchange_ids)
    return stored.values_list("exchange", "direction", "sha256")
