"""Tells other systems of each state change. Payloads hold ids and states, never a name."""

import json
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from assessments import audit
from assessments.lib import http
from assessments.lib.errors import Refused
from assessments.lib.leases import Lease
from assessments.models.enrollment import Enrollment, State
from assessments.models.outbox import Delivery, Webhook
from assessments.outbox import attempts, mail, signing, slack
from proxy.encryption import UnreadableSecret

PAYLOAD_VERSION = 1
EVENTS = [f"enrollment.{state}" for state in State.values]
PING = "ping"

_SLACK_GAP = Lease("paused_until", timedelta(seconds=1))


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
    delivery = _delivery(webhook, PING, None)
    delivery.save()
    return delivery


def _delivery(webhook: Webhook, event: str, enrollment: Enrollment | None) -> Delivery:
    if webhook.format == Webhook.Format.SLACK:
        payload = slack.message(enrollment)
    else:
        payload = _standard_payload(event, enrollment)
    return Delivery(webhook=webhook, enrollment=enrollment, event=event, payload=payload)


def _standard_payload(event: str, enrollment: Enrollment | None) -> dict[str, Any]:
    data = {}
    if enrollment:
        data = {
            "id": str(enrollment.id),
            "assessment": enrollment.assessment.slug,
            "state": str(enrollment.state),
        }
    now = timezone.now().isoformat()
    return {"type": event, "version": PAYLOAD_VERSION, "timestamp": now, "data": data}


def send_due_deliveries() -> None:
    # A test is sent even to a webhook that is off, so that it can be tried before it is used.
    rows = Delivery.objects.filter(Q(webhook__is_active=True) | Q(event=PING))
    if not attempts.due(rows).exists():
        return
    # Apart, so that nothing waits behind Slack's one message a second.
    for format_ in Webhook.Format:
        alike = rows.filter(webhook__format=format_).select_related("webhook")
        for delivery in attempts.take_due(alike):
            _send(delivery)


def _send(delivery: Delivery) -> None:
    webhook = delivery.webhook
    is_slack = webhook.format == Webhook.Format.SLACK
    if is_slack and not _take_turn(delivery):
        return
    try:
        answer = _post(delivery)
    except (Refused, UnreadableSecret) as refusal:
        attempts.fail(delivery, str(refusal), for_good=True, response_status=None)
    except http.Unreachable as error:
        attempts.fail(delivery, str(error), response_status=None)
        attempts.hold_back(webhook.deliveries.all(), str(error))
    else:
        (_record_slack_answer if is_slack else _record_answer)(delivery, answer)


def _take_turn(delivery: Delivery) -> bool:
    """Waits out the gap between messages. A longer pause puts the queue off instead."""
    webhook = delivery.webhook
    row = Webhook.objects.filter(pk=webhook.pk)
    wait = (webhook.paused_until - timezone.now()) if webhook.paused_until else timedelta()
    if timedelta() < wait <= _SLACK_GAP.length:
        time.sleep(wait.total_seconds())
    if _SLACK_GAP.take(row):
        return True
    until = row.values_list("paused_until", flat=True).first() or timezone.now()
    attempts.postpone(delivery, webhook.deliveries.all(), until)
    return False


def _post(delivery: Delivery) -> http.Answer:
    webhook = delivery.webhook
    body = json.dumps(delivery.payload, sort_keys=True).encode()
    headers = {"Content-Type": "application/json"}
    if webhook.format == Webhook.Format.STANDARD:
        headers |= signing.signed_headers(webhook.secret, str(delivery.id), int(time.time()), body)
    private = settings.ALLOW_PRIVATE_WEBHOOKS
    return http.guarded_call("POST", webhook.target, headers, body, allow_private=private)


def _record_answer(delivery: Delivery, answer: http.Answer) -> None:
    status = answer.status
    if 200 <= status < 300:
        attempts.succeed(delivery, response_status=status)
        return
    error = f"The target answered {status}."
    if 300 <= status < 400:
        error += " Redirects are not followed: use the final URL."
    if status == 410:  # the specification's way to unsubscribe
        _switch_off(delivery, error, status)
    else:
        attempts.fail(delivery, error, response_status=status)


def _record_slack_answer(delivery: Delivery, answer: http.Answer) -> None:
    status, code = answer.status, slack.error_code(answer.body)
    error = f"Slack answered {status}{f' ({code})' if code else ''}."
    # From its answer, since Slack may have counted the message only just now.
    until = timezone.now() + (answer.retry_after if status == 429 else _SLACK_GAP.length)
    Webhook.objects.filter(pk=delivery.webhook_id).update(paused_until=until)
    if status == 429:
        attempts.postpone(delivery, delivery.webhook.deliveries.all(), until, error)
    elif slack.is_gone(status, code):
        _switch_off(delivery, error, status)
    elif 200 <= status < 300:
        attempts.succeed(delivery, response_status=status)
    else:
        for_good = slack.is_bad_message(status, code)
        attempts.fail(delivery, error, for_good=for_good, response_status=status)


@transaction.atomic
def _switch_off(delivery: Delivery, cause: str, status: int) -> None:
    webhook = delivery.webhook
    error = f"{cause} The webhook has been switched off."
    attempts.fail(delivery, error, for_good=True, response_status=status)
    active = Webhook.objects.filter(pk=webhook.pk, is_active=True)
    if active.update(is_active=False, stopped_because=cause):
        audit.record(audit.SYSTEM, "webhook_switched_off", detail=f"{webhook}: {cause}")
        page = reverse("admin:assessments_webhook_change", args=[webhook.pk])
        mail.notify_admins(
            f"The webhook “{webhook}” has been switched off",
            f"{cause} It hears of nothing until you correct its URL and switch it on again:\n\n"
            f"{settings.PUBLIC_URL}{page}\n",
        )
