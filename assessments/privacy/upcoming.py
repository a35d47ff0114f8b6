"""What falls due soon, in order, without loading every candidate to show a page of them."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import Any, overload
from uuid import UUID

from django.db.models import Case, F, IntegerField, OuterRef, Q, Subquery, When
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce, Greatest
from django.utils import timezone

from assessments.enrollment.terms import current_periods
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Consent, Enrollment, State
from assessments.models.organisation import Organisation
from assessments.privacy.purge import Due, coming_up

# Their dates may be brought forward. They are few, and are worked out one by one.
_EXCEPTIONS = Q(withdrawn_at__isnull=False) | Q(restricted_at__isnull=False)
_UNANSWERED = Q(state__in=(State.INVITED, State.EXPIRED), consented_at=None)
# As `erasure_dates` reads them. On SQLite, the greatest of values that include null is null.
_ACTIVITY = (
    *map(F, ("consented_at", "started_at", "submitted_at", "declined_at", "last_active_at")),
    F("summary__last_exchange_at"),
    Case(
        When(state=State.STARTED, then="deadline"), When(_UNANSWERED, then="invitation_expires_at")
    ),
)


class Upcoming(Sequence[Due]):
    """`purge.coming_up`, for a paginator. Only the order is found here: `erasure_dates` gives the
    dates that are shown, and a test holds the two together."""

    def __init__(self, until: datetime) -> None:
        self._until = until
        early = coming_up(until, Enrollment.objects.filter(_EXCEPTIONS))
        dated = [*((due.at, due.enrollment.pk) for due in early), *_ordinary()]
        self._ids = [pk for at, pk in sorted(each for each in dated if each[0] <= until)]

    def __len__(self) -> int:
        return len(self._ids)

    @overload
    def __getitem__(self, index: int) -> Due: ...

    @overload
    def __getitem__(self, index: slice) -> list[Due]: ...

    def __getitem__(self, index: int | slice) -> Due | list[Due]:
        ids = self._ids[index] if isinstance(index, slice) else [self._ids[index]]
        found = coming_up(self._until, Enrollment.objects.filter(pk__in=ids))
        return found if isinstance(index, slice) else found[0]


def _ordinary() -> Iterator[tuple[datetime, UUID]]:
    organisation = Organisation.load()
    assessments = Assessment.objects.defer("brief", "rubric")
    periods = {each.pk: current_periods(each, organisation) for each in assessments}
    others = Enrollment.objects.filter(assessment__in=list(periods)).exclude(_EXCEPTIONS)
    others = others.exclude(state=State.ERASED).order_by()
    last_active = Greatest("invited_at", *(Coalesce(moment, "invited_at") for moment in _ACTIVITY))
    rows = others.values_list(
        *("pk", "assessment", "decided_on", last_active, "content_erased_at"),
        *map(_agreed, ("retention_days", "record_retention_days")),
    )
    now = timezone.now()
    for pk, assessment, decided_on, active_at, content_erased_at, content_days, record_days in rows:
        start = datetime.combine(decided_on, time.min, UTC) if decided_on else active_at
        content = start + _shorter(periods[assessment].content, content_days)
        record = start + _shorter(periods[assessment].record, record_days)
        yield record if content_erased_at or record <= max(content, now) else content, pk


def _shorter(current: int, agreed: int | None) -> timedelta:
    return timedelta(days=current if agreed is None else min(current, agreed))


def _agreed(term: str) -> Any:
    latest = Consent.objects.filter(enrollment=OuterRef("pk")).order_by("-pk")
    return Subquery(latest.values(days=Cast(KT(f"terms__{term}"), IntegerField()))[:1])
