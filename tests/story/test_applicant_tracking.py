"""An admin connects Greenhouse and Slack in the browser, on a real install with its worker."""

import pytest

from tests.story.touring import Tour
from tests.support.browser import press, sign_in
from tests.support.install import Candidate, Install
from tests.support.services import eventually
from tests.support.stand_ins import Greenhouse, Slack

pytestmark = pytest.mark.browser


def test_from_connecting_to_a_note_and_a_message(tmp_path, page):
    install = Install(tmp_path, HERMES_ALLOW_PRIVATE_WEBHOOKS="true")
    with install, Greenhouse() as ats, Slack() as slack:
        tour = Tour(install.start())
        sign_in(page, install)
        slug = install.add_assessment(install.add_upstream(ats.url))
        add_slack(page, tour, slack)
        connect(page, tour, ats)

        ada, noor = ats.apply("Ada Sample", "ada@example.com"), ats.apply("Noor Sample", "")
        for applicant in (ada, noor):
            ats.move(applicant)
        press(page, "Recent", "link")
        page.reload()
        press(page, "Make a rule", "link")
        page.get_by_label("Invite to").select_option(slug)
        page.get_by_label("Also invite").check()
        tour.check(page, "rule")
        press(page, "Make the rule")

        def shows(text):
            page.reload()
            return text in page.inner_text("main")

        eventually(lambda: shows("no email address") and shows("Ada Sample"), 60)
        (enrolled,) = install.api.get(f"enrollments/?external_id={ada.id}").json()["results"]
        link = install.create(f"enrollments/{enrolled['id']}/link/")["portal_url"]
        Candidate(enrolled["id"], link).submit_form("decline", ask_first="")
        eventually(lambda: shows("Written") and len(slack.messages) == 2, 60)
        assert "declined" in ats.notes_on(ada)[0]
        assert "declined" in slack.messages[1]["text"]
        tour.check(page, "deliveries")

        press(page, "Enter address", "link")
        page.get_by_label("Name").fill("Noor Sample")
        page.get_by_label("Email address").fill("noor@example.com")
        tour.check(page, "address")
        press(page, "Enrol and invite")
        assert "Stuck (0)" in page.inner_text("main")
        press(page, "Ada Sample", "link")
        tour.check(page, "linked candidate")
        back = page.get_by_role("link", name="Their application").get_attribute("href")
        assert back.endswith(f"application_id={ada.id}")
        page.goto(f"{install.url}/admin/review/{enrolled['id']}/summary/")
        tour.check(page, "linked workspace")
        assert not tour.faults, "\n".join(tour.faults)
        assert "Traceback" not in install.log


def add_slack(page, tour, slack):
    page.goto(f"{tour.install.url}/admin/assessments/webhook/add/")
    page.get_by_label("Format").select_option("slack")
    page.get_by_label("URL").fill(slack.hook_url)
    page.locator("[name=events][value='enrollment.declined']").check()
    press(page, "Save")
    tour.check(page, "slack")
    press(page, "Send a test event")


def connect(page, tour, ats):
    page.goto(f"{tour.install.url}/admin/settings/")
    press(page, "Applicant tracking", "link")
    press(page, "Connect Greenhouse", "link")
    given = {"Client ID": "sample-client", "Client secret": "mistyped"}
    for label, value in (given | {"API address": ats.url, "Token address": ats.url}).items():
        page.get_by_label(label).fill(value)
    press(page, "Save and test")
    assert "does not accept the credentials" in page.inner_text("main")
    press(page, "Change", "link")
    page.get_by_label("Client secret").fill(ats.client_secret)
    tour.check(page, "credentials")
    press(page, "Save and test")
    assert "Test passed" in page.inner_text("main")
    press(page, "Show the secret")
    ats.webhook_url, ats.secret = page.locator(".copyable code").all_inner_texts()
    tour.check(page, "connecting")
    assert ats.deliver(ats.signed({"action": "ping"})) == 200
