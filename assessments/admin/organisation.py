from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from assessments import access
from assessments.forms.changes import ChangesOnly
from assessments.models.organisation import Organisation
from assessments.operations.organisation import save_organisation


class OrganisationForm(ChangesOnly, forms.ModelForm[Organisation]):
    class Meta:
        model = Organisation
        fields = [
            "name",
            "contact_email",
            "lawful_basis",
            "transfers",
            "retention_days",
            "record_retention_days",
        ]
        widgets = {"transfers": forms.Textarea({"rows": 3})}
        labels = {"lawful_basis": "Lawful basis, in the notice's words"}
        help_texts = {
            "name": "The employer who is responsible for candidates' data.",
            "retention_days": "Prompts, replies and code, counted from the decision or else the "
            "last activity. A shorter period applies at once, to every candidate.",
            "record_retention_days": "Name, consent, scores and decision. Some places require a "
            "year or more.",
        }


@access.admin_page
def organisation(request: HttpRequest) -> HttpResponse:
    form = OrganisationForm(request.POST or None, instance=Organisation.load())
    if form.is_valid():
        save_organisation(form.instance, access.actor_of(request), form.changed_data)
        messages.success(request, "Saved. Notices that were already accepted stay as they were.")
        return redirect("organisation")
    context = {
        "title": "Organisation",
        "about": "Every consent notice is written from these, and from its assessment's settings.",
        "form": form,
        "back_url": reverse("settings"),
    }
    return render(request, "hiring/form.html", context)
