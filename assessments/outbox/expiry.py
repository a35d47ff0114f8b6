"""Log rows about a candidate go with their hiring record. These are the others."""

from datetime import timedelta

from django.utils import timezone

from assessments.models.outbox import Delivery, Mail

KEPT_DAYS = 90


def delete_old_rows() -> None:
    """Staff links, provider alerts, test mails and pings, delivered or not."""
    cutoff = timezone.now() - timedelta(days=KEPT_DAYS)
    for log in (Mail, Delivery):
        log.objects.filter(enrollment=None, created_at__lt=cutoff).delete()
