"""Bodies that this process has just parsed and stored, kept for the step that derives turns."""

import threading
from collections.abc import Sequence
from uuid import UUID

from proxy.archive.bodies import Recent
from proxy.models import Body, Exchange
from proxy.protocols.messages import Reply, Request

Parsed = dict[tuple[UUID, str], Request | Reply]

# Keyed by hash too, so that a body which has since been rewritten is read afresh.
_waiting: Recent[Request | Reply] = Recent()
_lock = threading.Lock()


def leave(row: Body, parsed: Request | Reply) -> None:
    with _lock:
        _waiting.put((row.exchange_id, row.direction, row.sha256), parsed, row.size)


def collect(exchanges: Sequence[Exchange]) -> Parsed:
    """What was left of these exchanges, by id and direction. Each is given out once."""
    stored = Body.objects.filter(exchange__in=[exchange.pk for exchange in exchanges])
    keys = list(stored.values_list("exchange", "direction", "sha256"))
    with _lock:
        return {key[:2]: parsed for key in keys if (parsed := _waiting.take(key))}
