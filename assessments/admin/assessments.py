from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.contrib import admin, messages
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html

from assessments import access
from assessments.admin.assessment_form import SECTIONS, AssessmentForm
from assessments.admin.base import Pages, button
from assessments.authoring import editing
from assessments.coding_tools.cursor import cursor_problem
from assessments.enrollment.enrol import enrol_trial
from assessments.enrollment.links import portal_url
from assessments.lib import formatting
from assessments.models.assessment import Assessment
from assessments.operations import budgets, readiness
from assessments.submission.starters import starter_problem
from proxy.models import Exchange, Upstream

_PAGE = "admin:assessments_assessment_change"


class AssessmentPages(Pages[Assessment]):
    when_empty = "An assessment is a brief, a time limit and a budget. Candidates come next."
    form = AssessmentForm
    change_form_template = "hiring/assessment.html"
    change_list_template = "hiring/assessments.html"
    list_display = ["title", "limits", "candidates", "submitted", "spent", "links"]
    search_fields = ["title", "slug"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Assessment]:
        real = Q(enrollments__is_trial=False)
        assumed = Exchange.objects.filter(
            account__enrollment__assessment=OuterRef("pk"),
            account__enrollment__is_trial=False,
            assumption__isnull=False,
        )
        counted = Assessment.objects.annotate(
            candidates=Count("enrollments", filter=real),
            submitted=Count("enrollments__submitted_at", filter=real),
            spent=Sum("enrollments__summary__cost_micros", filter=real, default=0),
            price_assumed=Exists(assumed),
        )
        return counted.order_by("-created_at")

    def get_fieldsets(self, request: HttpRequest, obj: Assessment | None = None) -> Any:
        hidden = "" if obj and editing.starter_name(obj) else "remove_starter"
        return [
            (title, {"fields": [name for name in names if name != hidden]})
            for title, names in SECTIONS.items()
        ]

    def get_prepopulated_fields(self, request: HttpRequest, obj: Assessment | None = None) -> Any:
        return {} if obj else {"slug": ["title"]}

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        providers = list(Upstream.objects.all()[:2])
        return {
            "upstreams": providers if len(providers) == 1 else [],
            "record_workspace": True,
            "budget_micros": budgets.proposed_budget(Assessment(), providers),
        }

    def limits(self, assessment: Assessment) -> str:
        minutes, micros = assessment.duration_minutes, assessment.budget_micros
        tokens = assessment.budget_tokens
        parts = [
            formatting.duration(minutes * 60) if minutes else "",
            formatting.dollars(micros) if micros is not None else "",
            f"{formatting.compact(tokens)} tokens" if tokens is not None else "",
        ]
        return " · ".join(filter(None, parts)) or "None"

    @admin.display(ordering="candidates")
    def candidates(self, assessment: Any) -> str:
        url = reverse("admin:assessments_enrollment_changelist")
        count = f"{assessment.candidates:,}"
        return format_html('<a href="{}?assessment={}">{}</a>', url, assessment.slug, count)

    @admin.display(ordering="submitted")
    def submitted(self, assessment: Any) -> str:
        return f"{assessment.submitted:,}"

    @admin.display(ordering="spent")
    def spent(self, assessment: Any) -> str:
        note = " (assumed price)" if assessment.price_assumed else ""
        return formatting.dollars(int(assessment.spent)) + note

    @admin.display(description="go to")
    def links(self, assessment: Assessment) -> str:
        return render_to_string("hiring/_assessment_links.html", {"assessment": assessment})

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kw: Any) -> Any:
        context["cursor_problem"] = cursor_problem(settings.PUBLIC_URL)
        context["has_providers"] = Upstream.objects.exists()
        context["starter_problem"] = context["original"] and starter_problem(context["original"])
        if original := context["original"]:
            context["checklist"] = not original.candidates and readiness.checklist(original)
            context["trials"] = original.enrollments.filter(access.CONTENT_IS_OPEN, is_trial=True)
        return super().render_change_form(request, context, *args, **kw)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        actor, given = access.actor_of(request), form.cleaned_data
        changed = [name for name in form.changed_data if name not in ("starter", "remove_starter")]
        # The starter first, so that one save makes one version of the task.
        if given["starter"]:
            file_name, data = given["starter"]
            editing.set_starter(form.instance, file_name, data, actor)
        elif given["remove_starter"]:
            editing.remove_starter(form.instance, actor)
        editing.assessment_saved(form.instance, actor, changed if change else None)

    def response_add(self, request: HttpRequest, obj: Assessment, *args: Any, **kwargs: Any) -> Any:
        messages.success(request, "The assessment is saved. Preview it, then add candidates.")
        return redirect(_PAGE, obj.pk)

    def has_delete_permission(self, request: HttpRequest, obj: Assessment | None = None) -> bool:
        in_use = obj is not None and obj.enrollments.exists()
        return not in_use and super().has_delete_permission(request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        return [f"{each}, with its task, starter and documents" for each in objs], {}, set(), []

    def delete_model(self, request: HttpRequest, obj: Assessment) -> None:
        editing.delete_assessment(obj, access.actor_of(request))


@button(_PAGE)
def copy(request: HttpRequest, pk: UUID) -> HttpResponse:
    original = get_object_or_404(Assessment, pk=pk)
    made = editing.copy_assessment(original, access.actor_of(request))
    messages.success(request, "This is the copy. It has no candidates yet.")
    return redirect(_PAGE, made.pk)


@button(_PAGE)
def try_it(request: HttpRequest, pk: UUID) -> HttpResponse:
    trial = enrol_trial(get_object_or_404(Assessment, pk=pk), access.actor_of(request))
    return redirect(urlsplit(portal_url(trial)).path)
