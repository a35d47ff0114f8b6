"""The actions on the list of candidates. A candidate's own page links to the same ones."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from assessments import access, masking
from assessments.admin.fields import DollarsField, offer_reviewers
from assessments.enrollment import bulk, outages
from assessments.lib.errors import Refused
from assessments.lib.formatting import counted
from assessments.models.assessment import MAX_AMOUNT, MAX_MINUTES
from assessments.models.enrollment import Enrollment
from assessments.models.staff import User

RETURN_TO = {"overview": "admin:index", "list": "admin:assessments_enrollment_changelist"}

_SHOWN = 10
_NAMED = 5


class ActionForm(forms.Form):
    def __init__(self, data: Any, selection: bulk.Selection) -> None:
        super().__init__(data)

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value is not None}


class ExtendForm(ActionForm):
    minutes = forms.IntegerField(label="Minutes to add", min_value=1, max_value=MAX_MINUTES)


class TopUpForm(ActionForm):
    micros = DollarsField(label="Dollars to add", required=False)
    tokens = forms.IntegerField(
        label="Tokens to add", required=False, min_value=0, max_value=MAX_AMOUNT
    )

    def __init__(self, data: Any, selection: bulk.Selection) -> None:
        super().__init__(data, selection)
        for name, unit in (("micros", "dollars"), ("tokens", "tokens")):
            unlimited = {f"budget_{name}": None, f"assessment__budget_{name}": None}
            if not selection.exclude(**unlimited).exists():
                self.fields[name].help_text = f"Leave this empty: they have no limit in {unit}."


class AssignForm(ActionForm):
    """Those whom all of the selection have are ticked. Only what is ticked or unticked changes."""

    reviewers = forms.ModelMultipleChoiceField(
        User.objects.none(), required=False, widget=forms.CheckboxSelectMultiple
    )
    shown = forms.ModelMultipleChoiceField(
        User.objects.all(), required=False, widget=forms.MultipleHiddenInput
    )
    replace = forms.BooleanField(label="Remove everyone who is not ticked", required=False)

    def __init__(self, data: Any, selection: bulk.Selection) -> None:
        super().__init__(data, selection)
        count = selection.count()
        assigned = User.objects.filter(assigned_enrollments__in=selection.values("pk"))
        shared = list(assigned.annotate(times=Count("pk")).filter(times=count))
        self.initial = {"reviewers": shared, "shown": shared}
        offer_reviewers(self.fields["reviewers"], shared)
        if count == 1:
            self.fields["replace"].widget = forms.HiddenInput()

    def arguments(self) -> dict[str, Any]:
        ticked, shown = (set(self.cleaned_data[name]) for name in ("reviewers", "shown"))
        if self.cleaned_data["replace"]:
            return {"reviewers": ticked, "replace": True}
        return {"reviewers": ticked - shown, "remove": shown - ticked}


@dataclass(frozen=True)
class Action:
    name: str
    label: str
    about: str
    run: Callable[..., bulk.Outcome]
    form: type[ActionForm] = ActionForm


_ACTIONS = [
    Action(
        "resend",
        "Resend invitation",
        "Those who have not started get the full invitation period again. They, and those at "
        "work, are mailed their link. Those who declined or finished are passed over, unless "
        "selected alone.",
        bulk.resend,
    ),
    Action(
        "extend",
        "Extend time",
        "Adds to the time limit, before or after Start. If the deadline has passed, the key works "
        "again and the minutes run from now.",
        bulk.extend,
        ExtendForm,
    ),
    Action(
        "make_up",
        "Give back time lost to outages",
        "Hermes counts the minutes on each candidate's clock in which it or the provider was down.",
        bulk.make_up_outages,
    ),
    Action(
        "top_up",
        "Top up budget",
        "Adds to each candidate's own budget, at once. Give dollars, tokens or both.",
        bulk.top_up,
        TopUpForm,
    ),
    Action(
        "assign",
        "Assign reviewers",
        "In addition to the reviewers of the whole assessment. Untick someone to remove them. With "
        "mail set up, a reviewer is told once a candidate has finished.",
        bulk.assign,
        AssignForm,
    ),
    Action(
        "revoke",
        "Revoke access",
        "The key stops at once, and an unused invitation can no longer be accepted. Candidates "
        "keep their page and their rights over their data. You can reinstate them.",
        partial(bulk.set_revoked, revoked=True),
    ),
    Action(
        "reinstate",
        "Reinstate access",
        "The same key and link work again.",
        partial(bulk.set_revoked, revoked=False),
    ),
]


def act_on_one(request: HttpRequest, enrollment: Enrollment) -> HttpResponse:
    """For a link to the candidate's page that names an `action`, and perhaps where to go `back`."""
    action = next((each for each in _ACTIONS if each.name == request.GET["action"]), None)
    if action is None:
        raise Http404("There is no such action.")
    page = RETURN_TO.get(request.GET.get("back", ""))
    selection = Enrollment.objects.filter(pk=enrollment.pk)
    return _confirm_then_run(action, request, selection, reverse(page) if page else request.path)


def _confirm_then_run(
    action: Action, request: HttpRequest, selection: bulk.Selection, back_url: str
) -> HttpResponse:
    form = action.form(request.POST if "confirmed" in request.POST else None, selection)
    if form.is_valid():
        try:
            _report(request, action.run(selection, access.actor_of(request), **form.arguments()))
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            return redirect(back_url)
    count = selection.count()
    context = {
        "title": action.label,
        "action": action,
        "form": form,
        "ticked": request.POST.getlist(ACTION_CHECKBOX_NAME),
        "shown": selection[:_SHOWN],
        "count": count,
        "more": max(count - _SHOWN, 0),
        "owed": outages.owed_among(selection) if action.name in ("extend", "make_up") else [],
        "mail_is_off": action.name == "resend" and not settings.MAIL_ENABLED,
        "back_url": back_url,
    }
    return render(request, "hiring/confirm_action.html", context)


def _report(request: HttpRequest, outcome: bulk.Outcome) -> None:
    for level, wording, by_candidate in (
        (messages.SUCCESS, "{words} for {count}.", outcome.results),
        (messages.WARNING, "Passed over {count}: {words}", outcome.skipped),
    ):
        for words in dict.fromkeys(by_candidate.values()):
            ids = [pk for pk, theirs in by_candidate.items() if theirs == words]
            text = wording.format(words=words, count=counted(len(ids), "candidate"))
            named = Enrollment.objects.filter(pk__in=ids[:_NAMED]).only("name")
            names = ", ".join(masking.display_name(each, blind=False) for each in named)
            more = f" and {len(ids) - _NAMED:,} more" if len(ids) > _NAMED else ""
            messages.add_message(request, level, f"{text} ({names}{more})")


def _as_admin_action(action: Action) -> Callable[..., HttpResponse]:
    @admin.action(description=action.label)
    def chosen(pages: Any, request: HttpRequest, selection: bulk.Selection) -> HttpResponse:
        return _confirm_then_run(action, request, selection, request.get_full_path())

    chosen.__name__ = action.name
    return chosen


ADMIN_ACTIONS = [_as_admin_action(action) for action in _ACTIONS]
