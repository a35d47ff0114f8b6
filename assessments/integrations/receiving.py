"""Taking a webhook. Its body is never stored."""

import hashlib
from collections.abc import Mapping
from datetime import datetime

from django.core.cache import cache
from django.db import transaction
from django.utils import timezone

from assessments.integrations import applications
from assessments.integrations.registry import SYSTEMS
from assessments.integrations.system import Change
from assessments.lib.errors import Refused
from assessments.models.integrations import ApplicationEvent, Integration

MAX_BODY_BYTES = 4 * 2**20

_REFUSAL_REMEMBERED_SECONDS = 7 * 86_400


class BadSignature(Exception):
    pass


def receive(integration: Integration, headers: Mapping[str, str], body: bytes) -> None:
    """A repeat changes nothing. Raises `Refused` for a signed body that cannot be read."""
    system = SYSTEMS[integration.kind]
    if not system.is_signed(integration.webhook_secret, headers, body):
        # Anyone can send one, so it may not write to the database.
        cache.set(_refusal_key(integration), timezone.now(), _REFUSAL_REMEMBERED_SECONDS)
        raise BadSignature
    try:
        change, problem = system.read(body), ""
    except (ValueError, RecursionError) as error:
        change, problem = Change(), f"The body is not as {integration} documents it: {error}."
    delivery = headers.get(system.delivery_header, "")
    digest = hashlib.sha256(ascii(delivery).encode() + body).hexdigest()
    event = ApplicationEvent(integration=integration, digest=digest)
    with transaction.atomic():
        # This also locks the row, so that deliveries which arrive together take turns.
        exists = Integration.objects.filter(pk=integration.pk).update(last_heard_at=timezone.now())
        if exists and not integration.events.filter(digest=digest).exists():
            applications.describe(event, change)
            event.status = event.Status.SENT
            if problem:
                event.status, event.outcome = event.Status.FAILED, event.Outcome.UNREADABLE
                event.last_error = problem[:500]
            event.save()
            if event.external_id:
                applications.settle(event, change.person)
    if problem:
        raise Refused(problem)


def last_bad_signature(integration: Integration) -> datetime | None:
    refused_at: datetime | None = cache.get(_refusal_key(integration))
    return refused_at


def _refusal_key(integration: Integration) -> str:
    return f"integration-refused:{integration.pk}"
