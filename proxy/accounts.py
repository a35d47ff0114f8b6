"""Keeps the gateway's copy of accounts, providers and prices in step with the database.

A revocation is written before the commit and a grant after it, so a crash between the two leaves
a key refused, never wrongly accepted. `reconcile` repairs whatever such a crash left.
"""

import logging
from collections.abc import Callable
from functools import partial
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import F, OuterRef, QuerySet, Subquery, Sum

from proxy import pricing
from proxy.connection import live
from proxy.live.documents import CATALOGUE, COMPLETE, Catalogue, Grant, Provider, Refusal, encode
from proxy.live.store import LiveUnavailable, Shelf, Spend
from proxy.models import Account, Exchange, Upstream

__all__ = [
    "Refusal",
    "Spend",
    "forget",
    "publish",
    "publish_catalogue",
    "publish_refund",
    "publish_upstream",
    "recent_refusals",
    "reconcile",
    "restore_if_lost",
    "spend",
]

logger = logging.getLogger(__name__)

_REFUNDED = Exchange.objects.filter(refund_micros__isnull=False).order_by()


def publish(account: Account) -> None:
    """Call inside the transaction that saved the account, or changed its upstreams."""
    _attempt(partial(_revoke_early, account))
    transaction.on_commit(partial(_attempt, partial(_sync_account, account.pk)))


def publish_refund(account_id: UUID) -> None:
    """Call inside the transaction that corrected the cost of the account's exchanges."""
    transaction.on_commit(partial(_attempt, partial(_sync_account, account_id)))


def publish_upstream(upstream: Upstream) -> None:
    """Call inside the transaction that saved or deleted the upstream."""
    publish_catalogue()
    # Whatever was wrong with it may just have been fixed.
    transaction.on_commit(partial(_attempt, partial(live().remove, "health", str(upstream.pk))))


def publish_catalogue() -> None:
    """Call inside the transaction that changed a provider or a price."""
    transaction.on_commit(partial(_attempt, _sync_catalogue))


def spend(account_id: UUID) -> Spend:
    """What the meter has charged; while it is unreachable, what the stored exchanges add up to."""
    try:
        metered, grant = live().spend(account_id), _published(account_id)
    except LiveUnavailable:
        metered, grant = _stored_spend(account_id), None
    refund = grant.refund_micros if grant else _stored_refund(account_id) if any(metered) else 0
    return Spend(max(metered.micros - refund, 0), metered.tokens)


def recent_refusals(account_id: UUID) -> list[Refusal]:
    """Newest first."""
    try:
        notes = live().refusal_notes(account_id)
    except LiveUnavailable:
        return []
    return [msgspec.json.decode(note, type=Refusal) for note in notes]


def holder_of(key_hash: str) -> UUID | None:
    """As the gateway knows it, without the database. Raises `LiveUnavailable`."""
    owner = live().get("key", key_hash)
    return UUID(owner.decode()) if owner else None


def forget(account_id: UUID) -> None:
    """Erase an account from the journal and live state, for good. Raises `LiveUnavailable`."""
    grant = _published(account_id)
    if grant and grant.key_hash:
        live().remove("key", grant.key_hash)
    live().erase(account_id)


def reconcile() -> None:
    """Make live state match the database. Safe at any time, in any number of processes."""
    store = live()
    was_complete = store.get("install", COMPLETE) is not None
    _sync_catalogue()
    published, keys, erased = store.shelf("account"), store.shelf("key"), store.shelf("erased")
    for account in _keyed_accounts().iterator(chunk_size=500):
        name = str(account.pk)
        document, owner = published.pop(name, None), keys.pop(account.key_hash or "", None)
        if name in erased:
            continue
        if document != encode(_grant(account)) or owner != name.encode():
            _sync_account(account.pk)
    for name in published:
        _sync_account(UUID(name))
    for key_hash in keys:
        if not Account.objects.filter(key_hash=key_hash).exists():
            store.remove("key", key_hash)
    # Calls that were in flight when live state was lost reach the database only afterwards.
    everyone = Exchange.objects.filter(account__in=_keyed_accounts())
    open_only = everyone.filter(account__closed_reason="")
    for account_id, total in _totals(open_only if was_complete else everyone).items():
        if any(stored > held for stored, held in zip(total, store.spend(account_id), strict=True)):
            store.raise_spend(account_id, total)
    store.put("install", COMPLETE, b"")
    store.finish_erasing()


def restore_if_lost() -> None:
    """Reconcile at once if live state has been wiped. Otherwise this costs one read."""
    if live().get("install", COMPLETE) is None:
        reconcile()


def _attempt(write: Callable[[], None]) -> None:
    # A withdrawal must not fail for want of Redis, without which the gateway admits nothing anyway.
    try:
        write()
    except LiveUnavailable as error:
        logger.warning("A change reaches the gateway at the next reconciliation: %s", error)


def _keyed_accounts() -> QuerySet[Account]:
    refunds = _REFUNDED.filter(account=OuterRef("pk")).values("account")
    keyed = Account.objects.filter(key_hash__isnull=False, erased_at=None)
    total = Subquery(refunds.annotate(total=Sum("refund_micros")).values("total"))
    return keyed.annotate(refund_micros=total).prefetch_related("upstreams")


def _stored_refund(account_id: UUID) -> int:
    return int(_REFUNDED.filter(account=account_id).aggregate(sum=Sum("refund_micros"))["sum"] or 0)


def _grant(account: Account) -> Grant:
    return Grant(
        account_id=account.pk,
        key_hash=account.key_hash,
        closed_reason=account.closed_reason,
        upstream_ids=tuple(str(upstream.pk) for upstream in account.upstreams.all()),
        allowed_models=tuple(account.allowed_models),
        model_aliases=account.model_aliases,
        allow_web_search=account.allow_web_search,
        budget_micros=account.budget_micros,
        budget_tokens=account.budget_tokens,
        requests_per_minute=account.requests_per_minute,
        max_concurrent=account.max_concurrent,
        deadline=account.deadline.timestamp() if account.deadline else None,
        refund_micros=int(getattr(account, "refund_micros", None) or 0),
    )


def _published(account_id: UUID) -> Grant | None:
    document = live().get("account", str(account_id))
    return msgspec.json.decode(document, type=Grant) if document else None


def _revoke_early(account: Account) -> None:
    grant = _published(account.pk)
    if grant is None:
        return
    if account.key_hash != grant.key_hash or account.erased_at:
        live().remove("account", str(account.pk))
    elif account.closed_reason:
        closed = msgspec.structs.replace(grant, closed_reason=account.closed_reason)
        live().put("account", str(account.pk), encode(closed))


def _sync(shelf: Shelf, name: str, read: Callable[[], bytes | None]) -> None:
    """Copy a document, and again if the database changed meanwhile: no stale copy can land last."""
    wanted = read()
    while True:
        if wanted is None:
            live().remove(shelf, name)
        else:
            live().put(shelf, name, wanted)
        written, wanted = wanted, read()
        if wanted == written:
            return


def _sync_account(account_id: UUID) -> None:
    store, name = live(), str(account_id)
    if store.get("erased", name) is not None:
        return
    _sync_catalogue()
    if _published(account_id) is None and any(total := _stored_spend(account_id)):
        store.raise_spend(account_id, total)

    def read() -> bytes | None:
        account = _keyed_accounts().filter(pk=account_id).first()
        return encode(_grant(account)) if account else None

    _sync("account", name, read)
    grant = _published(account_id)
    if grant and grant.key_hash:
        store.put("key", grant.key_hash, name.encode())


def _sync_catalogue() -> None:
    def read() -> bytes:
        providers = tuple(
            Provider(
                id=str(upstream.pk),
                **msgspec.structs.asdict(upstream.endpoint),
                api_key_encrypted=upstream.api_key_encrypted,
                served_models=tuple(upstream.served_models),
                fetched_models=tuple(upstream.fetched_models),
            )
            for upstream in Upstream.objects.all()
        )
        return encode(Catalogue(providers, pricing.overrides()))

    if live().get("install", CATALOGUE) != read():
        _sync("install", CATALOGUE, read)


def _totals(exchanges: QuerySet[Exchange]) -> dict[UUID, Spend]:
    """As the meter charged them, before any refund."""
    micros = Sum("cost_micros", default=0) + Sum("refund_micros", default=0)
    rows = (
        exchanges.order_by()
        .values("account_id")
        .annotate(micros=micros, tokens=Sum(F("input_tokens") + F("output_tokens")))
    )
    return {r["account_id"]: Spend(int(r["micros"] or 0), int(r["tokens"] or 0)) for r in rows}


def _stored_spend(account_id: UUID) -> Spend:
    return _totals(Exchange.objects.filter(account_id=account_id)).get(account_id, Spend())
