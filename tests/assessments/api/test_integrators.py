"""Import, bulk actions, the overview and the API's description of itself."""

import base64
import io
import re
import uuid

import pytest
from django.core.management import call_command

from assessments.models.enrollment import Enrollment
from tests.support.cast import api_for


@pytest.fixture
def api(admin):
    return api_for(admin)


def test_importing_text_or_a_file(api, invited):
    text = "Al Sample <al@example.com>, Iris <iris@example.com>"
    route, given = "/api/v1/enrollments/import/", {"assessment": "limiter"}
    trial = api.post(route, given | {"text": text, "dry_run": True}).json()
    assert trial["added"] == [{"id": None, "name": "Al Sample", "email": "al@example.com"}]
    done = api.post(
        route, given | {"file": base64.b64encode(text.encode("utf-16")).decode()}
    ).json()
    assert Enrollment.objects.get(pk=done["added"][0]["id"]).name == "Al Sample"
    assert done["already_enrolled"] == 1
    assert api.post(route, given).status_code == 400


def test_an_action_says_whom_it_skipped(api, reviewer, candidate):
    unknown = str(uuid.uuid4())
    given = {"ids": [str(candidate.pk), unknown], "usd": 5}
    assert api_for(reviewer).post("/api/v1/enrollments/top-up/", given).status_code == 403
    assert api.post("/api/v1/enrollments/top-up/", given).json() == {
        "done": [str(candidate.pk)],
        "skipped": [{"id": unknown, "reason": "There is no such candidate."}],
    }
    assert api.get(f"/api/v1/enrollments/{candidate.pk}/").json()["budget_usd"] == 25


def test_the_overview(api, invited, candidate):
    shown = api.get("/api/v1/overview/?assessment=limiter").json()
    assert (shown["funnel"]["invited"], shown["states"]["invited"]) == (2, 1)
    assert shown["working_now"] == [str(candidate.pk)]


def test_the_organisation_and_staff(api, assessment):
    assert api.patch("/api/v1/organisation/", {"name": "Sample Ltd"}).json()["name"] == "Sample Ltd"
    made = api.post("/api/v1/staff/", {"email": "new@example.com"}).json()
    assert api.get(made["link"]).status_code == 200
    changed = api.patch(f"/api/v1/staff/{made['id']}/", {"assessments": ["limiter"]}).json()
    assert (changed["role"], assessment.reviewers.get().email) == ("reviewer", "new@example.com")


def test_the_schema_is_valid_and_has_no_warnings():
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=io.StringIO())


def test_the_reference_covers_every_route_and_loads_nothing_from_elsewhere(client):
    page = client.get("/api/v1/docs/").text
    routes = client.get("/api/v1/schema/").json()["paths"]
    assert {"/api/v1/me/", "/api/v1/enrollments/{id}/exchanges/"} <= set(routes)
    assert all(f"<code>{route.removeprefix('/api/v1/')}</code>" in page for route in routes)
    assert "results[].summary.exchanges" in page
    assert not re.search(r'(src|href)="(https?:)?//|<style|style=', page)
