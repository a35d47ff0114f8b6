"""The actions on the list of candidates. A candidate's own page posts to the same ones."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments import access
from assessments.admin.fields import DollarsField
from assessments.enrollment import bulk, outages
from assessments.lib.errors import Refused
from assessments.models.assessment import MAX_AMOUNT, MAX_MINUTES
from assessments.models.staff import User

_SHOWN = 10


class ExtendForm(forms.Form):
    minutes = forms.IntegerField(label="Minutes to add", min_value=1, max_value=MAX_MINUTES)


class TopUpForm(forms.Form):
    micros = DollarsField(label="Dollars to add", required=False)
    tokens = forms.IntegerField(
        label="Tokens to add", required=False, min_value=0, max_value=MAX_AMOUNT
    )


class AssignForm(forms.Form):
    reviewers = forms.ModelMultipleChoiceField(
        User.objects.filter(is_active=True), required=False, widget=forms.CheckboxSelectMultiple
    )
    replace = forms.BooleanField(label="Remove those assigned before", required=False)


@dataclass(frozen=True)
class Action:
    name: str
    label: str
    about: str
    result: str
    run: Callable[..., bulk.Outcome]
    form: type[forms.Form] = forms.Form


_ACTIONS = [
    Action(
        "resend",
        "Resend invitation",
        "Those who have not started get the full invitation period again, and each is mailed "
        "their link.",
        "Invitation renewed",
        bulk.resend,
    ),
    Action(
        "extend",
        "Extend time",
        "Adds to the time limit, before or after Start. If the deadline has passed, the key works "
        "again and the minutes run from now.",
        "Time extended",
        bulk.extend,
        ExtendForm,
    ),
    Action(
        "make_up",
        "Give back time lost to outages",
        "Hermes counts the minutes on each candidate's clock in which it or the provider was down.",
        "Time given back",
        bulk.make_up_outages,
    ),
    Action(
        "top_up",
        "Top up budget",
        "Adds to each candidate's own budget, at once. Give dollars, tokens or both.",
        "Budget topped up",
        bulk.top_up,
        TopUpForm,
    ),
    Action(
        "assign",
        "Assign reviewers",
        "They can read these candidates, beside the reviewers of the whole assessment.",
        "Reviewers assigned",
        bulk.assign,
        AssignForm,
    ),
    Action(
        "revoke",
        "Revoke access",
        "The key stops at once, and an unused invitation can no longer be accepted. Candidates "
        "keep their page and their rights over their data. You can reinstate them.",
        "Access revoked",
        partial(bulk.set_revoked, revoked=True),
    ),
    Action(
        "reinstate",
        "Reinstate access",
        "The same key and link work again.",
        "Access reinstated",
        partial(bulk.set_revoked, revoked=False),
    ),
]


def _confirm_then_run(
    action: Action, request: HttpRequest, selection: bulk.Selection
) -> HttpResponse:
    ticked = request.POST.getlist(ACTION_CHECKBOX_NAME)
    back = redirect(request.get_full_path())
    if "from_candidate" in request.POST and (only := selection.first()):
        back = redirect("admin:assessments_enrollment_change", only.pk)
    form = action.form(request.POST if "confirmed" in request.POST else None)
    if form.is_valid():
        given = {name: value for name, value in form.cleaned_data.items() if value is not None}
        try:
            _report(request, action, action.run(selection, access.actor_of(request), **given))
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            return back
    count = selection.count()
    context = {
        "title": action.label,
        "action": action,
        "form": form,
        "ticked": ticked,
        "shown": selection[:_SHOWN],
        "count": count,
        "more": max(count - _SHOWN, 0),
        "owed": outages.owed_among(selection) if action.name in ("extend", "make_up") else [],
        "mail_is_off": action.name == "resend" and not settings.MAIL_ENABLED,
        "back_url": back.url,
    }
    return render(request, "hiring/confirm_action.html", context)


def _report(request: HttpRequest, action: Action, outcome: bulk.Outcome) -> None:
    if outcome.done:
        messages.success(request, f"{action.result} for {_candidates(len(outcome.done))}.")
    for reason, count in outcome.reasons:
        messages.warning(request, f"Passed over {_candidates(count)}: {reason}")


def _candidates(count: int) -> str:
    return "1 candidate" if count == 1 else f"{count:,} candidates"


def _as_admin_action(action: Action) -> Callable[..., HttpResponse]:
    @admin.action(description=action.label)
    def chosen(pages: Any, request: HttpRequest, selection: bulk.Selection) -> HttpResponse:
        return _confirm_then_run(action, request, selection)

    chosen.__name__ = action.name
    return chosen


ADMIN_ACTIONS = [_as_admin_action(action) for action in _ACTIONS]
