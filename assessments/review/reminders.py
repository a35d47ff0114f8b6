"""Mail that tells a reviewer of waiting work, and one reminder."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse
from django.utils import timezone

from assessments import access
from assessments.models.audit import AuditEntry
from assessments.models.outbox import Mail
from assessments.models.staff import User
from assessments.outbox import mail
from assessments.review import queue

REMIND_AFTER = timedelta(days=3)
# So that switching mail on, or an upgrade, does not send a mail for each of an old backlog.
MAX_AGE = timedelta(days=14)
WAITING, REMINDER = "review_waiting", "review_reminder"


def mail_reviewers() -> None:
    """Safe to repeat. An admin hears only of those whom they are assigned."""
    if not settings.MAIL_ENABLED:
        return
    now = timezone.now()
    assigned = Q(assessments__isnull=False) | Q(assigned_enrollments__isnull=False)
    for reviewer in User.objects.filter(assigned, is_active=True).distinct():
        waiting = queue.waiting(reviewer).filter(access.assigned_to(reviewer), decision="")
        sent = Mail.objects.filter(enrollment=OuterRef("pk"), recipient=reviewer.email)
        told = sent.filter(kind=WAITING)
        just_assigned = AuditEntry.objects.filter(
            enrollment=OuterRef("pk"),
            action="reviewers_assigned",
            detail__contains=reviewer.email,
            at__gte=now - MAX_AGE,
        )
        is_news = Q(finished_at__gte=now - MAX_AGE) | Q(Exists(just_assigned))
        due = {
            WAITING: waiting.filter(~Exists(told), is_news),
            REMINDER: waiting.filter(
                Exists(told.filter(created_at__lte=now - REMIND_AFTER)),
                ~Exists(sent.filter(kind=REMINDER)),
            ),
        }
        for kind, enrollments in due.items():
            for enrollment in enrollments.select_related("assessment")[:200]:
                # No name: a mailbox is beyond the reach of erasure and of blind review.
                still = " still" if kind == REMINDER else ""
                news = (
                    f"{enrollment} is{still} waiting for your review of “{enrollment.assessment}”"
                )
                link = settings.PUBLIC_URL + reverse("review-summary", args=[enrollment.pk])
                text, once = f"{news}.\n\n{link}\n", f"{kind}:{enrollment.pk}"
                mail.queue(
                    [
                        mail.compose(
                            reviewer.email, kind, news, text, enrollment=enrollment, once=once
                        )
                    ]
                )
