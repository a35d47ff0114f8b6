import json
import re

import pytest

from assessments.enrollment import lifecycle
from assessments.masking import masker
from assessments.review.comments import add_comment
from assessments.submission.submit import submit
from assessments.transcript.display import excerpt
from tests.assessments.review.arranging import actor, colleague, make_blind, score, url
from tests.support.cast import api_for, pages_for
from tests.support.dialogues import Call, Result, model, user, wire
from tests.support.recording import chat_request, record
from tests.support.sessions import load_session

NAMED = "Signed:\nQuillfeather <ada@example.com> in /home/aquill/src"
TELLS = re.compile("quill|feather|ada@", re.IGNORECASE)


@pytest.fixture
def places(candidate, reviewer, assessment):
    """Every address at which the name could show, once it is in everything that can hold it."""
    calls = [
        Call("edit", {"path": "/home/aquill/a.py", "old_string": "a", "new_string": NAMED}),
        Call("bash", {"command": NAMED}, "c2"),
        Call("ask_quillfeather", {"about": NAMED}, "c3"),
    ]
    history = [user(NAMED), model(NAMED, *calls), user(*(Result(NAMED, c.id) for c in calls))]
    headers = {"user-agent": "quillfeather-cli/1", "x-session-id": "quillfeather"}
    wires = [wire(history[:1], [NAMED, *calls], headers=headers), wire(history, NAMED)]
    deltas = [{"choices": [{"index": 0, "delta": {"content": t}}]} for t in ("Quill", "feather")]
    stream = "".join(f"data: {json.dumps(delta)}\n\n" for delta in deltas) + "data: [DONE]\n\n"
    record(candidate, chat_request("Who am I?"), stream)
    turns = load_session(candidate, wires)
    other = colleague(assessment)
    candidate.candidate_notes.create(turn_id=turns[0].pk, text=NAMED)
    add_comment(candidate, actor(other), turns[0].pk, NAMED)
    submit(candidate, "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-a\n+b\n", NAMED)
    score(other, candidate, note=NAMED, turns=turns)
    score(reviewer, candidate)
    lifecycle.decide(candidate, actor(other), decision="advance", note=NAMED)
    parts = ("session", "turns-part", "outline-part", "exchanges", "report", "news")
    return [
        *(url(name, candidate) for name in parts),
        *(url("exchange", candidate, each) for each in candidate.account.exchanges.all()),
        *(url(name, "limiter") for name in ("cohort", "cohort-csv")),
        url("session", candidate) + "?q=signed",
        url("search", "limiter") + "?q=signed",
        *(
            f"/api/v1/enrollments/{candidate.pk}/{route}/"
            for route in ("comments", "scorecards", "decision")
        ),
    ]


def test_blind_review_hides_the_name_wherever_it_showed(places, assessment, reviewer):
    pages, api = pages_for(reviewer), api_for(reviewer)

    def telling():
        replies = {at: (api if at.startswith("/api") else pages).get(at) for at in places}
        assert {reply.status_code for reply in replies.values()} == {200}
        return [at for at, reply in replies.items() if TELLS.search(reply.text)]

    assert set(places) - set(telling()) <= {at for at in places if at.endswith("/news/")}
    make_blind(assessment)
    assert telling() == []


def test_searching_for_a_name_does_not_tell_whose_session_it_is(candidate, assessment, reviewer):
    turns = load_session(candidate, [wire([user(NAMED)], "Noted.")])
    lifecycle.mark_submitted(candidate)
    make_blind(assessment)
    pages = pages_for(reviewer)

    for query in ("Quillfeather", "illfea", "signed ada@"):
        assert "Nothing found" in pages.get(url("search", "limiter"), {"q": query}).text
    assert pages.get(url("exchange-request", candidate, turns[0].exchange_id)).status_code == 403
    queue = pages.get(url("queue")).text
    assert str(candidate) in queue and not TELLS.search(queue)


def test_a_cut_never_leaves_half_a_name(candidate):
    mask = masker(candidate)
    for text in ("x Quillfeather " * 80, "a.very.long.address.indeed@example.com " * 40):
        for length in range(0, 700, 7):
            assert not re.search("Qu|a\\.v", excerpt(text, length, mask))
