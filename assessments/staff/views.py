"""Joining by link, and a staff member's own account page."""

from typing import Any

from allauth.account.utils import perform_login
from allauth.mfa.utils import is_mfa_enabled
from django import forms
from django.contrib.auth.password_validation import validate_password
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from assessments import access, audit
from assessments.lib.errors import Refused
from assessments.models.audit import AuditEntry
from assessments.models.organisation import Organisation
from assessments.models.staff import StaffLink, User
from assessments.team import members, tokens
from proxy.protocols.values import storable


class JoinForm(forms.Form):
    organisation = forms.CharField(
        max_length=200, required=False, help_text="Candidates see this in the consent notice."
    )
    name = forms.CharField(label="Your name", max_length=200, required=False)
    email = forms.EmailField(max_length=254)
    password = forms.CharField(
        strip=False,
        max_length=1000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        validators=[validate_password],
        help_text="Ten characters or more.",
    )

    def __init__(self, link: StaffLink, data: Any) -> None:
        super().__init__(data, initial={"name": link.user and link.user.name}, label_suffix="")
        if link.user:
            del self.fields["organisation"], self.fields["email"]


@never_cache
def join(request: HttpRequest, token: str) -> HttpResponse:
    link = members.usable_link(token)
    if link is None:
        return render(request, "staff/stale_link.html", status=410)
    if link.skips_password and link.user:
        link.delete()
        return _sign_in(request, link.user)
    form = JoinForm(link, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return _sign_in(request, _use_link(link, form.cleaned_data))
        except Refused as refusal:
            form.add_error(None, str(refusal))
    return render(request, "staff/join.html", {"form": form, "member": link.user})


@transaction.atomic
def _use_link(link: StaffLink, given: dict[str, str]) -> User:
    deleted, _ = StaffLink.objects.filter(pk=link.pk).delete()
    if not deleted:
        raise Refused("This link has just been used.")
    user = link.user or members.ensure_member(given["email"], User.Role.ADMIN, audit.SYSTEM)
    user.name = given["name"]
    user.set_password(given["password"])
    user.save()
    audit.record(audit.Actor(AuditEntry.Channel.PAGE, user), "password_set", detail=user.email)
    if link.user is None:
        defaults = {"name": given["organisation"], "contact_email": user.email}
        Organisation.objects.get_or_create(pk=1, defaults=defaults)
    return user


def _sign_in(request: HttpRequest, user: User) -> HttpResponse:
    # Through allauth, so that a link does not get round a second factor.
    response: HttpResponse = perform_login(request, user)
    return response


@access.staff_page
def account(request: HttpRequest) -> HttpResponse:
    user, new_token = access.staff_user(request), ""
    if request.method == "POST":
        label = storable(request.POST.get("label", ""))[:100]
        new_token = tokens.issue_token(user, access.actor_of(request), label)
    context = {"title": "Your account", "new_token": new_token, "has_totp": is_mfa_enabled(user)}
    return render(request, "staff/account.html", context)


@access.staff_page
@require_POST
def revoke_token(request: HttpRequest, token_id: str) -> HttpResponse:
    user = access.staff_user(request)
    get_object_or_404(user.api_tokens, pk=token_id).delete()
    audit.record(access.actor_of(request), "token_revoked", detail=user.email)
    return redirect("staff-account")
