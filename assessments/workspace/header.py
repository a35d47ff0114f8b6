"""What stands above every tab of the workspace, and the timeline that several tabs share."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from assessments import access, masking
from assessments.checks import results
from assessments.checks.curve import Curve, curve
from assessments.enrollment.accounts import limit_of
from assessments.enrollment.terms import records_workspace
from assessments.llm.roles import is_assigned
from assessments.models.enrollment import Enrollment
from assessments.models.insights import Analysis, Question
from assessments.models.llm import Role
from assessments.privacy.erasure_dates import erasure_dates
from assessments.review import queue
from assessments.timeline import drawing
from assessments.transcript.counts import turn_counts
from assessments.workspace.check_curve import draw_curve
from assessments.workspace.last_run import last_run_words

TAB_NAMES = {
    "summary": "Summary",
    "session": "Session",
    "code": "Code",
    "checks": "Checks",
    "submission": "Submission",
    "guide": "Guide",
    "interview": "Interview",
    "insights": "Insights",
    "ask": "Ask",
    "exchanges": "Raw exchanges",
}


def workspace_context(request: HttpRequest, enrollment: Enrollment, tab: str) -> dict[str, Any]:
    """For templates that extend `review/workspace_base.html`.

    `enrollment` comes from `access.open_session`, and `tab` is a key of `TAB_NAMES`. Pass all of
    the candidate's text through `mask`.
    """
    user = access.staff_user(request)
    blind = masking.is_blind(user, enrollment)
    name = masking.display_name(enrollment, blind=blind)
    mask = masking.masker(enrollment, blind=blind)
    summary = getattr(enrollment, "summary", None)
    offered = _offered_tabs(enrollment)
    return {
        "title": name,
        "enrollment": enrollment,
        "assessment": enrollment.assessment,
        "candidate_name": name,
        "blind": blind,
        "mask": mask,
        "tab": tab,
        "tabs": [
            (label, reverse(f"review-{key}", args=[enrollment.pk]), key == tab)
            for key, label in TAB_NAMES.items()
            if key == tab or offered.get(key, True)
        ],
        "has_checks": offered["checks"],
        "has_code": offered["code"],
        "summary": summary,
        "tools": [mask(tool) for tool in summary.tools] if summary else [],
        "content_kept_until": erasure_dates(enrollment).content,
        "next_in_queue": queue.next_after(user, enrollment),
    }


def _offered_tabs(enrollment: Enrollment) -> dict[str, bool]:
    """A feature that is switched off has no tab, unless it left something to read."""
    analysed, task = enrollment.assessment.model_analysis, enrollment.task_version
    return {
        "code": records_workspace(enrollment) or enrollment.snapshots.exists(),
        "checks": results.has_checks(enrollment),
        "insights": (analysed and is_assigned(Role.SUMMARY))
        or Analysis.objects.filter(enrollment=enrollment).exists(),
        "ask": (analysed and is_assigned(Role.ASK))
        or Question.objects.filter(enrollment=enrollment).exists(),
        "guide": bool(task and (task.guide or task.solution_id or task.clarifications)),
        "exchanges": enrollment.recorded,
    }


def timeline_context(
    enrollment: Enrollment, checked: Curve | None, *, detailed: bool = False
) -> dict[str, Any]:
    """For `timeline/timeline.html`."""
    session, code, exchanges = (
        reverse(f"review-{name}", args=[enrollment.pk]) for name in ("session", "code", "exchanges")
    )
    questions = reverse("review-summary", args=[enrollment.pk]) + "#questions"
    links = drawing.Links(session, code, f"{exchanges}?failed=1" if detailed else "", questions)
    timeline = drawing.draw(enrollment, links)
    return {
        "timeline": timeline,
        "curve": timeline and checked and draw_curve(enrollment, checked, timeline, code),
    }


def overview_context(enrollment: Enrollment, *, blind: bool) -> dict[str, Any]:
    """For `review/_overview.html`. It gives no time limit, which would show an accommodation."""
    context = timeline_context(enrollment, curve(enrollment), detailed=True)
    summary = getattr(enrollment, "summary", None)
    if summary is None:
        return context
    mask = masking.masker(enrollment, blind=blind)
    hooked = enrollment.assessment.allow_cursor_hooks
    reports = enrollment.account.exchanges.filter(operation="report").count() if hooked else 0
    return context | {
        "summary": summary,
        "calls": summary.exchanges - reports,
        "reports": reports,
        "tools": [mask(tool) for tool in summary.tools],
        "model_names": [mask(name) for name in summary.model_names],
        "counts": turn_counts(enrollment),
        "last_run": last_run_words(enrollment),
        "budget_micros": limit_of(enrollment, "budget_micros"),
    }
