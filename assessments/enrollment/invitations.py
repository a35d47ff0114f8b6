"""Mail that carries a candidate's link: the invitation, and one reminder."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from assessments import audit
from assessments.enrollment import links
from assessments.models.audit import AuditEntry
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


def why_link_is_not_mailed(enrollment: Enrollment) -> str:
    """Empty if it would be."""
    first_that_holds = (
        (not settings.MAIL_ENABLED, "mail is not set up"),
        (not enrollment.email, "they have no address"),
        (enrollment.restricted_at, "their data is waiting to be erased"),
        (enrollment.revoked_at, "their access is revoked"),
        (enrollment.state == State.DECLINED, "they declined"),
    )
    return next((reason for holds, reason in first_that_holds if holds), "")


def send_link(enrollment: Enrollment) -> None:
    _cancel_unsent([enrollment])
    if not why_link_is_not_mailed(enrollment):
        mail.queue(compose_invitations([enrollment]))


def invite_again(enrollments: Sequence[Enrollment], actor: audit.Actor) -> None:
    """A full invitation period and a new mail, for candidates who are still `invited`."""
    now = timezone.now()
    by_expiry = defaultdict(list)
    for each in enrollments:
        if (expiry := each.renewed_expiry(now)) != each.invitation_expires_at:
            each.invitation_expires_at = expiry
            by_expiry[expiry].append(each.pk)
    letters = compose_invitations(enrollments)
    invited = Enrollment.objects.filter(state=State.INVITED)
    with transaction.atomic():
        for expiry, ids in by_expiry.items():
            invited.filter(pk__in=ids).update(invitation_expires_at=expiry)
        AuditEntry.objects.bulk_create(
            AuditEntry(
                user=actor.user,
                channel=actor.channel,
                action="invited",
                enrollment=each,
                detail="again",
            )
            for each in enrollments
        )
        _cancel_unsent(enrollments)
        mail.queue(letters)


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


def _cancel_unsent(enrollments: Sequence[Enrollment]) -> None:
    """A new invitation takes the place of any that has not left yet."""
    kinds = [Mail.INVITATION, Mail.REMINDER]
    attempts.dismiss(Mail.objects.filter(enrollment__in=enrollments, kind__in=kinds))


def _letter(kind: str, enrollment: Enrollment, organisation: Organisation, once: str = "") -> Mail:
    link = links.portal_url(enrollment)
    subject, text = write_letter(kind, enrollment, organisation, link)
    return mail.compose(
        enrollment.email, kind, subject, text, enrollment=enrollment, link=link, once=once
    )
