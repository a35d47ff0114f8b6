"""Turns what happened on a call into its journal entry and its charge."""

import time
from dataclasses import dataclass, field

from proxy.gateway.admission import Call
from proxy.live import entries
from proxy.live.entries import Assumption, Ended, Outcome
from proxy.live.store import Settle
from proxy.protocols import cloud_errors
from proxy.protocols.errors import scrub
from proxy.protocols.estimates import settle_usage
from proxy.protocols.values import storable
from proxy.protocols.watching import Watcher

MAX_CACHE_SHARES = 20_000
# How much of its prompt each conversation's last call had cached, oldest first. Kept in the
# process: it only improves an estimate, and the store would cost every call a write.
_cache_shares: dict[int, float] = {}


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


def ending_of(call: Call, received: Received, outcome: Outcome, error: str, fault: str) -> Ended:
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
        error=without_account(call, error.encode()).decode() if error else "",
        fault=fault,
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
    if ended.error:
        body = without_key(call, body) if received.watcher else without_account(call, body)
        if received.watcher and (endpoint := call.plan.upstream.endpoint).is_cloud:
            body = cloud_errors.mask_error_events(body, endpoint)
    return Settle(
        account=call.access.account,
        exchange=str(call.id),
        micros=ended.cost_micros or 0,
        tokens=ended.usage.input_tokens + ended.usage.output_tokens if ended.usage else 0,
        header=entries.encode(ended),
        body=body,
    )


def without_key(call: Call, text: bytes) -> bytes:
    return scrub(text, call.secret)


def without_account(call: Call, text: bytes) -> bytes:
    """For what is stored too, since a candidate can export that."""
    endpoint, text = call.plan.upstream.endpoint, without_key(call, text)
    return cloud_errors.mask(text, endpoint) if endpoint.is_cloud else text


def _charge(ended: Ended, call: Call, received: Received) -> None:
    plan, request = call.plan, call.request
    conversation = hash((call.access.account, plan.model, request.conversation))
    share = _cache_shares.pop(conversation, 0)
    usage, ended.usage_estimated = settle_usage(request, received.watcher, received.body, share)
    if usage.input_tokens and not ended.usage_estimated:
        share = min(usage.cached_input_tokens / usage.input_tokens, 1)
    if share:
        if len(_cache_shares) >= MAX_CACHE_SHARES:
            del _cache_shares[next(iter(_cache_shares))]
        _cache_shares[conversation] = share
    ended.usage = usage
    if ended.error and not (usage.input_tokens or usage.output_tokens):
        return
    ended.cost_micros, assumed = plan.upstream.prices.charge(
        usage, ended.model, plan.model, otherwise=plan.assumed_price
    )
    if assumed:
        ended.assumption = Assumption(plan.upstream.id, storable(plan.model), usage)


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
