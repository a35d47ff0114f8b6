"""Tells other systems of each state change. Payloads hold ids and states, never a name."""

import json
import time
from collections.abc import Sequence

from django.conf import settings
from django.utils import timezone

from assessments.lib import http
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment, State
from assessments.models.outbox import Delivery, Webhook
from assessments.outbox import attempts, signing
from proxy.encryption import UnreadableSecret

PAYLOAD_VERSION = 1
EVENTS = [f"enrollment.{state}" for state in State.values]


def check_url(url: str) -> None:
    http.check_url(url, allow_private=settings.ALLOW_PRIVATE_WEBHOOKS)


def announce(enrollments: Sequence[Enrollment]) -> None:
    """Queues each enrollment's present state for every webhook that wants it."""
    deliveries = [
        _delivery(webhook, event, enrollment)
        for webhook in Webhook.objects.filter(is_active=True)
        for enrollment in enrollments
        if not enrollment.is_trial
        and (event := f"enrollment.{enrollment.state}") in (webhook.events or EVENTS)
    ]
    Delivery.objects.bulk_create(deliveries, batch_size=500)


def ping(webhook: Webhook) -> Delivery:
    delivery = _delivery(webhook, "ping", None)
    delivery.save()
    return delivery


def _delivery(webhook: Webhook, event: str, enrollment: Enrollment | None) -> Delivery:
    data = {}
    if enrollment:
        data = {
            "id": str(enrollment.id),
            "assessment": enrollment.assessment.slug,
            "state": str(enrollment.state),
        }
    now = timezone.now().isoformat()
    payload = {"type": event, "version": PAYLOAD_VERSION, "timestamp": now, "data": data}
    return Delivery(webhook=webhook, enrollment=enrollment, event=event, payload=payload)


def send_due_deliveries() -> None:
    rows = Delivery.objects.filter(webhook__is_active=True).select_related("webhook")
    for delivery in attempts.take_due(rows):
        try:
            status = _post(delivery)
        except (Refused, UnreadableSecret) as refusal:
            attempts.fail(delivery, str(refusal), for_good=True, response_status=None)
        except http.Unreachable as error:
            attempts.fail(delivery, str(error), response_status=None)
            attempts.hold_back(delivery.webhook.deliveries.all(), str(error))
        else:
            _record_answer(delivery, status)


def _post(delivery: Delivery) -> int:
    webhook = delivery.webhook
    body = json.dumps(delivery.payload, sort_keys=True).encode()
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "Hermes",
        **signing.signed_headers(webhook.secret, str(delivery.id), int(time.time()), body),
    }
    private = settings.ALLOW_PRIVATE_WEBHOOKS
    with http.guarded_stream(
        "POST", webhook.url, content=body, headers=headers, allow_private=private
    ) as reply:
        return reply.status_code


def _record_answer(delivery: Delivery, status: int) -> None:
    if 200 <= status < 300:
        attempts.succeed(delivery, response_status=status)
        return
    error = f"The target answered {status}."
    if 300 <= status < 400:
        error += " Redirects are not followed: use the final URL."
    if gone := status == 410:  # the specification's way to unsubscribe
        error += " The webhook has been switched off."
        Webhook.objects.filter(pk=delivery.webhook_id).update(is_active=False)
    attempts.fail(delivery, error, for_good=gone, response_status=status)
