"""Enrolling one candidate, or a list of them after a preview."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from assessments import access
from assessments.admin.candidate_page import PAGE, show_link
from assessments.candidate_import import candidate_list, spreadsheets
from assessments.candidate_import.planning import plan_import
from assessments.enrollment.enrol import enrol, enrol_many
from assessments.lib.errors import Refused
from assessments.lib.formatting import counted
from assessments.models.assessment import Assessment
from assessments.operations import budgets, readiness
from assessments.providers.prices import price_warnings

_LIST = "admin:assessments_enrollment_changelist"
_PREVIEWED = 200
_SALT = "import"


class _AssessmentChoice(forms.Form):
    assessment = forms.ModelChoiceField(
        Assessment.objects.only("slug", "title"), to_field_name="slug", empty_label=None
    )

    def __init__(self, request: HttpRequest) -> None:
        chosen = {"assessment": request.GET.get("assessment")}
        super().__init__(request.POST or None, request.FILES or None, initial=chosen)


class EnrolForm(_AssessmentChoice):
    name = forms.CharField(max_length=200)
    email = forms.EmailField(max_length=254)
    invite = forms.BooleanField(label="Mail the invitation", required=False, initial=True)

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request)
        if not settings.MAIL_ENABLED:
            del self.fields["invite"]


class ImportForm(_AssessmentChoice):
    file = forms.FileField(
        required=False,
        help_text=f"CSV or XLSX, as your spreadsheet or tracking system saved it. Up to "
        f"{candidate_list.MAX_CANDIDATES:,} people. Only names and addresses are kept.",
    )
    text = forms.CharField(
        label="Or paste",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 6, "placeholder": "Ada Sample <ada@example.com>"}),
        help_text="Rows from a spreadsheet, or the To line of a mail.",
    )
    sheet = forms.CharField(required=False, help_text="Only if several sheets hold addresses.")
    encoding = forms.CharField(
        required=False, help_text="Only if the preview shows wrong accents, such as cp1250."
    )

    def read(self) -> candidate_list.CandidateList:
        given = self.cleaned_data
        if bool(given["file"]) == bool(given["text"].strip()):
            raise Refused("Choose a file or paste a list, one or the other.")
        if not given["file"]:
            return candidate_list.read_text(given["text"])
        data = given["file"].read(spreadsheets.MAX_FILE_BYTES + 1)
        return candidate_list.read_file(data, encoding=given["encoding"], sheet=given["sheet"])


def enrol_one(request: HttpRequest) -> HttpResponse:
    if not Assessment.objects.exists():
        return _assessment_first(request)
    form = EnrolForm(request)
    if form.is_valid():
        try:
            enrollment = enrol(**form.cleaned_data, actor=access.actor_of(request))
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            if not form.cleaned_data.get("invite"):
                return show_link(request, enrollment)
            messages.success(request, "Enrolled. The invitation is on its way.")
            return redirect(PAGE, enrollment.pk)
    likely = list(_likely_assessments(request))
    context = {
        "title": "Enrol a candidate",
        "about": "" if settings.MAIL_ENABLED else "Mail is not set up, so you get a link to send.",
        "form": form,
        "verb": "Enrol",
        "price_warnings": price_warnings(likely),
        **(_before_inviting(likely[0], 1) if len(likely) == 1 else {}),
        "back_url": reverse(_LIST),
    }
    return render(request, "hiring/form.html", context)


@access.admin_page
def import_list(request: HttpRequest) -> HttpResponse:
    if not Assessment.objects.exists():
        return _assessment_first(request)
    form, problems = ImportForm(request), []
    if form.is_valid():
        try:
            return _preview(request, form.cleaned_data["assessment"], form.read())
        except Refused as refusal:
            problems = str(refusal).splitlines()
    context = {"title": "Import candidates", "form": form, "problems": problems}
    return render(request, "hiring/import.html", context)


def _preview(
    request: HttpRequest, assessment: Assessment, found: candidate_list.CandidateList
) -> HttpResponse:
    plan = plan_import(assessment, found.people)
    context: dict[str, Any] = {
        "title": "Check before importing",
        "assessment": assessment,
        "notes": found.notes,
        "plan": plan,
        "price_warnings": price_warnings([assessment]),
        **_before_inviting(assessment, len(plan.new)),
        "shown": plan.new[:_PREVIEWED],
        "more": max(len(plan.new) - _PREVIEWED, 0),
        # The list travels in the page, so that nothing is stored of one that is never confirmed.
        "people": signing.dumps(plan.pairs, salt=_SALT, compress=True),
        "mail_enabled": settings.MAIL_ENABLED,
    }
    return render(request, "hiring/import_preview.html", context)


@access.admin_page
@require_POST
def confirm_import(request: HttpRequest, slug: str) -> HttpResponse:
    assessment = get_object_or_404(Assessment, slug=slug)
    try:
        people = signing.loads(request.POST.get("people", ""), salt=_SALT)
        actor, invite = access.actor_of(request), "invite" in request.POST
        added = enrol_many(assessment, people, actor=actor, invite=invite)
    except (signing.BadSignature, Refused) as error:
        cause = str(error) if isinstance(error, Refused) else "The preview arrived damaged."
        messages.error(request, f"{cause} Please import the list again.")
        return redirect(f"{reverse('candidate-import')}?assessment={slug}")
    said = [f"Enrolled {counted(len(added), 'candidate')}."]
    if added:
        said.append("Invitations are on their way." if invite else "No mail was sent.")
    if passed_over := len(people) - len(added):
        said.append(f"Passed over {passed_over:,} who had been enrolled since the preview.")
    messages.success(request, " ".join(said))
    return redirect(f"{reverse(_LIST)}?assessment={slug}")


def _before_inviting(assessment: Assessment, count: int) -> dict[str, Any]:
    is_first = not assessment.enrollments.filter(is_trial=False).exists()
    return {
        "greatest_cost": budgets.greatest_cost(assessment, count),
        "checklist": is_first and readiness.checklist(assessment),
    }


def _likely_assessments(request: HttpRequest) -> Iterable[Assessment]:
    """The one that the link names, or else the newest few."""
    slug = request.GET.get("assessment", "")
    named = Assessment.objects.filter(slug=slug) if slug.isprintable() else None
    return named or Assessment.objects.order_by("-created_at")[:3]


def _assessment_first(request: HttpRequest) -> HttpResponse:
    messages.info(request, "Write an assessment first: candidates are enrolled in one.")
    return redirect("assessment-new")
