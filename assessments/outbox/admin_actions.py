"""What an admin does with webhooks, and with mail and deliveries that are stuck."""

from typing import TypeVar

from django.db import transaction
from django.db.models import QuerySet

from assessments import audit
from assessments.models.outbox import Outgoing, Webhook
from assessments.outbox import attempts, signing

Row = TypeVar("Row", bound=Outgoing)


@transaction.atomic
def save_webhook(webhook: Webhook, actor: audit.Actor) -> None:
    is_new = webhook._state.adding
    if is_new:
        webhook.secret = signing.new_secret()
    webhook.save()
    audit.record(actor, "webhook_added" if is_new else "webhook_changed", detail=str(webhook))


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
    return _noted(rows, attempts.retry(rows), "retried", actor)


@transaction.atomic
def dismiss(rows: QuerySet[Row], actor: audit.Actor) -> int:
    return _noted(rows, attempts.dismiss(rows), "dismissed", actor)


def _noted(rows: QuerySet[Row], count: int, verb: str, actor: audit.Actor) -> int:
    if count:
        audit.record(actor, f"{rows.model._meta.model_name}_{verb}", detail=f"{count} in all")
    return count
