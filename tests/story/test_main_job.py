"""From a new install to a reviewer reading a session, by the pages alone."""

import re

import pytest

from tests.support.browser import assert_accessible, press
from tests.support.install import PASSWORD, Install
from tests.support.isolation import rerun_isolated
from tests.support.services import eventually
from tests.support.story import PROMPT, ask

pytestmark = pytest.mark.browser

PROVIDER_KEY = "sk-sample-provider-key"


def test_the_main_job(request, tmp_path, provider):
    if rerun_isolated(request):
        return
    new_page = request.getfixturevalue("new_page")
    admin, candidate, reviewer = new_page(), new_page(), new_page()
    with Install(tmp_path) as install:
        admin.goto(install.start().printed(r"http\S+/join/\S+"))
        fill(admin, {"Organisation": "Sample Ltd", "Email": "admin@example.com"})
        choose_password(admin)
        add_provider_and_assessment(admin, provider)
        candidate.goto(enrol(admin))
        reviewer.goto(invite_reviewer(admin))
        choose_password(reviewer)

        key = consent_and_start(candidate)
        assert ask(install.url, key) == provider.text
        ((headers, _),) = provider.requests
        assert headers["Authorization"] == f"Bearer {PROVIDER_KEY}"

        read_session(reviewer, provider)
        assert not re.search(f"Traceback|{PROVIDER_KEY}|{key}", install.log)


def fill(page, values):
    for label, value in values.items():
        page.get_by_label(label, exact=True).fill(value)


def choose_password(page):
    fill(page, {"Password": PASSWORD})
    press(page, "Continue")


def add_provider_and_assessment(admin, provider):
    press(admin, "Add a provider", "link")
    admin.get_by_label("API", exact=True).select_option("openai")
    fill(admin, {"Name": "Sample provider", "Base URL": provider.url, "API key": PROVIDER_KEY})
    press(admin, "Save")
    assert PROVIDER_KEY not in admin.content()
    press(admin, "Overview", "link")
    press(admin, "Write an assessment", "link")
    press(admin, "Start from nothing", "link")
    admin.get_by_label("Title").press_sequentially("Rate limiter")
    fill(admin, {"Brief": "Build a **token bucket**."})
    press(admin, "Save")


def enrol(admin):
    press(admin, "Overview", "link")
    press(admin, "Enrol", "link")
    fill(admin, {"Name": "Ada Sample", "Email": "ada@example.com"})
    press(admin, "Enrol")
    return admin.inner_text(".copyable code")


def invite_reviewer(admin):
    press(admin, "Settings", "link")
    press(admin, re.compile("^Staff"), "link")
    fill(admin, {"Email": "reviewer@example.com"})
    press(admin, "Invite")
    link = admin.inner_text(".copyable code")
    press(admin, "Done", "link")
    press(admin, "reviewer@example.com", "link")
    admin.get_by_label("Rate limiter").check()
    press(admin, "Save")
    return link


def consent_and_start(candidate):
    assert "Sample Ltd" in candidate.inner_text("main")
    assert "hk-" not in candidate.inner_text("main")
    assert not candidate.get_by_role("checkbox").is_checked()
    candidate.get_by_role("checkbox").check()
    press(candidate, "Accept and get my key")
    key = candidate.inner_text(".key code")
    candidate.goto(candidate.url)
    assert key not in candidate.content()
    press(candidate, "Start")
    assert "token bucket" in candidate.inner_text("main")
    return key


def read_session(reviewer, provider):
    press(reviewer, "Assessments", "link")
    press(reviewer, "Rate limiter", "link")
    press(reviewer, "Ada Sample", "link")
    press(reviewer, re.compile("^Session$"), "link")

    def shows_the_exchange():
        reviewer.reload()
        return all(text in reviewer.inner_text("main") for text in (PROMPT, provider.text))

    eventually(shows_the_exchange, 60)
    press(reviewer, "Raw exchanges", "link")
    assert_accessible(reviewer)
    _, prompt, reply, source, *use, took = reviewer.locator("tbody td").all_inner_texts()
    assert (prompt.strip(), reply.strip()) == (PROMPT, provider.text)
    assert re.fullmatch(r"gpt-4o\s+OpenAI.*", source)
    # 1,200 tokens at $2.50 a million, and 300 at $10.
    assert use == ["1,200", "300", "$0.0060"]
    assert re.fullmatch(r"[\d,]+ ms", took)
