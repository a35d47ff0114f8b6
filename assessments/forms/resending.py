"""A page that holds a form which was not carried out, so that it can be sent again as it was.

It asks before what cannot be undone, and keeps typed text through a refusal or an ended sign-in.
"""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from assessments import access

_NOT_CARRIED_OVER = {"csrfmiddlewaretoken", "once"}
# Fields whose text was written by the person, and so is shown to them.
_WRITTEN = ("note", "text", "answer", "reason", "question", "brief", "prompt")
_SESSION_KEY = "unsent_form"


class HeldForm(msgspec.Struct):
    action: str
    fields: list[tuple[str, str]]
    back_url: str
    had_files: bool

    @classmethod
    def of(cls, request: HttpRequest) -> "HeldForm":
        posted = [(name, value) for name, values in request.POST.lists() for value in values]
        fields = [(name, value) for name, value in posted if name not in _NOT_CARRIED_OVER]
        fallback = "/admin/" if request.path.startswith("/admin/") else request.path
        back = page_before(request, fallback)
        return cls(request.get_full_path(), fields, back, bool(request.FILES))

    def page(self, request: HttpRequest, status: int = 200, **words: str) -> HttpResponse:
        rows = [
            (name, value, bool(value) and name.partition("-")[0] in _WRITTEN)
            for name, value in self.fields
        ]
        context = {"held": self, "rows": rows, "for_candidate": self.action.startswith("/c/")}
        return render(request, "forms/held.html", context | words, status=status)


class HoldForms:
    """Middleware. A form with an `ask_first` field, "Question? Consequence.", asks it first."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        sign_in = (reverse("account_login"), reverse("admin:login"))
        if _is_staff_form(request) and response.get("Location", "").startswith(sign_in):
            return hold_through_sign_in(request) if request.user.is_anonymous else response
        return response

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        if request.method != "POST" or request.path.startswith("/api/"):
            return None
        question, mark, advice = request.POST.get("ask_first", "").partition("?")
        if not mark:
            return None
        held = HeldForm.of(request)
        held.fields = [field for field in held.fields if field[0] != "ask_first"]
        return held.page(request, title=f"{question}?", advice=advice, verb=question, tone="danger")


def page_before(request: HttpRequest, fallback: str) -> str:
    """The page of this site that the form stood on."""
    referrer = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(referrer, {request.get_host()})
    return referrer if is_ours and not referrer.endswith(request.get_full_path()) else fallback


def refused(request: HttpRequest, problem: str, back_url: str) -> HttpResponse:
    """For a view that would otherwise redirect with a message, and lose what was written."""
    held = HeldForm.of(request)
    if not any(value and name.partition("-")[0] in _WRITTEN for name, value in held.fields):
        messages.error(request, problem)
        return redirect(back_url)
    held.back_url = back_url
    return held.page(request, 400, title="That was not saved", problem=problem, verb="Try again")


def may_hold_stale_form(request: HttpRequest) -> bool:
    """Signing in again replaces the CSRF token. Another site's form is never held."""
    own_origin = f"{request.scheme}://{request.get_host()}"
    return _is_staff_form(request) and request.headers.get("Origin") == own_origin


def hold_through_sign_in(request: HttpRequest) -> HttpResponse:
    """It may speak of a candidate, so the session has it encrypted and the address the key."""
    key = Fernet.generate_key()
    sealed = Fernet(key).encrypt(msgspec.msgpack.encode(HeldForm.of(request)))
    request.session[_SESSION_KEY] = sealed.decode()
    address = f"{reverse('form-resume')}?{urlencode({'key': key.decode()})}"
    if request.user.is_authenticated:
        return redirect(address)
    messages.info(request, "Your sign-in has ended. Sign in again: what you typed is kept.")
    return redirect_to_login(address)


@access.staff_page
def resume(request: HttpRequest) -> HttpResponse:
    try:
        packed = Fernet(request.GET.get("key", "")).decrypt(request.session.get(_SESSION_KEY, ""))
    except (ValueError, InvalidToken):
        return redirect("review-queue")
    advice = "Your sign-in ended before it arrived, so nothing was changed. Here it is again."
    held = msgspec.msgpack.decode(packed, type=HeldForm)
    return held.page(request, title="Your form was not sent", advice=advice, verb="Send it now")


def _is_staff_form(request: HttpRequest) -> bool:
    """Scripts keep their own drafts and try again."""
    is_page = request.method == "POST" and "X-CSRFToken" not in request.headers
    return is_page and request.path.startswith("/admin/") and "csrfmiddlewaretoken" in request.POST
