"""The top bar: the admin arranged by task rather than by table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from assessments.admin.alerts import current_alerts
from assessments.models.assessment import Assessment
from assessments.models.staff import User
from assessments.privacy.requests import open_requests
from assessments.review.queue import waiting_count

# Label, URL name, and the starts of the paths that belong to it.
_ADMIN_SECTIONS = [
    ("Overview", "admin:index", ()),
    ("To review", "review-queue", ("review/",)),
    (
        "Assessments",
        "admin:assessments_assessment_changelist",
        ("assessments/assessment/", "cohorts/", "judge/"),
    ),
    (
        "Candidates",
        "admin:assessments_enrollment_changelist",
        ("assessments/enrollment/", "candidates/", "proxy/exchange/"),
    ),
    ("Privacy", "privacy", ("privacy/",)),
    ("Settings", "settings", ("settings/", "assessments/", "proxy/")),
]
_REVIEWER_SECTIONS = [
    ("To review", "review-queue", ("review/",)),
    ("Assessments", "review-cohorts", ("cohorts/", "judge/")),
]
_COUNTS: dict[str, Callable[[User], int]] = {
    "review-queue": waiting_count,
    "privacy": lambda admin: open_requests().count(),
}


@dataclass
class Section:
    label: str
    url: str
    current: bool = False
    count: int = 0


def navigation(request: HttpRequest) -> dict[str, Any]:
    """A context processor. The values are callables, so pages without the bar pay nothing."""
    return {
        "sections": lambda: _sections(request),
        "alerts": lambda: current_alerts() if getattr(request.user, "is_admin", False) else [],
        "has_sample_data": lambda: Assessment.objects.filter(is_sample=True).exists(),
    }


def _sections(request: HttpRequest) -> list[Section]:
    if not isinstance(request.user, User):
        return []
    place = request.path.removeprefix("/admin/")
    sections: list[Section] = []
    for label, name, prefixes in _ADMIN_SECTIONS if request.user.is_admin else _REVIEWER_SECTIONS:
        url = reverse(name)
        matches = request.path == url or place.startswith(prefixes)
        current = matches and not any(section.current for section in sections)
        count = _COUNTS[name](request.user) if name in _COUNTS else 0
        sections.append(Section(label, url, current, count))
    return sections
