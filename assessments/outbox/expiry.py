"""Log rows about a candidate go with their hiring record. These are the others."""

from datetime import timedelta

from django.utils import timezone

from assessments.models.integrations import ApplicationEvent
from assessments.models.outbox import Delivery, Mail
from proxy.archive.pacing import delete_in_steps

KEPT_DAYS = 90
# These are about people who were never invited, so they go sooner.
EVENTS_KEPT_DAYS = 30


def delete_old_rows() -> None:
    """Staff links, provider alerts, test mails and pings, delivered or not."""
    cutoff = timezone.now() - timedelta(days=KEPT_DAYS)
    for log in (Mail, Delivery):
        delete_in_steps(log.objects.filter(enrollment=None, created_at__lt=cutoff))
    cutoff = timezone.now() - timedelta(days=EVENTS_KEPT_DAYS)
    delete_in_steps(ApplicationEvent.objects.filter(enrollment=None, created_at__lt=cutoff))
