"""What an admin does with webhooks, and with mail and deliveries that are stuck."""

from typing import TypeVar
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.text import camel_case_to_spaces

from assessments import audit
from assessments.lib.errors import Conflict, Refused
from assessments.models.outbox import Delivery, Mail, Outgoing, Webhook
from assessments.outbox import attempts, signing, slack, webhooks
from proxy.models.secrets import encrypt

Row = TypeVar("Row", bound=Outgoing)

_HIDDEN_PATH = "/…"


def check_target(webhook: Webhook, url: str, format_: str) -> None:
    """`webhook` is as it is stored."""
    if webhook.url_encrypted and url == webhook.url:
        if format_ != webhook.format:
            raise Refused("Give the URL again, since Slack's is never shown.")
        return
    if url.endswith(_HIDDEN_PATH):
        raise Refused("This is only the start of an address. Give all of it.")
    webhooks.check_url(url)
    slack.check_url(url, is_slack_format=format_ == Webhook.Format.SLACK)


@transaction.atomic
def save_webhook(webhook: Webhook, actor: audit.Actor) -> None:
    is_new = webhook._state.adding
    if is_new:
        webhook.secret = signing.new_secret()
    if not webhook.url.endswith(_HIDDEN_PATH):
        webhook.url_encrypted, webhook.paused_until = "", None
        if webhook.format == Webhook.Format.SLACK:
            parts = urlsplit(webhook.url)
            webhook.url_encrypted = encrypt(webhook.url)
            webhook.url = f"{parts.scheme}://{parts.netloc}{_HIDDEN_PATH}"
    # What waits was written in the other format.
    attempts.dismiss(
        Delivery.objects.filter(webhook=webhook.pk).exclude(webhook__format=webhook.format)
    )
    webhook.stopped_because = ""
    webhook.save()
    audit.record(actor, "webhook_added" if is_new else "webhook_changed", detail=str(webhook))


@transaction.atomic
def ping(webhook: Webhook, actor: audit.Actor) -> Delivery:
    audit.record(actor, "webhook_tested", detail=str(webhook))
    return webhooks.ping(webhook)


@transaction.atomic
def replace_secret(webhook: Webhook, actor: audit.Actor) -> None:
    webhook.secret = signing.new_secret()
    webhook.save(update_fields=["secret_encrypted"])
    audit.record(actor, "webhook_secret_replaced", detail=str(webhook))


@transaction.atomic
def delete_webhook(webhook: Webhook, actor: audit.Actor) -> None:
    audit.record(actor, "webhook_deleted", detail=str(webhook))
    webhook.delete()


@transaction.atomic
def retry(rows: QuerySet[Row], actor: audit.Actor) -> int:
    """Refuses what would stay queued for ever."""
    unsent = attempts.unsent(rows)
    if rows.model is Mail and not settings.MAIL_ENABLED and unsent.exists():
        raise Conflict("Mail is not set up, so nothing can be sent. Set EMAIL_URL first.")
    if rows.model is Delivery:
        waiting = unsent.exclude(event=webhooks.PING).values("webhook")
        if off := Webhook.objects.filter(is_active=False, pk__in=waiting).first():
            raise Conflict(f"The webhook “{off}” is switched off. Switch it on first.")
    return _noted(rows, attempts.retry(rows), "retried", actor)


@transaction.atomic
def dismiss(rows: QuerySet[Row], actor: audit.Actor) -> int:
    return _noted(rows, attempts.dismiss(rows), "dismissed", actor)


def _noted(rows: QuerySet[Row], count: int, verb: str, actor: audit.Actor) -> int:
    if count:
        noun = camel_case_to_spaces(rows.model.__name__).replace(" ", "_")
        audit.record(actor, f"{noun}_{verb}", detail=f"{count} in all")
    return count
