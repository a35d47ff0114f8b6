"""Chromium. Any console error, policy violations included, fails the test that caused it."""

import shutil

import pytest

from tests.support.install import PASSWORD


@pytest.fixture(scope="module")
def chromium():
    # Not a test dependency of the default run.
    from playwright.sync_api import sync_playwright

    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright's blocking API runs an event loop, which Django takes for async code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def new_page(chromium):
    """Opens a page in a browser profile of its own. Takes Playwright's context options."""
    contexts, errors = [], []

    def note(message):
        # Chromium also reports an error status, which tests provoke on purpose.
        expected = message.text.startswith("Failed to load resource") and (
            "/static/" not in message.location["url"]
        )
        if message.type == "error" and not expected:
            errors.append(message.text)

    def open_page(**options):
        contexts.append(
            chromium.new_context(**{"viewport": {"width": 1440, "height": 900}} | options)
        )
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("console", note)
        page.on("pageerror", lambda error: errors.append(str(error)))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def page(new_page):
    return new_page()


def sign_in(page, install, email="admin@example.com", role="admin"):
    """On a real install, by the one-time link."""
    page.goto(install.run("invite", email, "--role", role).stdout.split()[-1])
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button").click()
    page.wait_for_url("**/admin/**")


def sign_in_as(page, live_server, user):
    """On pytest-django's `live_server`, for tests that arrange rows directly."""
    from django.test import Client

    client = Client()
    client.force_login(user)
    cookie = {"name": "sessionid", "value": client.cookies["sessionid"].value}
    page.context.add_cookies([{**cookie, "url": live_server.url}])


def finish_transitions(page):
    """Halfway through one, colours are neither the old nor the new."""
    page.evaluate(
        """() => {
            const running = () => document.getAnimations().filter(a => a instanceof CSSTransition);
            while (running().length) running().forEach(a => a.finish());
        }"""
    )


def assert_accessible(page):
    from axe_playwright_python.base import AXE_SCRIPT

    finish_transitions(page)
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    # Preloading would inject imported stylesheets inline, which the content policy refuses.
    options = {"resultTypes": ["violations"], "preload": False}
    violations = page.evaluate("async o => (await axe.run(o)).violations", options)
    serious = {
        found["id"]: [node["html"][:200] for node in found["nodes"][:3]]
        for found in violations
        if found["impact"] in ("serious", "critical")
    }
    assert not serious, f"{page.url}: {serious}"


def press(page, name, role="button"):
    """Press a button or link, and wait for the page that it leads to."""
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()
