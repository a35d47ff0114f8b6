"""What stands above every tab of the workspace: who, the totals and the timeline."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from assessments import access, masking
from assessments.enrollment.accounts import limit_of
from assessments.models.enrollment import Enrollment
from assessments.privacy.erasure_dates import erasure_dates
from assessments.review import queue
from assessments.transcript.counts import TEST_RAN, TURN_COUNTS
from assessments.workspace import timeline


def workspace_context(request: HttpRequest, enrollment: Enrollment, tab: str) -> dict[str, Any]:
    """For templates that extend `review/workspace_base.html`.

    `enrollment` comes from `access.open_session`. `tab` is "session", "submission", "insights",
    "ask" or "exchanges". Pass all of the candidate's text through `mask`.
    """
    user = access.staff_user(request)
    blind = masking.is_blind(user, enrollment)
    name = masking.display_name(enrollment, blind=blind)
    return {
        "title": name,
        "enrollment": enrollment,
        "assessment": enrollment.assessment,
        "candidate_name": name,
        "blind": blind,
        "mask": masking.masker(enrollment, blind=blind),
        "tab": tab,
        "content_kept_until": erasure_dates(enrollment).content,
        "next_in_queue": queue.next_after(user, enrollment),
        **overview_context(enrollment, blind=blind),
    }


def overview_context(enrollment: Enrollment, *, blind: bool) -> dict[str, Any]:
    """For `review/_overview.html`."""
    summary = getattr(enrollment, "summary", None)
    if summary is None:
        return {"summary": None}
    mask = masking.masker(enrollment, blind=blind)
    minutes = enrollment.assessment.duration_minutes
    session_url = reverse("review-session", args=[enrollment.pk])
    failures_url = reverse("review-exchanges", args=[enrollment.pk]) + "?failed=1"
    last_test = enrollment.turns.filter(TEST_RAN).last()
    return {
        "summary": summary,
        "tools": [mask(tool) for tool in summary.tools],
        "model_names": [mask(name) for name in summary.model_names],
        "counts": enrollment.turns.aggregate(**TURN_COUNTS),
        "last_test_passed": last_test and last_test.passed,
        "seconds_allowed": minutes and (minutes + enrollment.extra_minutes) * 60,
        "budget_micros": limit_of(enrollment, "budget_micros"),
        "timeline": timeline.draw(enrollment, summary, session_url, failures_url),
    }
