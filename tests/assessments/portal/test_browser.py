"""The candidate's whole path in Chromium, on a real install."""

import os
import re
from pathlib import Path

import openai
import pytest

from tests.assessments.portal.test_submitting import DIFF
from tests.support.browser import assert_accessible
from tests.support.services import eventually

pytestmark = pytest.mark.browser

SCREENS = {
    "wide": {"timezone_id": "Asia/Tokyo", "locale": "en-GB"},
    "phone": {
        "timezone_id": "Asia/Tokyo",
        "locale": "en-GB",
        "viewport": {"width": 360, "height": 740},
        "color_scheme": "dark",
    },
}
BRIEF = "Build a **rate limiter**.\n\n- Allow bursts.\n- Refill smoothly.\n\n```sh\npytest\n```"


@pytest.fixture
def invitee(server, provider):
    upstream = server.add_upstream(provider.url)
    limits = {"budget_usd": 20, "duration_minutes": 180, "models": ["gpt-*"]}
    return server.enrol(server.add_assessment(upstream, brief=BRIEF, **limits))


def ask(server, key, model="gpt-4o"):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=key) as client:
        messages = [{"role": "user", "content": "Which algorithm suits bursts?"}]
        client.chat.completions.create(model=model, messages=messages)


def press(page, role, name):
    # Until the scripts have run, a link loads a whole page.
    page.wait_for_load_state()
    page.get_by_role(role, name=name, exact=True).first.press("Enter")


def check(page, name):
    page.wait_for_load_state()
    if folder := os.getenv("HERMES_TEST_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
    assert_accessible(page)


@pytest.mark.parametrize("screen", SCREENS)
def test_from_invitation_to_submission_by_keyboard(screen, server, invitee, new_page):
    page = new_page(**SCREENS[screen])
    page.goto(invitee.link)
    check(page, f"{screen}-invited")
    page.get_by_role("checkbox").press("Space")
    press(page, "button", "Accept and get my key")
    key = page.locator(".key code").inner_text()

    press(page, "link", "aider")
    page.get_by_text("Always launch aider").wait_for()
    press(page, "link", "Windows")
    page.get_by_text(re.compile("py hermes_setup.py setup .* --tool aider")).wait_for()
    assert page.evaluate("document.activeElement.id") == "system-windows"
    check(page, f"{screen}-setting-up")

    with pytest.raises(openai.APIStatusError):
        ask(server, key, model="o3")
    page.get_by_text("The model 'o3' is not allowed").wait_for()
    ask(server, key)
    page.get_by_text("We received your first request").wait_for()
    page.locator("#left").get_by_text("$19.99").wait_for()
    assert page.locator(".key code").inner_text() == key

    press(page, "button", "Start the assessment")
    page.get_by_text("Your deadline is").filter(has_text="GMT+9").wait_for()
    page.locator("#left").get_by_text("2 h 59 min").wait_for()
    check(page, f"{screen}-working")

    eventually(lambda: server.api.get(f"enrollments/{invitee.id}/transcript/").json()["results"])
    press(page, "link", "Transcript")
    press(page, "link", "Add note to turn 1")
    page.get_by_label("Your note").fill("Only checking the connection.")
    check(page, f"{screen}-note")
    press(page, "button", "Save note")
    page.locator(".own-note").get_by_text("Only checking the connection.").wait_for()
    check(page, f"{screen}-transcript")

    press(page, "link", "Submit")
    upload = {"name": "solution.diff", "mimeType": "text/plain", "buffer": DIFF}
    page.get_by_label("Your diff").set_input_files(upload)
    page.get_by_text("Add a reflection").press("Enter")
    page.get_by_label("What did you assume").fill("How much the clock matters.")
    press(page, "button", "Submit my work")
    page.get_by_text("What we received").wait_for()
    check(page, f"{screen}-submitted")

    press(page, "link", "Your data")
    page.get_by_text("Who has looked").wait_for()
    check(page, f"{screen}-data")
    press(page, "button", "Withdraw")
    page.get_by_text("You have withdrawn").wait_for()
    check(page, f"{screen}-withdrawn")


def test_it_works_without_javascript(server, invitee, new_page):
    page = new_page(java_script_enabled=False)
    page.goto(invitee.link)
    page.get_by_role("checkbox").check()
    press(page, "button", "Accept and get my key")
    ask(server, page.locator(".key code").inner_text())
    press(page, "link", "aider")
    page.get_by_text("Always launch aider").wait_for()
    press(page, "link", "Check again")
    page.get_by_text("We received your first request").wait_for()
    press(page, "button", "Start the assessment")
    assert "UTC" in page.get_by_text("Your deadline is").inner_text()


def test_a_reload_after_consent_does_not_post_again(invitee, page):
    page.goto(invitee.link)
    page.get_by_role("checkbox").check()
    press(page, "button", "Accept and get my key")
    page.locator(".key code").wait_for()
    page.wait_for_load_state()
    assert page.reload().request.method == "GET"
    assert page.locator(".key").count() == 0


def test_an_erasure_leads_to_a_receipt_that_can_be_opened_again(invitee, page):
    page.goto(f"{invitee.consent().link}erase/")
    press(page, "button", "Erase my data")
    press(page, "link", "The receipt\u2019s own page")
    page.wait_for_url("**/c/receipts/**")
    page.get_by_text("The erasure was complete on").wait_for()
    check(page, "receipt")
