"""The cap on what a whole assessment may cost. It stops new starts, and never anyone at work."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import F, QuerySet, Sum

from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment
from assessments.models.llm import ModelCall, ModelCallSubject


def spent(assessment: Assessment) -> int:
    """Candidates' and trials' calls, and Hermes's own about them, as far as they are stored."""
    return assessment.erased_spend_micros + _cost_of(assessment.enrollments.all())


def is_reached(assessment: Assessment) -> bool:
    cap = assessment.spend_cap_micros
    return cap is not None and spent(assessment) >= cap


def keep_spend(erased: Iterable[Enrollment]) -> None:
    """Call once, just before their content goes, or erasing would make room under the cap."""
    by_assessment: dict[UUID, list[UUID]] = {}
    for enrollment in erased:
        by_assessment.setdefault(enrollment.assessment_id, []).append(enrollment.pk)
    for assessment_id, ids in by_assessment.items():
        cost = _cost_of(Enrollment.objects.filter(pk__in=ids))
        rows = Assessment.objects.filter(pk=assessment_id)
        rows.update(erased_spend_micros=F("erased_spend_micros") + cost)


def own_calls_micros(enrollments: QuerySet[Enrollment]) -> int:
    about_them = ModelCallSubject.objects.filter(enrollment__in=enrollments.values("pk"))
    own_calls = ModelCall.objects.filter(pk__in=about_them.values("call"))
    return int(own_calls.aggregate(cost=Sum("cost_micros", default=0))["cost"])


def _cost_of(enrollments: QuerySet[Enrollment]) -> int:
    theirs = enrollments.aggregate(cost=Sum("summary__cost_micros", default=0))
    return int(theirs["cost"]) + own_calls_micros(enrollments)
