"""On a real server, since only there does a reply stream as it does for a candidate."""

import json
import threading
import time

import httpx
import pytest

from tests.support.browser import assert_accessible, sign_in
from tests.support.install import Install
from tests.support.scripted import SSE, Script, ScriptedProvider

pytestmark = pytest.mark.browser

HOSTILE = "<img src=x onerror=alert(1)> [go](javascript:alert(1))"


def chunk(text, finish=None):
    choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()


def endless():
    while True:
        time.sleep(0.05)
        yield chunk("more ")


def test_the_widget_streams_by_keyboard_in_every_look(new_page, tmp_path):
    with ScriptedProvider() as provider, Install(tmp_path / "install") as install:
        upstream = install.start().add_upstream(f"{provider.url}/v1")
        role = {"upstream": upstream, "model": "gpt-4o"}
        install.api.put("model-roles/assistant/", json=role).raise_for_status()
        slug = install.add_assessment(upstream)
        candidate = install.enrol(slug).consent().start()
        rest = threading.Event()
        ending = chunk(f" your page. [1]\n\n{HOSTILE}", "stop") + b"data: [DONE]\n\n"
        provider.stream(chunk("Press **Replace my key** on"), rest, ending)

        page = new_page()
        page.goto(candidate.link)
        opener = page.get_by_role("button", name="Help", exact=True)
        opener.press("Enter")
        page.wait_for_selector("#help-message:focus")
        page.keyboard.type("I lost my key")
        page.keyboard.press("Enter")
        page.wait_for_selector(".help-draft strong")
        assert "Replace" not in page.get_by_role("log").inner_text()
        rest.set()
        source = page.get_by_role("log").get_by_role("link")
        assert source.inner_text() == "Setting up · A lost key"
        assert HOSTILE in page.get_by_role("log").inner_text()
        assert_accessible(page)
        page.screenshot(path=tmp_path / "light.png")
        with page.expect_popup() as opened:
            source.press("Enter")
        assert opened.value.locator(":target").inner_text() == "A lost key"
        page.keyboard.press("Escape")
        page.wait_for_selector("button.help-open:focus")

        provider.script = Script(endless(), SSE)
        with httpx.stream(
            "POST", f"{candidate.link}help/reply/", data={"message": "Hi"}, timeout=60
        ) as left:
            assert "draft" in next(left.iter_lines())
        assert provider.seen[-1].hung_up.wait(30)

        provider.answer(b"{}", status=401)
        phone = new_page(viewport={"width": 390, "height": 780}, color_scheme="dark")
        phone.goto(candidate.link)
        phone.get_by_role("button", name="Help", exact=True).click()
        phone.get_by_label("Your question").fill("How do I set up Codex?")
        phone.get_by_role("button", name="Ask").click()
        phone.get_by_text("so I searched the documents instead").wait_for()
        assert phone.get_by_role("log").get_by_text("I lost my key").count() == 1
        assert_accessible(phone)
        phone.screenshot(path=tmp_path / "phone.png")

        page.goto(f"{candidate.link}help/")
        assert_accessible(page)
        page.screenshot(path=tmp_path / "help.png", full_page=True)
        sign_in(page, install)
        page.goto(f"{install.url}/admin/settings/assistant/{slug}/")
        page.get_by_label("A candidate's question").fill("What does 402 mean?")
        page.get_by_role("button", name="Try").click()
        page.get_by_text("the provider answered 401").wait_for()
        assert_accessible(page)
        page.screenshot(path=tmp_path / "admin.png", full_page=True)
        assert "Traceback" not in install.log
