"""The Checks tab, and the result as the other tabs give it."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from assessments import access
from assessments.checks import results
from assessments.checks.changed_tests import changed_tests
from assessments.code_view.file_tree import path_key
from assessments.diffs.display import readable
from assessments.lib.formatting import first_few
from assessments.masking import Mask
from assessments.models.enrollment import Enrollment
from assessments.models.snapshots import Snapshot
from assessments.submission.submit import latest_submission
from assessments.transcript.clock import Clock
from assessments.workspace.guide import questions_context
from assessments.workspace.header import workspace_context
from assessments.workspace.submission import asked_for, versions_of

MAX_TESTS_NAMED = 2


@access.staff_page
@require_safe
def checks_tab(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    context = workspace_context(request, enrollment, "checks")
    mask = context["mask"]
    if submission := asked_for(request, enrollment):
        context |= {
            "submission": submission,
            "versions": versions_of(enrollment),
            "result": results.for_submission(submission, mask),
            **questions_context(enrollment, mask, Clock.of(enrollment)),
            "earlier": results.earlier(submission, mask),
            "changed_tests": [
                (readable(mask(test.path)), path_key(test.path), test.deleted)
                for test in changed_tests(submission)
            ],
        }
    return render(request, "checks/tab.html", context)


def result_context(enrollment: Enrollment, mask: Mask) -> dict[str, Any]:
    """For `review/_result.html`."""
    submission = latest_submission(enrollment)
    return {
        "submission": submission,
        "result": submission and results.for_submission(submission, mask),
    }


def step_result_context(snapshot: Snapshot, mask: Mask) -> dict[str, Any]:
    """For `checks/_step.html`: the result at a step, against the step before if that was run."""
    if not results.has_checks(snapshot.enrollment):
        return {}
    now = results.for_snapshot(snapshot, mask)
    context = {"step_pills": "checks/_step.html", "step_result": now}
    if now is None or now.passed is None or snapshot.previous is None:
        return context
    before = results.for_snapshot(snapshot.previous, mask)
    if before is None or before.passed is None:
        return context
    passing, passed = ({t.name for t in r.tests if t.outcome == "passed"} for r in (now, before))
    return context | {
        "passed_before": before.passed,
        "now_passing": _named(passing - passed),
        "now_failing": _named(passed - passing),
    }


def _named(tests: set[str]) -> str:
    return first_few([name.rpartition(".")[2] or name for name in sorted(tests)], MAX_TESTS_NAMED)
