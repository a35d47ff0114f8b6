"""Every page, as each kind of person meets it."""

import time

import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value

from tests.story.touring import Tour
from tests.support.browser import press, sign_in
from tests.support.install import PASSWORD, Install
from tests.support.services import eventually

pytestmark = pytest.mark.browser


def test_every_page_of_the_demo(tmp_path, new_page):
    with Install(tmp_path) as install:
        install.serve("--demo")
        tour, home = Tour(install), f"{install.url}/admin/"
        invitation = install.printed(r"http\S+/c/\S+", 300)
        eventually(
            lambda: install.api.get("judgements/").json()["results"][0]["state"] == "done", 180
        )
        people = install.api.get("enrollments/").json()["results"]
        maya = next(person["id"] for person in people if person["name"].startswith("Maya"))
        session = f"{home}review/{maya}/"

        admin = new_page()
        admin.goto(install.printed(r"http\S+/join/\S+"))
        tour.follow_links(admin, "admin", home, session, f"{home}privacy/{maya}/")

        reviewer = new_page()
        staff = install.api.get("staff/").json()["results"]
        email = next(member["email"] for member in staff if member["role"] == "reviewer")
        sign_in(reviewer, install, email, "reviewer")
        tour.follow_links(reviewer, "reviewer", home, session)

        candidate = new_page()
        tour.follow_links(candidate, "invited", invitation)
        candidate.goto(invitation)
        candidate.get_by_role("checkbox").check()
        press(candidate, "Accept and get my key")
        tour.check(candidate, "consented")
        press(candidate, "Start")
        tour.follow_links(candidate, "started", invitation)
        link = install.create(f"enrollments/{maya}/link/")["portal_url"]
        tour.follow_links(candidate, "finished", link)

        assert not tour.faults, "\n".join(tour.faults)
        assert "Traceback" not in install.log
    # The deepest pages of each area, lest the tour stop short unnoticed.
    assert tour.routes >= {
        "admin/review/<uuid:enrollment_id>/exchanges/<uuid:exchange_id>/",
        "admin/judge/<uuid:judgement_id>/<int:left>/<int:right>/",
        "admin/privacy/<uuid:pk>/erase/",
        "admin/settings/prompts/<str:name>/",
        "c/<str:token>/erase/",
        "c/<str:token>/transcript/<uuid:turn_id>/",
    }


def test_every_page_of_an_empty_install(tmp_path, page):
    with Install(tmp_path) as install:
        tour = Tour(install.start())
        first_link = install.printed(r"http\S+/join/\S+")
        page.goto(first_link)
        tour.check(page, "first admin")
        page.get_by_label("Email").fill("admin@example.com")
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Continue")
        tour.follow_links(page, "empty", f"{install.url}/admin/")

        page.goto(f"{install.url}/accounts/")
        press(page, "Create a token")
        tour.check(page, "new token")
        secret = turn_on_two_step(page, tour)
        sign_in_again(page, tour, secret)

        for name, url, status in [
            ("used link", first_link, 410),
            ("stale candidate link", f"{install.url}/c/mistyped/", 404),
            ("not found", f"{install.url}/admin/nowhere/", 404),
            ("forbidden", f"{install.url}/admin/assessments/mail/add/", 403),
        ]:
            assert page.goto(url).status == status
            tour.check(page, name)
        assert not tour.faults, "\n".join(tour.faults)
        assert "Traceback" not in install.log


def code_for(secret, steps_ahead=0):
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30 + steps_ahead))


def turn_on_two_step(page, tour):
    press(page, "Set up", "link")
    tour.check(page, "confirm password")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Confirm")
    tour.check(page, "two-step set-up")
    secret = page.inner_text(".copyable code")
    page.locator("[name=code]").fill(code_for(secret))
    press(page, "Turn on")
    tour.check(page, "recovery codes")
    tour.follow_links(page, "two-step", f"{tour.install.url}/accounts/2fa/", within="/accounts/")
    return secret


def sign_in_again(page, tour, secret):
    page.goto(f"{tour.install.url}/accounts/")
    press(page, "Sign out")
    for name, password in (("sign in", "not the password"), ("wrong password", PASSWORD)):
        tour.check(page, name)
        page.get_by_label("Email").fill("admin@example.com")
        page.get_by_label("Password").fill(password)
        press(page, "Sign in")
    tour.check(page, "second step")
    page.locator("[name=code]").fill(code_for(secret, steps_ahead=1))
    press(page, "Sign in")
    assert page.url.endswith("/admin/")
