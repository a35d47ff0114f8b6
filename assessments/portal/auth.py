"""Admitting a candidate to their pages by the link alone."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from assessments.enrollment.links import enrollment_for_link
from assessments.enrollment.standing import standing_of
from assessments.enrollment.terms import records_workspace
from assessments.models.enrollment import Enrollment
from assessments.models.organisation import Organisation
from assessments.privacy.receipts import receipt_for_link

View = Callable[..., HttpResponseBase]


@dataclass(frozen=True)
class Visit:
    enrollment: Enrollment
    token: str

    def url(self, name: str = "portal-home") -> str:
        return reverse(name, args=[self.token])

    def render(
        self, request: HttpRequest, template: str, context: Mapping[str, Any], status: int = 200
    ) -> HttpResponse:
        """Adds what `portal/base.html` needs."""
        shared = {
            "enrollment": self.enrollment,
            "assessment": self.enrollment.assessment,
            "organisation": Organisation.load(),
            "standing": standing_of(self.enrollment),
            "has_code": records_workspace(self.enrollment) or self.enrollment.snapshots.exists(),
            "token": self.token,
            "home_url": self.url(),
        }
        return render(request, template, {**shared, **context}, status=status)


def by_link(view: View) -> View:
    """Calls `view(request, visit, ...)` for a route that captures `token`.

    No cookie admits anyone here, so a forged request gains nothing and CSRF tokens are not needed.
    """

    @functools.wraps(view)
    def admitted(request: HttpRequest, token: str, **route: Any) -> HttpResponseBase:
        if enrollment := enrollment_for_link(token):
            visit = Visit(enrollment, token)
            if enrollment.holder and request.path != visit.url():
                return redirect(visit.url())
            return view(request, visit, **route)
        if receipt := receipt_for_link(token):
            return render(request, "portal/erased.html", {"receipt": receipt}, status=404)
        context = {"organisation": Organisation.load()}
        return render(request, "portal/stale_link.html", context, status=404)

    return csrf_exempt(never_cache(admitted))
