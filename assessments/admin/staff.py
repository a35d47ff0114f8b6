from typing import Any
from uuid import UUID

from allauth.mfa.models import Authenticator
from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from assessments import access
from assessments.admin.base import button, show_secret
from assessments.forms.changes import ChangesOnly
from assessments.lib.errors import Refused
from assessments.models.assessment import Assessment
from assessments.models.staff import User
from assessments.team import management, members

_ROLES = "Admins manage everything. Reviewers read only the candidates they are assigned."


class InviteForm(forms.Form):
    email = forms.EmailField(max_length=254)
    name = forms.CharField(max_length=200, required=False)
    role = forms.ChoiceField(choices=User.Role, initial=User.Role.REVIEWER, help_text=_ROLES)


class MemberForm(ChangesOnly, forms.Form):
    name = forms.CharField(max_length=200, required=False)
    role = forms.ChoiceField(choices=User.Role, help_text=_ROLES)
    assessments = forms.ModelMultipleChoiceField(
        Assessment.objects.only("title"),
        label="Reviews",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    is_active = forms.BooleanField(
        label="May sign in",
        required=False,
        help_text="Switching this off signs them out, and deletes their API tokens and links. "
        "Their scores stay.",
    )


@access.admin_page
def staff_list(request: HttpRequest) -> HttpResponse:
    form = InviteForm(request.POST or None)
    if form.is_valid():
        try:
            invited = management.invite(**form.cleaned_data, actor=access.actor_of(request))
            return _show_link(request, *invited)
        except Refused as refusal:
            form.add_error("email", str(refusal))
    staff = (
        User.objects.prefetch_related("assessments")
        .annotate(has_second_factor=Exists(Authenticator.objects.filter(user=OuterRef("pk"))))
        .order_by("-is_active", "email")
    )
    return render(request, "hiring/staff.html", {"title": "Staff", "form": form, "staff": staff})


@access.admin_page
def edit_member(request: HttpRequest, pk: UUID) -> HttpResponse:
    member = get_object_or_404(User, pk=pk)
    initial: dict[str, Any] = {name: getattr(member, name) for name in MemberForm.base_fields}
    initial["assessments"] = list(member.assessments.all())
    form = MemberForm(request.POST or None, initial=initial)
    if form.is_valid():
        changes = {name: form.cleaned_data[name] for name in form.changed_data}
        try:
            management.change(member, changes, access.actor_of(request))
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, "Saved.")
            stepped_down = member == request.user and not member.is_admin
            return redirect("admin:index" if stepped_down else "staff-list")
    context = {"title": member.email, "form": form, "back_url": reverse("staff-list")}
    return render(request, "hiring/form.html", context)


@button("staff-edit")
def new_link(request: HttpRequest, pk: UUID) -> HttpResponse:
    member = get_object_or_404(User, pk=pk)
    return _show_link(request, member, management.send_link(member, access.actor_of(request)))


@button("staff-edit")
def reset_second_factor(request: HttpRequest, pk: UUID) -> HttpResponse:
    member = get_object_or_404(User, pk=pk)
    management.reset_second_factor(member, access.actor_of(request))
    messages.success(request, f"{member} is signed out, and their two-step sign-in is off.")
    return redirect("staff-list")


def _show_link(request: HttpRequest, member: User, link: str) -> HttpResponse:
    how = "It is on its way to them by mail." if settings.MAIL_ENABLED else "Send it to them."
    return show_secret(
        request,
        title=f"Link for {member.email}",
        about=f"{how} It sets their password, and works once within "
        f"{members.LINK_LIFETIME.days} days.",
        secret=link,
        back_url=reverse("staff-list"),
    )
