"""Failures that have lasted, and so need an admin."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from assessments.lib.formatting import counted
from assessments.models.integrations import ApplicationEvent, ApplicationNote, Integration
from assessments.outbox import attempts, mail

LASTS_AFTER = timedelta(minutes=5)


def notes_of(integration: Integration) -> QuerySet[ApplicationNote]:
    return ApplicationNote.objects.filter(application__integration=integration)


def lasting_trouble(integration: Integration) -> str:
    now = timezone.now()
    lasting = (
        Q(status=ApplicationNote.Status.FAILED)
        | Q(created_at__lte=now - LASTS_AFTER)
        # The system asked for a long wait. A row that is being tried is leased for less.
        | Q(due_at__gt=now + 2 * LASTS_AFTER)
    )
    events: QuerySet[ApplicationEvent] = attempts.troubled(integration.events.filter(lasting))
    parts = []
    if count := events.count():
        parts.append(f"{counted(count, 'event')} from {integration} could not be carried out.")
    if count := attempts.troubled(notes_of(integration).filter(lasting)).count():
        parts.append(f"{counted(count, 'note')} could not be written to {integration}.")
    return " ".join(parts)


def tell_admins(integration: Integration) -> None:
    """Once a day at most. The causes stay on the page, since they may concern a person."""
    if news := lasting_trouble(integration):
        page = settings.PUBLIC_URL + reverse("integration", args=[integration.pk])
        mail.notify_admins(
            f"The connection to {integration} needs attention",
            f"{news} This page has each cause, and a way to try again:\n\n{page}\n",
            once=f"integration:{integration.pk}:{timezone.localdate()}",
        )
