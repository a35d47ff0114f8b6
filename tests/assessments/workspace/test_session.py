import html
import re
import uuid
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.enrollment.enrol import enrol
from assessments.enrollment.summary import refresh_summary
from assessments.models.turn import Turn
from assessments.review.comments import add_comment
from assessments.submission.submit import submit
from assessments.transcript.derive import rebuild_turns
from assessments.workspace import turn_windows
from proxy.archive.removal import replace_passage
from tests.assessments.review.arranging import actor, score, url
from tests.support.cast import consent, pages_for
from tests.support.dialogues import Call, Result, model, user, wire
from tests.support.recording import record_chat
from tests.support.sessions import load_capture, load_session, synthetic_session
from tests.support.shared import SHARED, needs_shared

HOSTILE = (
    '<script>alert(1)</script><img src="https://remote.invalid/a" onerror="alert(1)">'
    "\n\n![x](https://remote.invalid/b) [y](javascript:alert(1)) {{ user.email }}"
)


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def turn_ids(response):
    return [uuid.UUID(found) for found in re.findall(r'id="turn-([^"]+)"', response.text)]


def shown_kinds(response):
    return set(re.findall(r'<article id="[^"]+"\s+class="turn (\w+)', response.text))


@pytest.fixture
def pages(reviewer):
    return pages_for(reviewer)


def test_the_page_tells_the_story_of_the_session(candidate, pages):
    synthetic_session(candidate, 40)

    page = pages.get(url("session", candidate))

    words = text_of(page)
    assert "4 prompts 3 edits + 1 refused 4 test runs, last seen passed" in words
    assert "1 edit · tests failed Sample step 1" in words
    for expected in ("Proposed, refused by the candidate", "1 failed, 7 passed", "$ pytest -q"):
        assert expected in words
    assert "<strong>2</strong>" in page.text
    assert re.search(r'<span class="line added">.*<span class="t-', page.text)
    marks = re.findall(r'<a class="(\w+)" href="[^"]+\?at=\d+" tabindex', page.text)
    assert sorted(marks) == sorted(["prompt"] * 4 + ["edit", "passed"] * 3 + ["failed", "refused"])


def test_following_the_links_shows_each_turn_once_in_either_direction(candidate, pages):
    turns = synthetic_session(candidate, 130)
    parts = url("session", candidate) + "parts/"

    def walk(page, side):
        seen = turn_ids(page)
        while more := re.search(rf'class="more {side}"[^>]*data-part="(turns[^"]+)"', page.text):
            page = pages.get(parts + html.unescape(more[1]))
            seen += turn_ids(page)
        return sorted(seen)

    first = pages.get(url("session", candidate))
    assert len(turn_ids(first)) < len(turns)
    assert walk(first, "later") == sorted(turn.pk for turn in turns)
    last = pages.get(url("turn", candidate, turns[-1]))
    assert walk(last, "earlier") == sorted(turn.pk for turn in turns)


def test_every_kind_of_turn_has_a_link_and_queries_do_not_grow(candidate, other_candidate, pages):
    synthetic_session(other_candidate, 20)
    turns = synthetic_session(candidate, 130)

    for turn in {turn.kind: turn for turn in turns}.values():
        assert turn.pk in turn_ids(pages.get(url("turn", candidate, turn)))

    counts = []
    for enrollment in (other_candidate, other_candidate, candidate):
        with CaptureQueriesContext(connection) as made:
            pages.get(url("session", enrollment))
        counts.append(len(made))
    assert counts[1] == counts[2]


def test_the_outline_goes_on_past_its_first_stretch(candidate, pages):
    synthetic_session(candidate, 50)

    first, rest = turn_windows.outline(candidate, str, length=3)
    second = pages.get(url("outline-part", candidate), {"from": rest})

    assert [entry.text[:13] for entry in first] == [f"Sample step {n}" for n in range(3)]
    assert re.findall(r"Sample step (\d)", second.text) == ["3", "4"]


def test_another_candidates_turn_is_not_found(candidate, other_candidate, pages):
    theirs = load_session(other_candidate, [wire([user("A private idea")], "Noted.")])

    page = pages.get(url("turn", candidate, theirs[0]))

    assert page.status_code == 404
    assert "not in this transcript" in page.text and "private idea" not in page.text


def test_filters_choose_kinds_conversations_and_a_facts_turns(candidate, pages):
    synthetic_session(candidate, 100)

    def get(**query):
        return pages.get(url("session", candidate), query)

    assert shown_kinds(get(show=["prompts", "edits"])) == {"prompt", "edit"}
    refused = candidate.turns.filter(signal="refusal")
    assert {turn.pk for turn in refused} <= set(turn_ids(get(show="steering")))
    assert shown_kinds(get(fact="refusal")) == {"edit"}
    second = candidate.turns.filter(conversation=2)
    assert sorted(turn_ids(get(conversation=2))) == sorted(turn.pk for turn in second)
    assert "Conversation 2" in text_of(pages.get(url("turn", candidate, second[0])))
    assert "?fact=tests_after_edits" in pages.get(url("facts-part", candidate)).text


@pytest.mark.parametrize("value", ["-1²", "9" * 40, "999999999"])
def test_a_mangled_address_still_gives_a_page(candidate, pages, value):
    load_session(candidate, [wire([user("Hello")], "Hi.")])
    names = ("at", "page", "conversation", "show", "fact", "side", "from", "around", "order")
    query = dict.fromkeys(names, value)

    for name in ("session", "turns-part", "outline-part", "exchanges"):
        assert pages.get(url(name, candidate), query).status_code == 200
    for name in ("search", "cohort"):
        assert pages.get(url(name, "limiter"), query | {"q": "hello"}).status_code == 200


def test_search_takes_words_phrases_and_any_letter_case(candidate, other_candidate, pages):
    load_session(candidate, [wire([user("Test the ÉXPIRY case at 100% load")], "Done: expiry.")])
    load_session(other_candidate, [wire([user("What about expiry?")], "No idea.")])

    def marked(address, query, **more):
        return re.findall(r"<mark>(.*?)</mark>", pages.get(address, {"q": query, **more}).text)

    here, everywhere = url("session", candidate), url("search", "limiter")
    assert marked(here, "load éxpiry") == ["ÉXPIRY", "load"]
    assert marked(here, '"case at"') == ["case at"]
    assert marked(here, '"at case"') == marked(here, "_") == marked(here, "(é.*") == []
    assert marked(here, "%") == ["%"]
    assert marked(everywhere, "expiry") == ["expiry", "expiry"]
    assert marked(everywhere, "expiry", show="prompts") == ["expiry"]
    assert other_candidate.audit_entries.filter(detail="search results").exists()
    assert "can hold 200 characters" in pages.get(here, {"q": "x" * 201}).text
    lifecycle.withdraw(other_candidate)
    assert marked(everywhere, "about") == []


def test_hostile_text_stays_text_on_every_page(candidate, reviewer, pages):
    edit = Call("edit", {"path": HOSTILE[:40], "old_string": "a", "new_string": HOSTILE})
    calls = [edit, Call("bash", {"command": HOSTILE}, "c2"), Call(HOSTILE[:25], {HOSTILE: 1}, "c3")]
    results = [Result(HOSTILE, call.id) for call in calls]
    history = [user(HOSTILE), model(HOSTILE, *calls), user(*results)]
    turns = load_session(candidate, [wire(history[:1], [HOSTILE, *calls]), wire(history, HOSTILE)])
    candidate.candidate_notes.create(turn_id=turns[0].pk, text=HOSTILE)
    add_comment(candidate, actor(reviewer), turns[0].pk, HOSTILE)
    score(reviewer, candidate, note=HOSTILE, turns=turns)
    type(candidate).objects.update(name=HOSTILE[:100])

    for address in (
        *(url(name, candidate) for name in ("session", "exchanges", "report")),
        url("session", candidate) + "?q=<script>",
        url("exchange", candidate, turns[-1].exchange_id),
        url("search", "limiter") + "?q=alert",
        url("cohort", "limiter"),
        url("queue"),
    ):
        page = pages.get(address).text
        assert "&lt;script&gt;" in page
        assert not re.search(r'<script>|<img|href="javascript', page), address


def test_long_text_is_cut_until_asked_for(candidate, pages):
    turns = load_session(candidate, [wire([user("word " * 5000 + "finale")], "Read.")])

    assert "finale" not in pages.get(url("session", candidate)).text
    whole = pages.get(url("turns-part", candidate), {"side": "whole", "at": turns[0].sequence})
    assert "finale" in whole.text


def test_marks_for_set_up_unseen_history_silence_and_notes(candidate, pages):
    record_chat(candidate, "ping", at=candidate.started_at - timedelta(days=2))
    record_chat(candidate, "Begin", at=candidate.started_at + timedelta(seconds=5))
    history = [user("From elsewhere"), model("An answer from elsewhere"), user("Go on from there")]
    turns = load_session(candidate, [wire(history, "Yes.")], seconds_apart=1500)
    candidate.candidate_notes.create(turn_id=turns[-1].pk, text="I was on a call.")

    words = text_of(pages.get(url("session", candidate)))

    for expected in (
        "Before the clock started: set-up, outside the score",
        "24 min later",
        "no calls for 24 min",
        "the gateway never saw it produced",
        "The candidate’s note · I was on a call.",
    ):
        assert expected in words


def test_a_removed_passage_shows_as_removed_and_comments_survive(candidate, reviewer, pages):
    turns = load_session(candidate, [wire([user("My diagnosis is private, so fix it")], "Done.")])
    add_comment(candidate, actor(reviewer), turns[0].pk, "Clear request.")
    score(reviewer, candidate, turns=turns[:1])

    replace_passage(candidate.pk, "My diagnosis is private")
    rebuild_turns(candidate)

    page = pages.get(url("session", candidate))
    assert "diagnosis" not in page.text
    assert '<span class="removed">[removed at the candidate' in page.text
    assert "Your comment · Clear request." in text_of(page)
    assert "evidence of Framing" in pages.get(url("report", candidate)).text


def test_an_edit_that_reached_the_submission_says_so(candidate, pages):
    synthetic_session(candidate, 20)
    added = "+    self.tokens += elapsed * rate_for(1)\n"
    submit(candidate, "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-pass\n" + added, None)

    assert pages.get(url("session", candidate)).text.count("In the submission") == 1


def test_news_is_empty_until_something_changes(candidate, pages):
    seen = {"seen": pages.get(url("session", candidate)).context["stamp"]}
    assert pages.get(url("news", candidate), seen).status_code == 204

    load_session(candidate, [wire([user("Hello")], "Hi.")])
    news = pages.get(url("news", candidate), seen).json()
    assert news["live"] and "<b>1</b><small>prompt<" in news["overview"]

    lifecycle.mark_submitted(candidate)
    assert not pages.get(url("news", candidate), {"seen": news["stamp"]}).json()["live"]


def test_a_test_command_that_was_only_proposed_is_not_a_run(candidate, pages):
    load_session(candidate, [wire([user("Check it")], Call("bash", {"command": "pytest"}))])

    assert "0 test runs" in text_of(pages.get(url("session", candidate)))


def test_a_failed_call_alone_draws_a_timeline(candidate, pages):
    record_chat(candidate, "Hello", status=500, outcome="provider_error", cost_micros=None)
    refresh_summary(candidate.pk)

    assert "Call failed" in pages.get(url("session", candidate)).text


def test_candidates_without_a_session_get_an_explanation(assessment, invited, pages):
    unrecorded = enrol(assessment, name="Una", email="una@example.com", actor=audit.SYSTEM)
    consent(unrecorded, recorded=False)
    lifecycle.start(unrecorded)

    assert "Nothing is recorded" in pages.get(url("session", invited)).text
    assert "Taken unrecorded" in pages.get(url("session", unrecorded)).text
    assert pages.get(url("report", invited)).status_code == 200


def test_only_assigned_staff_get_in_and_nobody_after_withdrawal(
    candidate, reviewer, outsider, admin
):
    turn = load_session(candidate, [wire([user("Hello")], "Hi.")])[0]
    comment = add_comment(candidate, actor(reviewer), turn.pk, "Fine.")
    parts = ("session", "turns-part", "outline-part", "facts-part", "news", "exchanges")
    reads = [url(name, candidate) for name in parts] + [
        url(name, candidate, turn.exchange_id)
        for name in ("exchange", "exchange-request", "exchange-response")
    ]
    writes = [
        *(url(name, candidate) for name in ("scorecard", "decision")),
        *(url("comment", candidate, turn), url("uncomment", candidate, comment)),
    ]

    def statuses(client):
        replies = [*map(client.get, reads), *map(client.post, writes)]
        return {reply.status_code for reply in replies}

    assert {pages_for(reviewer).get(address).status_code for address in reads} == {200}
    assert audit.times_opened(candidate) == 1
    assert statuses(Client()) == {302}
    assert statuses(pages_for(outsider)) == {404}
    assert pages_for(outsider).get(url("report", candidate)).status_code == 404
    lifecycle.withdraw(candidate)
    assert statuses(pages_for(reviewer)) == statuses(pages_for(admin)) == {404}
    assert "Hello" not in pages_for(admin).get(url("report", candidate)).text


@needs_shared
@pytest.mark.parametrize("name", [path.stem for path in sorted(SHARED.glob("captures/*.jsonl"))])
def test_real_tools_sessions_are_shown_whole(candidate, pages, name):
    turns = load_capture(candidate, name)

    page = pages.get(url("session", candidate))

    assert sorted(turn_ids(page)) == sorted(turn.pk for turn in turns)
    typed = [turn for turn in turns if turn.kind in (Turn.Kind.PROMPT, Turn.Kind.LOCAL_COMMAND)]
    assert page.text.count('class="entry"') == len(typed)
    assert pages.get(url("exchange", candidate, turns[-1].exchange_id)).status_code == 200
