"""From the library to a trial with a question for the product owner, in Chromium."""

import pytest

from tests.assessments.workspace.test_deciding_browser import look_at
from tests.support.browser import press, sign_in_as

pytestmark = pytest.mark.browser


def test_from_the_library_to_a_trial(page, live_server, admin, upstream):
    sign_in_as(page, live_server, admin)
    page.goto(f"{live_server.url}/admin/assessments/assessment/")
    press(page, "New assessment", "link")
    look_at(page)
    with page.expect_navigation():
        page.locator("[value=waiting-list]").dblclick()
    settings_url = page.url
    assert upstream.assessments.count() == 1
    look_at(page)

    press(page, "Task", "link")
    press(page, "Edit", "link")
    added = page.locator("#new-clarification")
    added.get_by_label("The matter").fill("Do we send text messages?")
    added.get_by_label("The answer").fill("No, only mail.")
    look_at(page)
    press(page, "Save as a new version")
    page.get_by_text("Saved as version 2.").wait_for()

    page.goto(settings_url)
    press(page, "Try it as a candidate")
    page.get_by_text("Read the whole notice").scroll_into_view_if_needed()
    look_at(page)
    page.get_by_label("I have read the notice").check()
    press(page, "Accept and get my key")
    press(page, "Start")
    for question in ("Should I send a text message too?", "Which database should I use?"):
        page.get_by_label("Is something unclear").fill(question)
        press(page, "Ask")
    page.get_by_text("No, only mail.").wait_for()
    look_at(page)

    press(page, "See it as a reviewer", "link")
    page.get_by_text("Should I send a text message too?").click()
    look_at(page)
    press(page, "Guide", "link")
    look_at(page)
