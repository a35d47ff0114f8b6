"""The Summary, Code and Checks tabs, and the candidate's own Code tab, in Chromium."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections

from assessments.enrollment.links import portal_url
from tests.assessments.review.arranging import url
from tests.support.browser import assert_accessible, sign_in_as
from tests.support.sessions import synthetic_session
from tests.support.worked_session import PROMPTS, WorkedRunner, checked_session, worked_session

pytestmark = pytest.mark.browser

LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 844}


@pytest.fixture
def visit(live_server, new_page, reviewer):
    def open_page(address, **options):
        page = new_page(**{"viewport": LAPTOP} | options)
        sign_in_as(page, live_server, reviewer)
        page.goto(live_server.url + address)
        return page

    return open_page


def in_thread(arrange, *given):
    """Django's test client cannot run in the thread that holds Playwright's event loop."""
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(arrange, *given)
        pool.submit(connections.close_all)
    return done.result()


def own_code(enrollment):
    return "/c/" + portal_url(enrollment).partition("/c/")[2] + "code/"


def arrive_at(page, step):
    page.locator("#step:not([aria-busy]) h2", has_text=step).wait_for()


def middle_of(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_moving_through_the_steps_by_key_slider_and_back(visit, watched):
    steps = in_thread(worked_session, watched)
    page = visit(url("code", watched))

    for key in ("ArrowLeft", "ArrowLeft", "k", "ArrowRight"):
        page.keyboard.press(key)
    arrive_at(page, "Step 3 of 5")
    assert page.url.endswith(url("step", watched, steps[3]))
    page.mouse.move(*middle_of(page.locator(".playhead circle")))
    page.mouse.down()
    page.mouse.move(*middle_of(page.locator(".timeline .agent").first), steps=5)
    page.mouse.up()
    arrive_at(page, "Step 1 of 5")
    page.get_by_role("slider", name="Step").press("End")
    arrive_at(page, "Step 5 of 5")

    page.locator(".timeline .agent").nth(1).click(modifiers=["Shift"])
    page.get_by_text("The changes from step 2 to step 5.").wait_for()
    assert page.locator(".code-file").count() == 2
    page.go_back()
    page.get_by_text("The changes from step").wait_for(state="detached")

    page.locator(".file-tree").get_by_text("tab.py", exact=True).click()
    page.get_by_role("button", name="0:49, through the agent").first.press("Enter")
    page.get_by_role("link", name="The prompt").click()
    page.locator(".turn.current", has_text=PROMPTS[3]).wait_for()


def test_from_the_first_screen_to_a_scorecard(visit, assessment, reviewer):
    enrollment, _ = in_thread(checked_session, assessment)
    in_thread(WorkedRunner().drain)
    page = visit(url("summary", enrollment))
    for words in ("3 of 4 checks", *PROMPTS):
        box = page.get_by_text(words).bounding_box()
        assert box["y"] + box["height"] <= LAPTOP["height"], words

    chapter = page.locator(".chapter", has_text=PROMPTS[3])
    chapter.locator("> summary").dblclick()
    chapter.locator("> summary").press("Enter")
    chapter.locator(".code-file", has_text="return dict(owed)").wait_for()
    assert chapter.locator(".opened").count() == 1
    chapter.get_by_role("link", name="Cite or ask").click()
    page.get_by_role("dialog").get_by_role("button", name="Steering").click()
    page.get_by_text("Cited as evidence of Steering.").wait_for()
    page.get_by_role("button", name="Close").click()
    for choice in page.get_by_label("Strong", exact=True).all():
        choice.check()
    page.get_by_role("button", name="Submit scorecard").click()
    page.get_by_text("Your scorecard is submitted.").wait_for()

    assert page.url.endswith(url("summary", enrollment))
    cited = enrollment.scorecards.get(reviewer=reviewer).ratings["steering"]["turns"]
    assert cited == [str(enrollment.turns.get(text=PROMPTS[3]).pk)]


def test_later_chapters_arrive_as_the_reader_nears_them(visit, candidate):
    synthetic_session(candidate, 250)
    page = visit(url("summary", candidate))

    page.locator(".chapter").nth(19).scroll_into_view_if_needed()

    page.locator(".chapter", has_text="Sample step 24:").wait_for()
    assert page.locator(".chapter").count() == 25


def test_a_candidate_keeps_a_half_written_note_and_saves_it(visit, watched):
    steps = in_thread(worked_session, watched)
    page = visit(own_code(watched))
    page.keyboard.press("ArrowLeft")
    arrive_at(page, "Step 4 of 5")

    page.get_by_text("Add a note to this step").click()
    page.get_by_label("Your note on this step").press_sequentially("Just a sign, by hand")
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_role("link", name="Next step").click()
    page.get_by_role("button", name="Save note").click()

    page.get_by_text("Your note · Just a sign, by hand").wait_for()
    assert "without saving" in asked.value.message
    assert watched.snapshot_notes.get().snapshot == steps[4]


@pytest.mark.parametrize(("scheme", "viewport"), [("light", LAPTOP), ("dark", PHONE)])
def test_pages_are_accessible_and_fit_the_screen(visit, live_server, assessment, scheme, viewport):
    enrollment, steps = in_thread(checked_session, assessment)
    in_thread(WorkedRunner().drain)
    page = visit(url("summary", enrollment), color_scheme=scheme, viewport=viewport)
    page.locator(".chapter > summary").nth(1).click()
    page.locator(".opened").wait_for()
    assert_accessible(page)

    for address in (
        url("step", enrollment, steps[4]),
        *(url(name, enrollment) for name in ("session", "checks", "submission-files")),
        own_code(enrollment),
    ):
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], page.url
        page.goto(live_server.url + address)
        assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
