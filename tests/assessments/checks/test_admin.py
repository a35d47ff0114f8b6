import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from assessments import audit
from assessments.checks import jobs, runners, scheduling
from assessments.lib.job_protocol import Claim
from assessments.models.checks import Runner
from proxy.connection import live
from proxy.gateway.metrics import exposition
from tests.support.browser import assert_accessible, press, sign_in_as
from tests.support.cast import api_with, pages_for, started
from tests.support.checks import ScriptedRunner, hand_in

RUNNERS = "/admin/settings/runners/"


def test_an_admin_creates_a_token_sees_the_runner_and_revokes_it(admin, task):
    pages = pages_for(admin)
    scheduling.sweep()
    assert "no runner is online" in pages.get("/admin/").text
    token = re.search(r"hr-\w{48}", pages.post(RUNNERS, {"name": "<box>"}, follow=True).text)[0]
    assert "A runner has this name" in pages.post(RUNNERS, {"name": " <box> "}).text

    claim = api_with(token).post("/api/v1/runner/claim/", {"sandbox": "bubblewrap"})
    assert claim.status_code == 200
    page = pages.get(RUNNERS).text
    for words in ("&lt;box&gt;", "Online", "bubblewrap", "1 running, 1 waiting"):
        assert words in page
    assert token not in page
    assert "no runner is online" not in page

    page = pages.post(reverse("checks-revoke", args=[Runner.objects.get().pk]), follow=True).text
    assert "Revoked" in page
    assert "0 running, 2 waiting" in page
    assert api_with(token).post("/api/v1/runner/claim/").status_code == 401


def test_the_queue_costs_no_more_queries_as_it_grows(admin, assessment, task):
    pages, counts = pages_for(admin), []
    for number in range(3):
        hand_in(started(assessment, "Sample", f"{number}@example.com"))
        scheduling.sweep()
        with CaptureQueriesContext(connection) as queries:
            assert f"{number + 3} waiting" in pages.get(RUNNERS).text
        counts.append(len(queries))
    assert counts[1] == counts[2]


def test_admins_are_warned_of_jobs_that_no_runners_sandbox_suits(admin, task):
    pages = pages_for(admin)
    assert ScriptedRunner().claim(host=False) is None
    assert "no runner takes them" not in pages.get(RUNNERS).text
    task.check_runs.update(queued_at=timezone.now() - timedelta(minutes=2))
    assert "no runner takes them" in pages.get(RUNNERS).text


def test_running_again_needs_checks(admin, assessment):
    page = pages_for(admin).post(reverse("checks-again", args=[assessment.pk]), follow=True).text
    assert "has no checks" in page


def test_the_gateway_reports_the_queue(ada, runner):
    hand_in(ada)
    scheduling.sweep()
    runners.publish_metrics()
    lines = exposition(live(), {}).decode().splitlines()
    assert {"hermes_runners_online 1.0", "hermes_check_jobs_queued 1.0"} <= set(lines)


@pytest.mark.browser
@pytest.mark.parametrize(("width", "scheme"), [(1366, "light"), (390, "dark")])
def test_the_pages_in_a_browser(new_page, live_server, admin, ada, width, scheme):
    hand_in(ada)
    runners.issue_token("sample", audit.SYSTEM)
    scheduling.sweep()
    page = new_page(viewport={"width": width, "height": 768}, color_scheme=scheme)
    sign_in_as(page, live_server, admin)

    def look():
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.goto(live_server.url + reverse("checks-again", args=[ada.assessment_id]))
    look()
    press(page, "Run everything again")
    assert "then 1 candidate's work" in page.inner_text("main")
    scheduling.sweep()
    runners.note_seen(Runner.objects.get(), Claim(sandbox="bubblewrap"))
    jobs.claim(Runner.objects.get(), Claim())
    press(page, "See the queue", "link")
    look()
    page.get_by_label("Name").fill("build-2")
    press(page, "Create its token")
    press(page, "Done", "link")
    press(page, "Revoke sample", "link")
    look()
    press(page, "Revoke the token")
    assert "0 running, 3 waiting" in page.text_content("main")
