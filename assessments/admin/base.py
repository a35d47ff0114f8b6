"""What Hermes's model pages have in common."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from assessments import access
from assessments.forms.changes import ChangesOnly
from assessments.forms.resending import refused
from assessments.lib.errors import Refused

Row = TypeVar("Row", bound=Model)


class Pages(admin.ModelAdmin[Row]):
    """`about` stands under the list's heading, and `when_empty` in place of an empty list."""

    about = ""
    when_empty = ""
    list_per_page = 50
    show_facets = admin.ShowFacets.NEVER

    def get_form(
        self, request: HttpRequest, obj: Row | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        given = super().get_form(request, obj, change, **kwargs)
        form: Any = type(given.__name__, (ChangesOnly, given), {"adds": obj is None})
        for field in form.base_fields.values():
            field.label_suffix = ""
        return form

    def get_action_choices(self, request: HttpRequest, default_choices: Any = None) -> Any:
        return super().get_action_choices(request, [("", "Choose an action")])


def button(back_to: str) -> Callable[[Callable[..., HttpResponse | None]], Callable[..., Any]]:
    """An admin's POST about the row `pk`. A refusal or no reply returns to its page `back_to`."""

    def decorate(view: Callable[..., HttpResponse | None]) -> Callable[..., Any]:
        @wraps(view)
        def pressed(request: HttpRequest, pk: Any) -> HttpResponse:
            try:
                return view(request, pk) or redirect(back_to, pk)
            except Refused as refusal:
                return refused(request, str(refusal), reverse(back_to, args=[pk]))

        return access.admin_page(require_POST(pressed))

    return decorate


def show_secret(
    request: HttpRequest, *, title: str, about: str, secret: str, back_url: str
) -> HttpResponse:
    """In the reply itself, so that it passes through no cookie or session."""
    context = {"title": title, "about": about, "secret": secret, "back_url": back_url}
    return render(request, "hiring/secret.html", context)


def pill(text: str, tone: str = "") -> str:
    return format_html('<span class="pill {}">{}</span>', tone, text)
