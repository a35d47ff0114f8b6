import pytest

from assessments.enrollment import lifecycle
from tests.assessments.review.arranging import colleague, score, url
from tests.assessments.workspace.test_session import HOSTILE
from tests.support.browser import assert_accessible, sign_in_as
from tests.support.dialogues import Call, Result, model, user, wire
from tests.support.sessions import load_session, synthetic_session
from tests.support.words import words_in

pytestmark = pytest.mark.browser


@pytest.fixture
def visit(live_server, new_page, reviewer):
    def open_page(address, as_user=reviewer, **options):
        page = new_page(**options)
        sign_in_as(page, live_server, as_user)
        page.goto(live_server.url + address)
        return page

    return open_page


def arrive_at(page, words):
    page.locator(".turn.current", has_text=words).wait_for()


def test_a_whole_review_mostly_by_keyboard(visit, candidate, reviewer):
    synthetic_session(candidate, 30)
    lifecycle.mark_submitted(candidate)
    score(colleague(candidate.assessment, "Zed Colleague"), candidate, "weak")
    second = candidate.turns.filter(kind="prompt")[1]
    page = visit(url("session", candidate))

    page.keyboard.type("jj")
    arrive_at(page, "Sample step 1")
    assert page.url.endswith(url("turn", candidate, second))
    page.keyboard.type("mjust right")
    page.keyboard.press("Control+Enter")
    page.locator(".turn .remark", has_text="Your comment · just right").wait_for()
    page.keyboard.type("c2")
    page.get_by_text("Draft saved").wait_for()
    page.reload()
    assert page.locator("[data-key=steering] .citation").count() == 1
    assert "zed" not in words_in(page.content())

    for choice in page.get_by_label("Strong", exact=True).all():
        choice.check()
    page.get_by_role("button", name="Submit scorecard").click()
    page.locator(".opinions summary", has_text="Zed Colleague").wait_for()
    page.get_by_label("Advance", exact=True).check()
    page.get_by_role("button", name="Record decision").click()
    page.get_by_text("The decision is recorded.").wait_for()

    card = candidate.scorecards.get(reviewer=reviewer)
    assert (card.score, card.ratings["steering"]["turns"]) == (3, [str(second.pk)])
    candidate.refresh_from_db()
    assert (candidate.decision, candidate.decided_by) == ("advance", reviewer)


def test_moving_through_a_session_longer_than_the_page(visit, candidate):
    synthetic_session(candidate, 300)
    page = visit(url("session", candidate))
    assert page.locator(".turn.prompt", has_text="step 29:").count() == 0

    page.locator(".timeline a.prompt").last.click()
    arrive_at(page, "Sample step 29:")
    page.locator(".entry[aria-current]", has_text="Sample step 29:").wait_for()
    page.keyboard.press("k")
    arrive_at(page, "Sample step 28:")
    page.keyboard.press("g")
    page.locator(".turn.prompt", has_text="Sample step 0:").wait_for()
    page.locator(".entry", has_text="Sample step 12:").click()
    arrive_at(page, "Sample step 12:")

    page.get_by_label("Tests", exact=True).check()
    page.wait_for_url("**show=tests*")
    assert page.locator(".turn").count() == page.locator(".turn.command").count() == 30
    page.get_by_role("link", name="Clear").click()
    page.wait_for_load_state()
    page.keyboard.type('/"step 21 is done"\n')
    page.locator(".hit").click()
    arrive_at(page, "Step 21 is done")
    assert page.evaluate("CSS.highlights.get('found').size") == 1


def test_a_link_unfolds_a_long_turn_and_back_keeps_the_place(visit, candidate):
    [long, *_] = load_session(candidate, [wire([user("more\n\n" * 2000 + "finale")], "Noted.")])
    synthetic_session(candidate, 150)
    page = visit(url("turn", candidate, long))
    page.get_by_text("finale").wait_for()
    assert page.locator(".turn.current .tall").count() == 0

    far = page.locator(".turn.prompt", has_text="Sample step 12:")
    while not far.count():
        page.mouse.wheel(0, 20_000)
    far.evaluate("turn => turn.scrollIntoView({block: 'center'})")
    before = far.bounding_box()["y"]
    far.get_by_role("link", name="Raw").click()
    page.wait_for_url("**/exchanges/*/")
    page.go_back()

    page.wait_for_function(
        "([turn, y]) => Math.abs(turn.getBoundingClientRect().top - y) < 5",
        arg=[far.element_handle(), before],
    )


def test_turns_arrive_while_the_candidate_works_and_leave_if_they_withdraw(visit, candidate):
    page = visit(url("session", candidate))
    page.get_by_text("No requests yet").wait_for()
    asked, run = user("Run the tests"), Call("bash", {"command": "pytest"})

    load_session(candidate, [wire([asked], run)])
    page.locator(".entry", has_text="Run the tests").wait_for()
    page.locator(".turn.prompt [data-do=comment]").click()
    page.keyboard.type("Half a thou")
    load_session(candidate, [wire([asked, model(run), user(Result("3 passed"))], "All good.")])

    page.locator(".turn.command .pill", has_text="3 passed").wait_for()
    page.get_by_text("test run, last seen passed").wait_for()
    assert page.locator(".turn").count() == 3 and page.get_by_text("No requests yet").is_hidden()
    assert page.get_by_label("Your comment").input_value() == "Half a thou"
    lifecycle.withdraw(candidate)
    page.locator(".turn.prompt").wait_for(state="detached")


def test_hostile_text_runs_nothing_and_fetches_nothing(visit, live_server, candidate):
    load_session(candidate, [wire([user(HOSTILE + "\n\nmore" * 2000 + " finale")], HOSTILE)])
    page = visit(url("queue"))
    fetched, dialogs = [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))

    page.goto(live_server.url + url("session", candidate))
    page.get_by_role("button", name="Show more").click()
    page.get_by_role("button", name="Show all of it").click()
    page.get_by_text("finale").wait_for()
    page.keyboard.type("/finale\n")
    page.locator(".hit").click()
    arrive_at(page, "finale")

    assert not dialogs and page.locator(".transcript :is(img, script)").count() == 0
    assert fetched and all(address.startswith(live_server.url) for address in fetched)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 390)])
def test_pages_are_accessible_and_fit_the_screen(
    visit, live_server, candidate, reviewer, admin, scheme, width
):
    turns = synthetic_session(candidate, 40)
    lifecycle.mark_submitted(candidate)
    score(reviewer, candidate, "strong", turns=turns[:2], result="weak", ownership="not_observed")
    viewport = {"width": width, "height": 900}
    page = visit(url("queue"), admin, color_scheme=scheme, viewport=viewport)

    for address in (
        url("queue"),
        *(url(name, candidate) for name in ("session", "exchanges", "report")),
        url("exchange", candidate, turns[-1].exchange_id),
        *(url(name, "limiter") for name in ("cohort", "rubric")),
        url("search", "limiter") + "?q=refill",
    ):
        page.goto(live_server.url + address)
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
