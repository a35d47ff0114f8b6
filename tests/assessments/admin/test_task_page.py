"""Task folders in the pages and the API, and what of them a candidate can reach."""

import base64
import gzip
import io
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connections
from django.test import Client
from django.urls import reverse

from assessments import audit
from assessments.authoring.folder import read_zip
from assessments.authoring.importing import import_task
from assessments.checks.runners import issue_token
from assessments.enrollment.links import portal_url
from assessments.models.assessment import Assessment
from assessments.models.task import TaskVersion
from tests.support.browser import assert_accessible, press, sign_in_as
from tests.support.cast import api_for, api_with, pages_for, started
from tests.support.routes import all_routes
from tests.support.sandboxes import TASK, zip_of

API = "/api/v1/assessments/limiter/task/"


def upload(changes=None):
    return SimpleUploadedFile("task.zip", zip_of(TASK | (changes or {})))


def as_json(changes=None):
    return {"content": base64.b64encode(upload(changes).read()).decode()}


def imported(changes=None):
    return import_task(read_zip(upload(changes).read()), "limiter", audit.SYSTEM).version


def finish_trial():
    """As a runner would, through the job routes."""
    runner = api_with(issue_token("sample", audit.SYSTEM))
    for _ in ("starter", "solution"):
        job = runner.post("/api/v1/runner/claim/", {}, format="json").json()
        project = runner.get(f"/api/v1/runner/jobs/{job['id']}/project/?lease={job['lease']}")
        failure = "" if b"toward zero" in gzip.decompress(project.getvalue()) else "<failure/>"
        cases = f"""<testcase classname="test_tab" name="test_even"/>
            <testcase classname="test_secret" name="test_refund">{failure}</testcase>"""
        report = base64.b64encode(f"<testsuite>{cases}</testsuite>".encode()).decode()
        result = f"/api/v1/runner/jobs/{job['id']}/result/?lease={job['lease']}"
        assert runner.post(result, {"reports": [report]}, format="json").status_code == 204


def test_an_upload_makes_an_assessment_and_the_page_shows_its_trial(admin):
    pages = pages_for(admin)
    given = {"slug": "limiter", "folder": upload({"guide.md": "<script>x</script> **Rounding**"})}
    page = pages.post(reverse("assessment-upload"), given, follow=True)
    for words in ("now at version 1", "no provider yet", "No runner is online", "odd penny"):
        assert words in page.text
    assert "&lt;script&gt;x&lt;/script&gt; <strong>Rounding</strong>" in page.text
    assert Assessment.objects.get().record_workspace

    finish_trial()
    text = " ".join(re.sub("<[^>]*>", " ", pages.get(page.request["PATH_INFO"]).text).split())
    assert "Refunds Starter: 0 of 1 Solution: 1 of 1" in text
    assert "test_secret.test_refund Starter: Failed Solution: Passed" in text


def test_a_bad_upload_names_the_file_and_a_taken_name_replaces_nothing(admin, assessment):
    pages = pages_for(admin)
    url = reverse("assessment-task", args=[assessment.pk])
    assert "brief.md: it is empty" in pages.post(url, {"folder": upload({"brief.md": ""})}).text
    taken = pages.post(reverse("assessment-upload"), {"slug": "limiter", "folder": upload()})
    assert "An assessment has this name" in taken.text
    assert not TaskVersion.objects.exists()


def test_each_version_can_be_read_and_downloaded(admin, assessment):
    imported()
    pages, url = pages_for(admin), reverse("assessment-task", args=[assessment.pk])
    pages.post(url, {"folder": upload({"brief.md": "The second brief."})})
    assert "The second brief." in pages.get(url).text
    assert "The second brief." not in pages.get(url, {"version": 1}).text
    assert pages.get(url, {"version": "x"}).status_code == 404
    first = pages.get(reverse("assessment-task-zip", args=[assessment.pk]), {"version": 1})
    assert read_zip(first.getvalue()).brief == TASK["brief.md"]


def test_the_api_uploads_describes_and_downloads(admin):
    api = api_for(admin)
    assert [api.post(API, as_json(), format="json").status_code for _ in range(2)] == [201, 200]
    refused = api.post(API, as_json({"task.toml": "format = 1"}), format="json")
    assert (refused.status_code, refused.json()["detail"]) == (
        400,
        "task.toml: `title` is missing.",
    )
    finish_trial()
    task = api.get(API).json()
    assert (task["version"], task["trial"]["finished"], task["trial"]["problem"]) == (1, True, "")
    assert task["trial"]["requirements"][0]["tests"] == [
        {"name": "test_secret.test_refund", "starter": "failed", "solution": "passed"}
    ]
    assert list(read_zip(api.get(f"{API}archive/").getvalue()).solution.files) == ["tab.py"]
    assert api.get(f"{API}archive/?version=7").status_code == 400


def everything_they_can_get(candidate):
    """The reply of each of a candidate's routes that names no row, with zips opened."""
    link, got = portal_url(candidate), b""
    for route, _ in all_routes():
        if route.startswith("api/v1/me/") and "<" not in route:
            reply = api_with(candidate.key).get(f"/{route}")
        elif (rest := re.fullmatch("c/<[^/]*>/([^<]*)", route)) is not None:
            reply = Client().get(f"{link.rstrip('/')}/{rest[1]}")
        else:
            continue
        body = reply.getvalue()
        if body.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(body))
            body = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
        got += body
    return got.decode(errors="replace")


def test_a_candidate_gets_their_own_versions_brief_and_starter_and_nothing_hidden(assessment):
    imported()
    finish_trial()
    candidate = started(Assessment.objects.get(), "Ada Quillfeather", "ada@example.com")
    imported({"brief.md": "A later brief.", "starter/tab.py": "a_later_starter"})
    got = everything_they_can_get(candidate)
    for theirs in ("No £0.01 may be lost", "return amount // 2", "consents"):
        assert theirs in got
    hidden = ["test_secret", "test_refund", "toward zero", "rounding of", "largest remainder"]
    for words in (*hidden, "odd penny", "A later brief", "a_later_starter"):
        assert words not in got


@pytest.mark.browser
def test_an_admin_uploads_a_task_and_reads_its_trial(page, live_server, admin):
    sign_in_as(page, live_server, admin)
    page.goto(live_server.url + reverse("admin:assessments_assessment_changelist"))
    press(page, "New assessment", "link")
    press(page, "Upload a task folder", "link")
    page.get_by_label("Short name").fill("limiter")
    file = {"name": "task.zip", "mimeType": "application/zip", "buffer": zip_of(TASK)}
    page.get_by_label("Task folder").set_input_files(file)
    assert_accessible(page)
    press(page, "Upload")
    # Django's test client cannot share a thread with Playwright's event loop.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(finish_trial).result()
        pool.submit(connections.close_all)
    page.reload()
    page.locator("summary", has_text="Refunds").press("Enter")
    assert page.get_by_text("test_secret.test_refund").is_visible()
    for scheme, width in (("light", 1366), ("dark", 375)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 768})
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
