"""An admin's day in a browser, on a real install with its worker and a mail server."""

import re

import pytest
from standardwebhooks import Webhook

from tests.assessments.outbox.receivers import http_receiver, smtp_receiver
from tests.support.browser import assert_accessible, sign_in
from tests.support.install import Candidate, Install
from tests.support.services import eventually

pytestmark = pytest.mark.browser

SPREADSHEET = "Applicants\n\nName;E-mail\nZoë Sample;zoe@example.com\nBo Sample;bo@example.com\n"


@pytest.fixture
def mailbox():
    with smtp_receiver() as running:
        yield running


@pytest.fixture
def install(tmp_path, mailbox):
    mail = f"smtp://127.0.0.1:{mailbox.port}"
    with Install(tmp_path, EMAIL_URL=mail, HERMES_ALLOW_PRIVATE_WEBHOOKS="true") as made:
        yield made.start()


def press(page, name, role="button"):
    """Checks the page that is being left."""
    assert_accessible(page)
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()


def test_from_an_empty_install_to_a_working_candidate(page, install, provider, mailbox):
    sign_in(page, install)
    press(page, "Add a provider", "link")
    page.get_by_label("Name", exact=True).fill("Sample provider")
    page.get_by_label("API", exact=True).select_option("openai")
    page.get_by_label("Base URL").fill(provider.url)
    page.get_by_label("API key", exact=True).fill("sk-sample-key")
    press(page, "Save")
    press(page, "Test connection")
    assert "They include gpt-4o" in page.get_by_role("status").inner_text()

    press(page, "Overview", "link")
    press(page, "Write an assessment", "link")
    press(page, "Start from nothing", "link")
    page.get_by_label("Title").press_sequentially("Rate limiter")
    page.get_by_label("Brief", exact=True).fill("Build a **token bucket**.")
    page.get_by_label("Time limit in minutes").fill("180")
    page.get_by_label("Budget in dollars", exact=True).fill("20")
    box, about = page.locator("#id_blind_review"), page.locator("#id_blind_review_helptext")
    assert abs(box.bounding_box()["x"] - about.bounding_box()["x"]) < 30
    press(page, "Save")
    press(page, "Preview", "link")
    assert "$20" in page.inner_text("main")

    with http_receiver() as receiver:
        page.goto(f"{install.url}/admin/settings/")
        press(page, re.compile("^Webhooks"), "link")
        press(page, "Add webhook", "link")
        page.get_by_label("URL").fill(receiver.url)
        press(page, "Save")
        verifier = Webhook(page.inner_text(".copyable code"))

        press(page, "Candidates", "link")
        press(page, "Import a list", "link")
        upload = {
            "name": "list.csv",
            "mimeType": "text/csv",
            "buffer": SPREADSHEET.encode("cp1252"),
        }
        page.get_by_label("File").set_input_files(upload)
        press(page, "Preview")
        press(page, "Enrol 2 candidates")
        eventually(lambda: len(mailbox.messages) == len(receiver.requests) == 2, 60)
        event = verifier.verify(receiver.requests[0].body, receiver.requests[0].headers)
        assert event["data"]["assessment"] == "rate-limiter"

    (invitation,) = (each for each in mailbox.messages if each["To"] == "zoe@example.com")
    Candidate("", re.search(r"http\S+", invitation.get_content())[0]).consent().start()

    page.locator("#action-toggle").check()
    page.locator("select[name=action]").select_option(label="Extend time")
    press(page, "Go")
    page.get_by_label("Minutes to add").fill("90")
    press(page, "Extend time")
    assert page.get_by_role("status").inner_text().startswith("Time extended for 2 candidates.")

    press(page, "Overview", "link")
    assert re.search(r"Zoë Sample.*4 h 2\d min", page.inner_text("table"), re.DOTALL)
    press(page, "Zoë Sample", "link")
    press(page, "Top up", "link")
    page.get_by_label("Dollars to add").fill("5")
    press(page, "Top up budget")
    assert "$0 of $25" in page.inner_text("main")
    assert_accessible(page)
