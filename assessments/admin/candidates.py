"""The list of candidates. Django never saves or deletes one here, so its history holds no name."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.html import format_html

from assessments import access, masking
from assessments.admin import remedies
from assessments.admin.base import Pages
from assessments.admin.bulk_actions import ADMIN_ACTIONS, act_on_one
from assessments.admin.candidate_page import candidate_page
from assessments.admin.enrolling import enrol_one
from assessments.enrollment.accounts import limit_of
from assessments.lib import formatting
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment
from assessments.models.organisation import Organisation
from assessments.models.outbox import Mail
from assessments.operations.findings import Kind
from assessments.operations.stuck import Stuck
from assessments.outbox import attempts
from assessments.privacy.erasure_dates import erasure_dates
from assessments.providers.prices import cost_is_assumed

Candidates = QuerySet[Enrollment]


class AssessmentFilter(admin.SimpleListFilter):
    title = parameter_name = "assessment"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(Assessment.objects.values_list("slug", "title"))

    def queryset(self, request: HttpRequest, queryset: Candidates) -> Candidates:
        return queryset.filter(assessment__slug=self.value()) if self.value() else queryset


class FlagFilter(admin.SimpleListFilter):
    title = parameter_name = "flag"
    flags = {
        "mail": ("Mail not delivered", Q(mail_is_stuck=True)),
        "revoked": ("Revoked", Q(revoked_at__isnull=False)),
        "hold": ("Legal hold", Q(legal_hold=True)),
    }

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, label) for name, (label, _) in self.flags.items()]

    def queryset(self, request: HttpRequest, queryset: Candidates) -> Candidates:
        flag = self.flags.get(self.value() or "")
        return queryset.filter(flag[1]) if flag else queryset


class StuckFilter(admin.SimpleListFilter):
    title, parameter_name = "what they wait for", "stuck"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(kind.value, label) for kind, (label, _) in remedies.LABELS.items()]

    def queryset(self, request: HttpRequest, queryset: Candidates) -> Candidates:
        if self.value() not in remedies.LABELS:
            return queryset
        found = Stuck(_real(queryset.values("pk"))).candidates(Kind(str(self.value())))
        return queryset.filter(pk__in=found.values("pk"))


def _real(ids: Any) -> Candidates:
    """Without staff's trials, and without the list's annotations."""
    return Enrollment.objects.filter(pk__in=ids, is_trial=False)


class CandidatePages(Pages[Enrollment]):
    when_empty = "Enrol one, or import a spreadsheet from your tracking system."
    change_list_template = "hiring/candidates.html"
    list_display = ["candidate", "assessment", "standing", "spent", "invited", "erasure"]
    list_filter = [AssessmentFilter, StuckFilter, "state", FlagFilter]
    search_fields = ["name", "email", "^id"]
    ordering = ["-invited_at", "id"]
    actions = ADMIN_ACTIONS

    def get_queryset(self, request: HttpRequest) -> Candidates:
        stuck = attempts.troubled(Mail.objects.filter(enrollment=OuterRef("pk")))
        return (
            access.visible_enrollments(access.staff_user(request))
            .select_related("assessment", "summary")
            .defer("assessment__brief", "assessment__rubric")
            .prefetch_related("consents")
            .annotate(mail_is_stuck=Exists(stuck.exclude(kind="notice")))
            .annotate(price_assumed=cost_is_assumed())
        )

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        # Mail to admins and blind reviews know a candidate as "Candidate 7F3A21".
        return super().get_search_results(request, queryset, search_term.removeprefix("Candidate "))

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        organisation = Organisation.load()
        findings = Stuck(_real([each.pk for each in listing.result_list])).by_candidate()
        for enrollment in listing.result_list:
            enrollment.stuck = remedies.rows_for(findings[enrollment.pk], back="list")
            enrollment.erasure_dates = erasure_dates(enrollment, organisation)
        return listing

    @admin.display(ordering="name")
    def candidate(self, enrollment: Enrollment) -> str:
        name = masking.display_name(enrollment, blind=False)
        return format_html("{}<small>{}</small>", name, enrollment.email)

    @admin.display(description="state", ordering="state")
    def standing(self, enrollment: Enrollment) -> str:
        return render_to_string("hiring/_list_standing.html", {"candidate": enrollment})

    @admin.display(ordering="summary__cost_micros")
    def spent(self, enrollment: Any) -> str | None:
        if not hasattr(enrollment, "summary"):
            return None
        budget = limit_of(enrollment, "budget_micros")
        of = "" if budget is None else f" of {formatting.dollars(budget)}"
        of += " (assumed price)" if enrollment.price_assumed else ""
        return format_html(
            '{}<span class="soft">{}</span>', formatting.dollars(enrollment.summary.cost_micros), of
        )

    @admin.display(ordering="invited_at")
    def invited(self, enrollment: Enrollment) -> str:
        return f"{enrollment.invited_at:%d %b %Y}".lstrip("0")

    @admin.display(description="content kept until")
    def erasure(self, enrollment: Any) -> str:
        due = enrollment.erasure_dates.content
        if due and enrollment.legal_hold:
            return "The hold is lifted"
        return f"{due:%d %b %Y}".lstrip("0") if due else "Erased"

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied("Only admins can open this page.")
        return enrol_one(request)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        if not self.has_change_permission(request):
            raise PermissionDenied("Only admins can open this page.")
        if (enrollment := self.get_object(request, object_id)) is None:
            raise Http404("There is no such candidate.")
        if "action" in request.GET:
            return act_on_one(request, enrollment)
        return candidate_page(request, enrollment)

    def has_delete_permission(self, request: HttpRequest, obj: Enrollment | None = None) -> bool:
        return False
