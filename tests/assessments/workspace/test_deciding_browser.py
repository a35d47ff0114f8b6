"""From a line of the submission to the interview and the released decision, in Chromium."""

import pytest

from assessments import audit
from assessments.enrollment.links import portal_url, replace_link
from assessments.submission.submit import submit
from tests.assessments.review.arranging import colleague, score, url
from tests.assessments.review.test_similarity import ORIGINAL, adding, disguised
from tests.assessments.workspace.test_story_browser import LAPTOP, PHONE, in_thread
from tests.support.browser import assert_accessible, press, sign_in_as
from tests.support.cast import started
from tests.support.worked_session import WorkedRunner, checked_session

pytestmark = pytest.mark.browser


@pytest.fixture
def ada(assessment, live_server):
    enrollment, _ = in_thread(checked_session, assessment)
    in_thread(WorkedRunner().drain)
    return enrollment


@pytest.fixture
def page(new_page, live_server, reviewer):
    page = new_page(viewport=LAPTOP)
    sign_in_as(page, live_server, reviewer)
    return page


def look_at(page):
    for size, scheme in ((PHONE, "dark"), (LAPTOP, "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], page.url
        assert_accessible(page)


def test_from_a_range_of_lines_to_the_interview(page, live_server, ada):
    page.goto(live_server.url + url("submission", ada))
    page.locator("#f1-L6 td.number a").click()
    page.get_by_label("Your comment or question").fill("Why mirror the sign?")
    page.locator("#f1-L8 td.number a").click(modifiers=["Shift"])
    page.get_by_role("link", name="tab.py, lines 6–8").wait_for()
    look_at(page)

    page.context.set_offline(True)
    page.get_by_role("button", name="Comment").click()
    page.locator(".news.problem").wait_for()
    page.context.set_offline(False)
    page.get_by_role("button", name="Comment").dblclick()
    page.locator(".line-comment", has_text="Why mirror the sign?").wait_for()
    assert ada.line_comments.get().about == "lines:1:1:6-8"

    page.locator(".line-comment").get_by_role("link", name="Cite or ask").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="Result").click()
    dialog.get_by_text("Cited as evidence of Result.").wait_for()
    dialog.get_by_role("textbox").fill("What happens to a refund of one penny?")
    dialog.get_by_role("button", name="Ask about this").click()
    dialog.get_by_text("Added to the interview.").wait_for()
    look_at(page)
    dialog.get_by_role("button", name="Close").click()

    press(page, "Interview", "link")
    press(page, "Add: ")
    page.get_by_label("What happens to a refund").fill("It goes to the first name.")
    press(page, "Save answers")
    assert [each.answer for each in ada.interview_questions.all()] == [
        "It goes to the first name.",
        "",
    ]
    look_at(page)
    page.emulate_media(media="print")
    assert page.locator(".on-paper", has_text="It goes to the first name.").is_visible()
    assert_accessible(page)


def test_from_the_scorecards_to_the_released_decision(page, live_server, ada, reviewer):
    assessment = ada.assessment
    assessment.required_scorecards = 2
    assessment.save()
    score(reviewer, ada, "strong", framing="not_observed")
    page.goto(live_server.url + url("summary", ada))
    page.get_by_text("1 more scorecard must be in").wait_for()
    score(colleague(assessment), ada, "adequate")
    page.reload()
    page.get_by_label("Advance", exact=True).check()
    press(page, "Record decision")
    page.get_by_label("Feedback for the candidate").fill("We liked the property test.")
    look_at(page)
    press(page, "Release…")
    look_at(page)

    theirs = page.context.new_page()
    theirs.goto(f"{live_server.url}/c/{portal_url(ada).partition('/c/')[2]}")
    assert "further" not in theirs.content()
    with page.expect_navigation():
        page.locator("#held button").dblclick()
    theirs.reload()
    theirs.get_by_text("We liked the property test.").wait_for()
    look_at(theirs)


def test_the_cohort_side_by_side_and_shared_code(page, live_server, ada, reviewer):
    people = [started(ada.assessment, f"{n} Sampleton", f"{n}@example.com") for n in ("Ida", "Jon")]
    for person, code in zip(people, (ORIGINAL, disguised(ORIGINAL)), strict=True):
        submit(person, adding(colours=code))
    for person, level in zip((ada, *people), ("strong", "adequate", "weak"), strict=True):
        score(reviewer, person, level, steering="not_observed")

    page.goto(live_server.url + url("cohort", "limiter"))
    look_at(page)
    for box in page.get_by_role("checkbox").all():
        box.check()
    press(page, "See side by side")
    assert page.get_by_role("columnheader").filter(has_text="Sampleton").count() == 2
    look_at(page)
    page.go_back()
    press(page, "Shares code", "link")
    assert page.get_by_text("my_maxc").first.is_visible()
    look_at(page)


def test_a_refused_scorecard_and_evidence_on_a_page_of_its_own(page, live_server, ada):
    page.goto(live_server.url + url("summary", ada))
    page.locator("#scorecard").evaluate("form => { form.noValidate = true }")
    page.locator("#scorecard button[value=submit]").dispatch_event("click")
    page.get_by_role("heading", name="Your scorecard was not submitted").wait_for()
    look_at(page)

    page.goto(live_server.url + url("summary", ada))
    link = page.get_by_role("link", name="Cite or ask", include_hidden=True).first
    page.goto(link.evaluate("link => link.href"))
    assert page.get_by_role("button", name="Ask about this").is_visible()
    look_at(page)


def test_a_replaced_link_asks_who_used_the_old_one(page, live_server, ada):
    replace_link(ada, audit.SYSTEM)
    page.goto(f"{live_server.url}/c/{portal_url(ada).partition('/c/')[2]}")
    assert page.get_by_role("heading", name="Was this you?").is_visible()
    look_at(page)
    press(page, "No, that was someone else")
    assert page.get_by_role("heading", name="The hiring team will start you afresh").is_visible()
    look_at(page)
