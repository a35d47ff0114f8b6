"""Starting, stopping and extending the judge's runs."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from assessments import access
from assessments.admin.fields import DollarsField
from assessments.judge import plans, privacy, reports, results, runs
from assessments.judge.entries import submitters
from assessments.lib.errors import Refused
from assessments.models.assessment import Assessment
from assessments.models.judge import Judgement
from assessments.models.llm import ModelRole


class CapsForm(forms.Form):
    cap_micros = DollarsField(
        label="Spending cap, in dollars",
        required=False,
        help_text="The run stops here, and can be resumed with a higher cap.",
    )
    cap_tokens = forms.IntegerField(
        label="Token cap",
        required=False,
        min_value=0,
        max_value=10**15,
        help_text="Holds even when the model has no known price.",
    )


@access.admin_page
def all_runs(request: HttpRequest) -> HttpResponse:
    judgements = Judgement.objects.annotate(size=Count("entries")).order_by("-created_at", "pk")
    rows = judgements.values(
        "pk", "assessment__title", "state", "created_at", "size", "estimate_micros"
    )
    context = {
        "title": "The judge",
        "page": Paginator(rows, 50).get_page(request.GET.get("page")),
        "assessments": Assessment.objects.filter(model_analysis=True).values("slug", "title")[:50],
    }
    return render(request, "judge/runs.html", context)


@access.admin_page
def start(request: HttpRequest, slug: str) -> HttpResponse:
    assessment = get_object_or_404(Assessment, slug=slug)
    screening = request.GET.get("screening") != "off"
    context = {"title": "Compare the submissions", "assessment": assessment, "screening": screening}
    return _confirm(
        request, context, lambda: plans.plan_assessment(assessment, screening=screening), runs.start
    )


@access.admin_page
def add_late(request: HttpRequest, judgement_id: UUID) -> HttpResponse:
    judgement = get_object_or_404(Judgement, pk=judgement_id, assessment__isnull=False)
    context = {"title": "Add new submissions", "assessment": judgement.assessment, "adding": True}
    return _confirm(
        request,
        context,
        lambda: plans.plan_addition(judgement, plans.late_submissions(judgement)),
        runs.add,
    )


@access.admin_page
@require_POST
def cancel(request: HttpRequest, judgement_id: UUID) -> HttpResponse:
    try:
        runs.cancel(get_object_or_404(Judgement, pk=judgement_id), access.actor_of(request))
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("judge-run", judgement_id)


@access.admin_page
def resume(request: HttpRequest, judgement_id: UUID) -> HttpResponse:
    judgement = get_object_or_404(Judgement, pk=judgement_id)
    caps = {"cap_micros": judgement.cap_micros, "cap_tokens": judgement.cap_tokens}
    form = CapsForm(request.POST if request.method == "POST" else None, initial=caps)
    if form.is_valid():
        try:
            runs.resume(judgement, access.actor_of(request), **form.cleaned_data)
        except Refused as refusal:
            messages.error(request, str(refusal))
        return redirect("judge-run", judgement_id)
    context = {"title": "Resume the run", "form": form, "report": reports.status(judgement)}
    return render(request, "judge/resume.html", context)


@access.admin_page
def delete(request: HttpRequest, judgement_id: UUID) -> HttpResponse:
    judgement = get_object_or_404(Judgement, pk=judgement_id)
    if request.method != "POST":
        context = {"title": "Delete this run?", "judgement": judgement}
        return render(request, "judge/delete.html", context)
    privacy.delete_judgement(judgement, access.actor_of(request))
    messages.success(request, "The run is deleted.")
    return redirect("judge-runs")


def _confirm(
    request: HttpRequest,
    context: dict[str, Any],
    make_plan: Callable[[], plans.Plan],
    carry_out: Callable[..., object],
) -> HttpResponse:
    """Show a plan with its estimate, and carry it out once its caps are accepted."""
    try:
        plan = make_plan()
    except Refused as refusal:
        return _plan_page(request, context | {"obstacle": str(refusal)})
    form = _caps_form(request, plan)
    if form.is_valid():
        try:
            carry_out(plan, actor=access.actor_of(request), **form.cleaned_data)
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            return redirect("judge-run", plan.judgement.pk)
    return _plan_page(request, context | {"plan": plan, "form": form})


def _caps_form(request: HttpRequest, plan: plans.Plan) -> CapsForm:
    estimate = plan.estimate
    caps = {"cap_micros": estimate.default_cap_micros, "cap_tokens": estimate.default_cap_tokens}
    return CapsForm(request.POST if request.method == "POST" else None, initial=caps)


def _plan_page(request: HttpRequest, context: dict[str, Any]) -> HttpResponse:
    assessment = context["assessment"]
    roles = ModelRole.objects.filter(role__in=("judge", "summary")).values_list("role", "model")
    context |= {
        "tab": "judge",
        "advisory": results.ADVISORY,
        "models": dict(roles),
        "uncovered": submitters(assessment)[1] if assessment.model_analysis else [],
    }
    return render(request, "judge/plan.html", context)
