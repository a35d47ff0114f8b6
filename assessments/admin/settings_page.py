"""The Settings page. An admin module puts itself there with a `SETTINGS` list."""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from assessments import access
from assessments.discovery import collect

ORGANISATION = "Your organisation"
GATEWAY = "Candidates' models"
ANALYSIS = "Hermes's own models"
INTEGRATIONS = "Mail and integrations"


class Link(NamedTuple):
    group: str
    label: str
    url_name: str
    about: str


@access.admin_page
def settings_hub(request: HttpRequest) -> HttpResponse:
    links: list[Link] = collect("assessments.admin", "SETTINGS")
    groups = {
        group: [link for link in links if link.group == group]
        for group in (ORGANISATION, GATEWAY, ANALYSIS, INTEGRATIONS)
    }
    return render(request, "admin/settings.html", {"title": "Settings", "groups": groups})


urlpatterns = [path("settings/", settings_hub, name="settings")]
