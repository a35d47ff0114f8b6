"""Mail that carries a candidate's link: the invitation, and one reminder."""

from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from assessments import audit
from assessments.enrollment import links
from assessments.models.enrollment import Enrollment, State
from assessments.models.organisation import Organisation
from assessments.models.outbox import Mail
from assessments.outbox import attempts, mail
from assessments.outbox.events import write_letter

REMIND_BEFORE_EXPIRY = timedelta(days=2)

_QUIET_AFTER_INVITATION = timedelta(days=1)
_REMINDERS_PER_SWEEP = 1000


def compose_invitations(enrollments: Iterable[Enrollment]) -> list[Mail]:
    """Unsaved, so that a long list can be written before the transaction opens."""
    if not settings.MAIL_ENABLED:
        return []
    organisation = Organisation.load()
    return [_letter(Mail.INVITATION, enrollment, organisation) for enrollment in enrollments]


def send_link(enrollment: Enrollment) -> None:
    """Takes the place of any earlier invitation that has not left yet."""
    attempts.dismiss(enrollment.mails.filter(kind__in=[Mail.INVITATION, Mail.REMINDER]))
    mail.queue(compose_invitations([enrollment]))


@transaction.atomic
def replace_and_send_link(enrollment: Enrollment, actor: audit.Actor) -> None:
    links.replace_link(enrollment, actor)
    send_link(enrollment)


def send_reminders() -> None:
    """To those who were invited by mail and have not started, once for each expiry date."""
    if not settings.MAIL_ENABLED:
        return
    now = timezone.now()
    theirs = Mail.objects.filter(enrollment=OuterRef("pk"))
    invitations = theirs.filter(kind=Mail.INVITATION, status=Mail.Status.SENT)
    waiting = Enrollment.objects.filter(
        Exists(invitations),
        ~Exists(invitations.filter(sent_at__gt=now - _QUIET_AFTER_INVITATION)),
        ~Exists(theirs.filter(kind=Mail.REMINDER, created_at__gte=now - REMIND_BEFORE_EXPIRY)),
        state__in=[State.INVITED, State.CONSENTED],
        invitation_expires_at__range=(now, now + REMIND_BEFORE_EXPIRY),
        revoked_at=None,
        restricted_at=None,
    )
    organisation = Organisation.load()
    mail.queue(
        _letter(
            Mail.REMINDER, each, organisation, f"reminder:{each.pk}:{each.invitation_expires_at}"
        )
        for each in waiting.select_related("assessment")[:_REMINDERS_PER_SWEEP]
    )


def _letter(kind: str, enrollment: Enrollment, organisation: Organisation, once: str = "") -> Mail:
    link = links.portal_url(enrollment)
    subject, text = write_letter(kind, enrollment, organisation, link)
    return mail.compose(
        enrollment.email, kind, subject, text, enrollment=enrollment, link=link, once=once
    )
