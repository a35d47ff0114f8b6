"""The rubric editor."""

import hashlib
import json

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from assessments import access
from assessments.models.assessment import Assessment
from assessments.models.review import Scorecard
from assessments.models.rubric import (
    MAX_CRITERIA,
    PROCESS,
    RESULT,
    Criterion,
    about,
    default_rubric,
)
from assessments.review.rubric import save_rubric


def _anchor() -> forms.CharField:
    return forms.CharField(max_length=500, widget=forms.Textarea({"rows": 3}))


class CriterionForm(forms.Form):
    # Ratings are stored under it, so it stays the same when the criterion is renamed.
    key = forms.CharField(required=False, widget=forms.HiddenInput)
    name = forms.CharField(max_length=100)
    weak, adequate, strong = _anchor(), _anchor(), _anchor()
    about = forms.ChoiceField(
        choices=[(PROCESS, "The process"), (RESULT, "The result")], required=False, initial=PROCESS
    )

    def has_changed(self) -> bool:
        """The spare row is empty whichever side it shows."""
        return bool(set(self.changed_data) - {"about"})


class BaseRubricForms(forms.BaseFormSet):  # type: ignore[type-arg]  # Generic only in its stubs.
    def clean(self) -> None:
        if any(self.errors):
            return
        names = [form.cleaned_data["name"].casefold() for form in self.ordered_forms]
        if not names:
            raise forms.ValidationError("A rubric needs at least one criterion.")
        if len(set(names)) < len(names):
            raise forms.ValidationError("Two criteria have the same name.")


RubricForms = forms.formset_factory(
    CriterionForm,
    formset=BaseRubricForms,
    can_order=True,
    can_delete=True,
    can_delete_extra=False,
    max_num=MAX_CRITERIA,
    absolute_max=2 * MAX_CRITERIA,
    validate_max=True,
)


@access.admin_page
def edit_rubric(request: HttpRequest, slug: str) -> HttpResponse:
    assessment = get_object_or_404(Assessment, slug=slug)
    shown: list[Criterion] = default_rubric() if "default" in request.GET else assessment.rubric
    rubric_forms = RubricForms(
        request.POST or None, initial=[{**each, "about": about(each)} for each in shown]
    )
    stored = hashlib.sha256(json.dumps(assessment.rubric, sort_keys=True).encode()).hexdigest()
    changed_meanwhile = request.POST.get("shown", stored) != stored
    if rubric_forms.is_valid() and not changed_meanwhile:
        edited = [form.cleaned_data for form in rubric_forms.ordered_forms]
        save_rubric(assessment, edited, access.actor_of(request))
        messages.success(request, "The rubric is saved.")
        return redirect("review-rubric", slug)
    rated = Scorecard.objects.filter(enrollment__assessment=assessment, submitted_at__isnull=False)
    context = {
        "title": f"Rubric of {assessment.title}",
        "assessment": assessment,
        "tab": "rubric",
        "forms": rubric_forms,
        "shown": stored,
        "changed_meanwhile": changed_meanwhile,
        "rated": rated.count(),
    }
    return render(request, "review/rubric.html", context)
