"""The pages that list candidates: the queue, a cohort, and a search across one."""

from typing import Any

from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from assessments import access, audit, masking
from assessments.lib.csv_export import csv_response
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment, State
from assessments.models.review import Scorecard
from assessments.models.staff import User
from assessments.models.turn import Turn
from assessments.review import cohort, queue, scores
from assessments.workspace import charts, query_params, search, turn_windows

SHORT_LIST = 20


@access.staff_page
@require_safe
def queue_page(request: HttpRequest) -> HttpResponse:
    user = access.staff_user(request)
    page = query_params.page_of(request, queue.waiting(user))
    working = access.listed_sessions(user).filter(state=State.STARTED).order_by("-started_at")
    drafts = Scorecard.objects.filter(reviewer=user, submitted_at=None)
    context = {
        "title": "To review",
        "page": page,
        "waiting": _named(user, query_params.rows_on(page)),
        "drafts": set(drafts.values_list("enrollment", flat=True)),
        "undecided": _named(user, queue.awaiting_decision(user)[:SHORT_LIST]),
        "undecided_count": queue.awaiting_decision(user).count(),
        "working": _named(user, working[:SHORT_LIST]),
        "working_count": working.count(),
        "has_assessments": access.visible_assessments(user).exists(),
    }
    return render(request, "review/queue.html", context)


@access.staff_page
@require_safe
def cohorts_page(request: HttpRequest) -> HttpResponse:
    user = access.staff_user(request)
    page = query_params.page_of(request, access.visible_assessments(user).defer("brief"))
    totals = access.listed_enrollments(user).values("assessment").order_by()
    counted = totals.annotate(
        candidates=Count("pk"),
        finished=Count("pk", filter=queue.FINISHED),
        decided=Count("pk", filter=Q(state=State.REVIEWED)),
    )
    counts = {each["assessment"]: each for each in counted}
    rows = [(assessment, counts.get(assessment.pk)) for assessment in page]
    context = {"title": "Assessments", "page": page, "rows": rows}
    return render(request, "review/cohorts.html", context)


@access.staff_page
@require_safe
def cohort_page(request: HttpRequest, slug: str) -> HttpResponse:
    user, assessment = _open(request, slug)
    order = request.GET.get("order", "latest")
    members = cohort.members(user, assessment, order)
    state = request.GET.get("state", "")
    page = query_params.page_of(request, members.filter(state=state) if state else members)
    rows = cohort.rows_of(user, assessment, query_params.rows_on(page))
    criteria = scores.criteria_of(assessment.rubric, (card for row in rows for card in row.cards))
    context = {
        **_heading(user, assessment, "cohort"),
        **charts.charts_context(user, assessment),
        "page": page,
        "rows": rows,
        "table": [
            (row, [(each["name"], row.points(each["key"])) for each in criteria]) for row in rows
        ],
        "columns": criteria,
        "has_checks": any(row.checks for row in rows),
        "order": order,
        "state": state,
    }
    return render(request, "review/cohort.html", context)


@access.staff_page
@require_safe
def cohort_csv(request: HttpRequest, slug: str) -> HttpResponse:
    user, assessment = _open(request, slug)
    rows = cohort.rows_of(user, assessment, cohort.members(user, assessment, "name"))
    detail = f"{len(rows)} candidates of assessment {assessment.slug}"
    audit.record(access.actor_of(request), "cohort_exported", detail=detail)
    return csv_response(f"{assessment.slug}.csv", cohort.csv_rows(assessment, rows))


@access.staff_page
@require_safe
def search_page(request: HttpRequest, slug: str) -> HttpResponse:
    user, assessment = _open(request, slug)
    readable = access.listed_sessions(user).filter(assessment=assessment)
    turns = Turn.objects.filter(
        turn_windows.matching(query_params.filters(request)), enrollment__in=readable
    )
    results = search.results_context(
        user,
        turns.order_by("enrollment_id", "sequence"),
        request.GET.get("q", "").strip(),
        query_params.number(request, "page") or 1,
    )
    for enrollment in {hit.turn.enrollment for hit in results.get("hits", ())}:
        audit.record_view(access.actor_of(request), enrollment, "search results")
    context = {
        **_heading(user, assessment, "search"),
        "filters": query_params.filter_boxes(request),
    }
    return render(request, "review/search.html", context | results)


@access.staff_page
@require_safe
def brief_page(request: HttpRequest, slug: str) -> HttpResponse:
    return render(request, "review/brief.html", _heading(*_open(request, slug), "brief"))


def _open(request: HttpRequest, slug: str) -> tuple[User, Assessment]:
    return access.staff_user(request), access.open_assessment(request, slug)


def _heading(user: User, assessment: Assessment, tab: str) -> dict[str, Any]:
    blind = assessment.blind_review and not user.is_admin
    return {"title": assessment.title, "assessment": assessment, "blind": blind, "tab": tab}


def _named(user: User, listed: QuerySet[Enrollment]) -> list[tuple[str, Enrollment]]:
    return [
        (masking.display_name(each, blind=masking.is_blind(user, each)), each)
        for each in listed.select_related("assessment").defer("assessment__brief")
    ]
