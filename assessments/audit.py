"""Who did what to whose data."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from assessments.models.audit import AuditEntry
from assessments.models.enrollment import Enrollment
from assessments.models.staff import User

VIEWED = "viewed"
# A page that polls, or a reviewer moving between tabs, is one visit.
VISIT_LENGTH = timedelta(minutes=30)


@dataclass(frozen=True)
class Actor:
    channel: AuditEntry.Channel
    user: User | None = None


SYSTEM = Actor(AuditEntry.Channel.SYSTEM)
CANDIDATE = Actor(AuditEntry.Channel.CANDIDATE)


def record(
    actor: Actor, action: str, enrollment: Enrollment | None = None, detail: str = ""
) -> None:
    """`detail` outlives erasure: it may hold field names and numbers, never a candidate's words."""
    AuditEntry.objects.create(
        user=actor.user,
        channel=actor.channel,
        action=action,
        enrollment=enrollment,
        detail=detail[:300],
    )


def record_change(actor: Actor, kind: str, name: str, changed: Collection[str] | None) -> None:
    """Audit a setting by its fields' names, never their values. `changed` is None for a new one."""
    if changed is None:
        record(actor, f"{kind}_added", detail=name)
    elif changed:
        record(actor, f"{kind}_changed", detail=f"{name}: {', '.join(sorted(changed))}")


def record_view(actor: Actor, enrollment: Enrollment, detail: str = "session") -> None:
    same_visit = enrollment.audit_entries.filter(
        action=VIEWED,
        detail=detail,
        user=actor.user,
        channel=actor.channel,
        at__gte=timezone.now() - VISIT_LENGTH,
    )
    if not same_visit.exists():
        record(actor, VIEWED, enrollment, detail)


def times_opened(enrollment: Enrollment) -> int:
    """Visits by staff to any of their work: a search result, an answer or a download counts."""
    looks = enrollment.audit_entries.filter(action__in=(VIEWED, "exported"), user__isnull=False)
    began: dict[object, datetime] = {}
    visits = 0
    for user, at in looks.order_by("at").values_list("user", "at"):
        if user not in began or at - began[user] > VISIT_LENGTH:
            began[user] = at
            visits += 1
    return visits
