"""Changing providers and prices, so that the gateway hears of it."""

from collections.abc import Collection

import httpx
from django.db import transaction

from assessments import audit
from assessments.enrollment.accounts import sync_assessment
from assessments.lib.errors import Conflict
from assessments.providers.connection_test import Diagnosis, check_provider
from proxy.accounts import publish_catalogue, publish_upstream
from proxy.encryption import UnreadableSecret
from proxy.models import PriceOverride, Upstream

KEY_NEEDED_AGAIN = "Enter the key again: a saved key is never sent to a different host."


def moves_key(upstream: Upstream, base_url: str) -> bool:
    """Pointing a provider at one's own server would otherwise reveal its saved key."""
    return bool(upstream.api_key_encrypted) and _origin(upstream.base_url) != _origin(base_url)


def _origin(base_url: str) -> tuple[str, bytes]:
    url = httpx.URL(base_url)
    return url.scheme, url.netloc


@transaction.atomic
def save_upstream(upstream: Upstream, actor: audit.Actor, changed: Collection[str] = ()) -> None:
    is_new = upstream._state.adding
    stored = Upstream.objects.filter(pk=upstream.pk).first()
    if stored and _origin(stored.base_url) != _origin(upstream.base_url):
        # An assistant's own key was for the old host too.
        upstream.assistant_settings.update(api_key_encrypted="")
    upstream.save()
    audit.record_change(actor, "provider", upstream.name, None if is_new else changed)
    publish_upstream(upstream)
    if "base_url" in changed:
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
    try:
        return check_provider(upstream.kind, upstream.base_url, upstream.api_key, model)
    except UnreadableSecret as error:
        return Diagnosis("key", f"{error} Enter the key again.")


@transaction.atomic
def save_price(price: PriceOverride, actor: audit.Actor, changed: Collection[str] = ()) -> None:
    is_new = price._state.adding
    price.save()
    audit.record_change(actor, "price", price.model, None if is_new else changed)
    publish_catalogue()


@transaction.atomic
def delete_price(price: PriceOverride, actor: audit.Actor) -> None:
    audit.record(actor, "price_deleted", detail=price.model)
    price.delete()
    publish_catalogue()
