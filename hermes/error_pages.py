"""Errors as a page for people, and as JSON under the API."""

from django.conf import settings
from django.core.exceptions import BadRequest, DisallowedHost, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from assessments.access import Withheld
from assessments.forms import resending


def _error(request: HttpRequest, status: int, title: str, advice: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": f"{title}. {advice}"}, status=status)
    # Rendered without the request, so that it works when the database does not.
    context = {"title": title, "advice": advice, "for_staff": request.path.startswith("/admin/")}
    return HttpResponse(render_to_string("error.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        megabytes = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
        return _error(request, 413, "That is too large", f"The limit is {megabytes} MB.")
    if isinstance(exception, DisallowedHost):
        advice = "To serve Hermes under this name, set HERMES_PUBLIC_URL to it."
        return _error(request, 400, "Hermes is not set up for this address", advice)
    advice = str(exception) if isinstance(exception, BadRequest) else "Go back and try again."
    return _error(request, 400, "That request could not be read", advice)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, Withheld):
        return _error(request, 409, "This cannot be opened just now", str(exception))
    advice = str(exception) or "Ask an admin if you need it."
    return _error(request, 403, "This is not open to you", advice)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    if resending.may_hold_stale_form(request):
        return resending.hold_through_sign_in(request)
    advice = "Nothing was changed. Go back, reload the page and try again, with cookies allowed."
    return _error(request, 403, "That form has expired", advice)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = "Check the address. What was here may have been erased, or may not be open to you."
    return _error(request, 404, "Nothing is here", advice)


def server_error(request: HttpRequest) -> HttpResponse:
    advice = "The fault is ours, and it has been logged. Try again in a moment."
    return _error(request, 500, "Something went wrong", advice)
