"""Two to four candidates beside each other, by requirement and by criterion."""

from contextlib import suppress
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from assessments import access, audit, masking
from assessments.checks import results
from assessments.models.rubric import PROCESS, RESULT, about
from assessments.review import cohort, scores
from assessments.submission.submit import latest_submission

MIN_CANDIDATES, MAX_CANDIDATES = 2, 4


@access.staff_page
@require_safe
def side_by_side(request: HttpRequest, slug: str) -> HttpResponse:
    user = access.staff_user(request)
    assessment = access.open_assessment(request, slug)
    ids = []
    for given in request.GET.getlist("candidate")[: MAX_CANDIDATES + 1]:
        with suppress(ValueError):
            ids.append(UUID(given))
    chosen = cohort.members(user, assessment).filter(pk__in=ids)[: MAX_CANDIDATES + 1]
    rows = sorted(
        cohort.rows_of(user, assessment, chosen), key=lambda row: ids.index(row.enrollment.pk)
    )
    if not MIN_CANDIDATES <= len(rows) <= MAX_CANDIDATES:
        messages.error(request, "Tick two to four candidates to see them side by side.")
        return redirect("review-cohort", slug)
    checked = []
    for row in rows:
        audit.record_view(access.actor_of(request), row.enrollment, "side by side")
        submission = latest_submission(row.enrollment) if row.readable else None
        mask = masking.mask_for(user, row.enrollment)
        checked.append(submission and results.for_submission(submission, mask))
    met = [
        {each.name: each for each in result.requirements} if result and result.total else {}
        for result in checked
    ]
    criteria = scores.criteria_of(assessment.rubric, (card for row in rows for card in row.cards))
    context = {
        "title": "Side by side",
        "assessment": assessment,
        "tab": "cohort",
        "rows": rows,
        "checked": checked if any(checked) else [],
        "requirements": [
            (name, [each.get(name) for each in met])
            for name in dict.fromkeys(name for each in met for name in each)
        ],
        "sides": [
            {
                "name": side.capitalize(),
                "scores": [(row, scores.score_of(row.cards, side)) for row in rows],
                "criteria": [
                    (each["name"], [row.levels(each["key"]) for row in rows])
                    for each in criteria
                    if about(each) == side
                ],
            }
            for side in (RESULT, PROCESS)
        ],
    }
    return render(request, "review/side_by_side.html", context)
