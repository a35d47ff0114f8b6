"""Changing providers and prices, so that the gateway hears of it."""

from collections.abc import Collection
from functools import partial

import httpx
from django.db import transaction
from django.utils import timezone

from assessments import audit
from assessments.enrollment.accounts import sync_assessment
from assessments.lib.errors import Conflict
from assessments.providers import presets, prices
from assessments.providers.connection_test import Diagnosis, check_endpoint
from proxy.accounts import publish_catalogue, publish_upstream
from proxy.encryption import UnreadableSecret
from proxy.models import PriceOverride, Upstream
from proxy.protocols.values import is_storable

MAX_FETCHED_MODELS = 1000
# What a page may spend on corrections. A sweep does the rest.
MAX_CORRECTING_SECONDS = 2

KEY_NEEDED_AGAIN = "Enter the key again: a saved key is never sent to a different host."


def complete_and_check(upstream: Upstream, secret: str | None) -> dict[str, str]:
    """Completes unsaved settings, and gives what is wrong by field. None keeps the saved secret."""
    stored = Upstream.objects.filter(pk=upstream.pk).first()
    presets.complete(upstream, stored.endpoint if stored else None)
    if secret is not None:
        upstream.api_key = secret
    if found := presets.problems(upstream, secret):
        return found
    # Pointing a provider at one's own server would otherwise reveal its saved key.
    keeps_key = secret is None and upstream.api_key_encrypted
    return (
        {"api_key": KEY_NEEDED_AGAIN} if keeps_key and stored and _moved(stored, upstream) else {}
    )


def _moved(stored: Upstream, upstream: Upstream) -> bool:
    # Away from its cloud, a file of credentials would be sent as if it were a key.
    left_cloud = stored.endpoint.is_cloud and stored.service != upstream.service
    return left_cloud or _origin(stored.base_url) != _origin(upstream.base_url)


def _recipient(upstream: Upstream) -> tuple[str, str, str]:
    """Who receives the calls, and so which notices cover them."""
    return upstream.kind, upstream.base_url, upstream.endpoint.operator


def _origin(base_url: str) -> tuple[str, bytes]:
    url = httpx.URL(base_url)
    return url.scheme, url.netloc


@transaction.atomic
def save_upstream(upstream: Upstream, actor: audit.Actor, changed: Collection[str] = ()) -> None:
    is_new = upstream._state.adding
    stored = Upstream.objects.filter(pk=upstream.pk).first()
    if stored and _moved(stored, upstream):
        # An assistant's own key was for the old host too.
        upstream.assistant_settings.update(api_key_encrypted="")
    differs = stored is not None and _recipient(stored) != _recipient(upstream)
    upstream.fetched_models = stored.fetched_models if stored and not differs else []
    upstream.tested_at = stored.tested_at if stored and _same_account(stored, upstream) else None
    upstream.refused_options = {}
    upstream.save()
    audit.record_change(actor, "provider", upstream.name, None if is_new else changed)
    publish_upstream(upstream)
    _correct_spend()
    if differs:
        for assessment in upstream.assessments.all():
            sync_assessment(assessment)


def users_of(upstream: Upstream) -> list[str]:
    return [
        *(f"the assessment “{assessment}”" for assessment in upstream.assessments.all()),
        *(f"the model role “{role.role}”" for role in upstream.model_roles.all()),
        *(f"the assistant of “{own.assessment}”" for own in upstream.assistant_settings.all()),
    ]


@transaction.atomic
def delete_upstream(upstream: Upstream, actor: audit.Actor) -> None:
    if users := users_of(upstream):
        raise Conflict(f"This provider is still used by {', '.join(users[:5])}.")
    audit.record(actor, "provider_deleted", detail=upstream.name)
    publish_upstream(upstream)
    upstream.delete()


def check_connection(upstream: Upstream, model: str = "") -> Diagnosis:
    """Keeps the list of models that it fetches, if the provider is saved with this address."""
    try:
        found = check_endpoint(upstream.endpoint, upstream.api_key, model)
    except UnreadableSecret as error:
        return Diagnosis("key", f"{error} Enter the key again.")
    stored = Upstream.objects.filter(pk=upstream.pk).first()
    if stored and _same_account(stored, upstream):
        Upstream.objects.filter(pk=stored.pk).update(tested_at=timezone.now() if found.ok else None)
    if found.ok and not (model or upstream.endpoint.is_cloud):
        names = [name for name in found.models if 0 < len(name) <= 200 and is_storable(name)]
        upstream.fetched_models = names[:MAX_FETCHED_MODELS]
        saved = Upstream.objects.filter(
            pk=upstream.pk, kind=upstream.kind, base_url=upstream.base_url
        )
        if saved.update(fetched_models=upstream.fetched_models):
            publish_catalogue()
    return found


def _same_account(stored: Upstream, upstream: Upstream) -> bool:
    return (stored.endpoint, stored.api_key_encrypted) == (
        upstream.endpoint,
        upstream.api_key_encrypted,
    )


def _correct_spend() -> None:
    transaction.on_commit(partial(prices.correct_assumed_spend, MAX_CORRECTING_SECONDS))


@transaction.atomic
def save_price(price: PriceOverride, actor: audit.Actor, changed: Collection[str] = ()) -> None:
    is_new = price._state.adding
    price.save()
    audit.record_change(actor, "price", price.model, None if is_new else changed)
    publish_catalogue()
    _correct_spend()


@transaction.atomic
def delete_price(price: PriceOverride, actor: audit.Actor) -> None:
    audit.record(actor, "price_deleted", detail=price.model)
    price.delete()
    publish_catalogue()
