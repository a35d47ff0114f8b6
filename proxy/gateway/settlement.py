"""Turns what happened on a call into its journal entry and its charge."""

import time
from dataclasses import dataclass, field

from proxy.gateway.admission import Call
from proxy.live import entries
from proxy.live.entries import Ended, Outcome
from proxy.live.store import Settle
from proxy.protocols.errors import scrub
from proxy.protocols.estimates import settle_usage
from proxy.protocols.values import storable
from proxy.protocols.watching import Watcher


@dataclass(slots=True)
class Received:
    """What has come back from the provider so far. Times are monotonic."""

    sent_at: float = field(default_factory=time.monotonic)
    first_byte_at: float | None = None
    status: int | None = None
    content_type: str = ""
    body: bytearray = field(default_factory=bytearray)
    # Only for a successful status.
    watcher: Watcher | None = None


def ending_of(call: Call, received: Received, outcome: Outcome, error: str) -> Ended:
    watcher, first_byte_at = received.watcher, received.first_byte_at
    ended = Ended(
        exchange_id=call.id,
        account_id=call.access.grant.account_id,
        at=time.time(),
        outcome=outcome,
        protocol=call.request.route.protocol,
        status=received.status,
        content_type=storable(received.content_type[:200]),
        model=watcher.model if watcher else "",
        error=without_key(call, error.encode()).decode() if error else "",
        first_byte_ms=_milliseconds(first_byte_at - received.sent_at) if first_byte_at else None,
        response_time_ms=_milliseconds(time.monotonic() - received.sent_at),
        cost_micros=0,
    )
    # A provider bills for work that it began, even if nobody waited for the answer.
    was_refused = outcome == "unreachable" or (received.status or 200) >= 300
    was_sent = not call.upstream_body
    if call.request.route.metered and was_sent and not was_refused:
        _charge(ended, call, received)
    return ended


def settlement_of(call: Call, received: Received, ended: Ended) -> Settle:
    body = bytes(received.body)
    return Settle(
        account=call.access.account,
        exchange=str(call.id),
        micros=ended.cost_micros or 0,
        tokens=ended.usage.input_tokens + ended.usage.output_tokens if ended.usage else 0,
        header=entries.encode(ended),
        body=without_key(call, body) if ended.error else body,
    )


def without_key(call: Call, text: bytes) -> bytes:
    return scrub(text, call.plan.upstream.api_key or "")


def _charge(ended: Ended, call: Call, received: Received) -> None:
    usage, ended.usage_estimated = settle_usage(call.request, received.watcher, received.body)
    prices, names = call.plan.upstream.prices, (ended.model, call.plan.model)
    ended.usage, ended.cost_micros = usage, prices.cost_micros(usage, *names)
    if ended.cost_micros is None and call.plan.assumed_price:
        ended.cost_micros = prices.cost_micros(usage, *names, assume=call.plan.assumed_price)
        ended.price_assumed = True


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
