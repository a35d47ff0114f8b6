"""One candidate, as an admin manages them. Their work is read in the reviewer's workspace."""

from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from assessments import access, masking
from assessments.admin import remedies
from assessments.admin.base import button, show_secret
from assessments.admin.fields import DollarsField, LinesField
from assessments.enrollment import adjustments, holders, links, outages
from assessments.enrollment.accounts import OVERRIDABLE_LIMITS
from assessments.enrollment.invitations import replace_and_send_link, why_link_is_not_mailed
from assessments.enrollment.terms import needs_new_consent
from assessments.forms.changes import ChangesOnly
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment, State
from assessments.operations import alarms
from assessments.operations.stuck import Stuck
from assessments.privacy.erasure_dates import erasure_dates
from assessments.review import reminders
from proxy.accounts import Refusal, recent_refusals

PAGE = "admin:assessments_enrollment_change"

_CAN_GO_ON = (State.INVITED, State.CONSENTED, State.STARTED, State.EXPIRED)
_MAIL_TO_STAFF = ("notice", reminders.WAITING, reminders.REMINDER)


class CandidateForm(ChangesOnly, forms.ModelForm[Enrollment]):
    budget_micros = DollarsField(label="Budget in dollars", required=False)
    allowed_models = LinesField(required=False, help_text="Names or globs, one to a line.")

    class Meta:
        model = Enrollment
        fields = list(adjustments.EDITABLE)
        labels = {
            "budget_tokens": "Budget in tokens",
            "requests_per_minute": "Requests a minute",
            "max_concurrent": "Requests at once",
        }
        help_texts = {"email": "A new address gets a new link. The old link and its key stop."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in OVERRIDABLE_LIMITS:
            field, usual = self.fields[name], getattr(self.instance.assessment, name)
            shown = field.widget.format_value(field.prepare_value(usual))
            field.widget.attrs["placeholder"] = f"The assessment's: {shown or 'no limit'}"

    def clean_allowed_models(self) -> list[str] | None:
        return self.cleaned_data["allowed_models"] or None


def candidate_page(request: HttpRequest, enrollment: Enrollment) -> HttpResponse:
    readable = access.readable_enrollments(access.staff_user(request)).filter(pk=enrollment.pk)
    findings = Stuck(Enrollment.objects.filter(pk=enrollment.pk, is_trial=False)).by_candidate()
    context = {
        "title": masking.display_name(enrollment, blind=False),
        "candidate": enrollment,
        "summary": getattr(enrollment, "summary", None),
        "can_read": enrollment.consented_at and readable.exists(),
        "can_go_on": enrollment.state in _CAN_GO_ON,
        "stuck": remedies.rows_for(findings[enrollment.pk]),
        "budget": alarms.budget_use(enrollment),
        "minutes_owed": outages.minutes_owed(enrollment),
        "needs_new_consent": needs_new_consent(enrollment),
        "erasure": erasure_dates(enrollment),
        "refusals": _latest_refusals(enrollment),
        "mails": enrollment.mails.exclude(kind__in=_MAIL_TO_STAFF)[:8],
        "history": enrollment.audit_entries.select_related("user")[:12],
        "mail_enabled": settings.MAIL_ENABLED,
    }
    return render(request, "hiring/candidate.html", context)


def _latest_refusals(enrollment: Enrollment) -> list[Refusal]:
    """Each message once, since tools retry."""
    distinct: dict[str, Refusal] = {}
    for refusal in recent_refusals(enrollment.account_id):
        distinct.setdefault(refusal.message, refusal)
    return list(distinct.values())[:3]


@access.admin_page
def edit(request: HttpRequest, pk: UUID) -> HttpResponse:
    enrollment = get_object_or_404(Enrollment.objects.exclude(state=State.ERASED), pk=pk)
    form = CandidateForm(request.POST or None, instance=enrollment)
    title = enrollment.name
    if form.is_valid():
        try:
            changes = {name: form.cleaned_data[name] for name in form.changed_data}
            has_moved = adjustments.edit(enrollment, changes, access.actor_of(request))
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            saved = "Saved." if changes else "Nothing was changed."
            messages.success(request, f"{saved} {_replaced(enrollment)}" if has_moved else saved)
            return redirect(PAGE, pk)
    context = {
        "title": title,
        "about": "An empty limit takes the assessment's. Changes reach their key at once.",
        "form": form,
        "back_url": reverse(PAGE, args=[pk]),
    }
    return render(request, "hiring/form.html", context)


def show_link(request: HttpRequest, enrollment: Enrollment) -> HttpResponse:
    return show_secret(
        request,
        title=f"Link for {enrollment.name}",
        about=f"Send it to {enrollment.email} and nobody else: whoever holds it can consent in "
        "their name. That you have seen it is logged, and noted on their consent.",
        secret=links.copy_link(enrollment, access.actor_of(request)),
        back_url=reverse(PAGE, args=[enrollment.pk]),
    )


@button(PAGE)
def copy_link(request: HttpRequest, pk: UUID) -> HttpResponse:
    return show_link(request, get_object_or_404(Enrollment, pk=pk))


@button(PAGE)
def replace_link(request: HttpRequest, pk: UUID) -> None:
    enrollment = get_object_or_404(Enrollment, pk=pk)
    replace_and_send_link(enrollment, access.actor_of(request))
    messages.success(request, _replaced(enrollment))


@button(PAGE)
def start_afresh(request: HttpRequest, pk: UUID) -> HttpResponse:
    fresh = holders.start_afresh(get_object_or_404(Enrollment, pk=pk), access.actor_of(request))
    done = f"{fresh.name} is invited afresh. The other session is closed, and queued for erasure."
    messages.success(request, f"{done} {_where_the_link_went(fresh)}")
    return redirect(PAGE, fresh.pk)


def _replaced(enrollment: Enrollment) -> str:
    stopped = "link and its key have" if enrollment.consented_at else "link has"
    asks = " It first asks whether it was they who used the old one." if enrollment.holder else ""
    return f"The old {stopped} stopped working. {_where_the_link_went(enrollment)}{asks}"


def _where_the_link_went(enrollment: Enrollment) -> str:
    if reason := why_link_is_not_mailed(enrollment):
        return f"The new link was not mailed, since {reason}: you can copy it below."
    return f"The new link is on its way to {enrollment.email}."
