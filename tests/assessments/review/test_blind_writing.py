"""What a blind reviewer writes neither reveals the name nor damages a colleague's words."""

import pytest

from assessments.enrollment import lifecycle
from assessments.models.review import Feedback
from assessments.review import decisions, interview
from tests.assessments.review.arranging import actor, make_blind, score, url
from tests.support.cast import api_for, pages_for
from tests.support.forms import Form

GUESS = "Is this Quillfeather?"


@pytest.fixture
def decided(candidate, reviewer, assessment):
    make_blind(assessment)
    lifecycle.mark_submitted(candidate)
    score(reviewer, candidate)
    decisions.record_decision(candidate, actor(reviewer), "advance", None, "")
    return candidate


def test_adding_to_a_colleagues_answer_does_not_unmask_it(decided, reviewer, admin):
    question = interview.add_question(decided, actor(admin), "Why?")
    interview.record_answer(question, actor(admin), "Quillfeather knew.")
    pages, field = pages_for(reviewer), f"answer-{question.pk}"

    Form(pages.get(url("interview", decided)), "answers").send()
    question.refresh_from_db()
    assert question.answer == "Quillfeather knew."

    form = Form(pages.get(url("interview", decided)), "answers")
    page = form.send(**{field: form.fields[field][0] + " Clearly."})
    assert "[candidate] knew. Clearly." in page.text and "Quillfeather" not in page.text


def test_a_mark_never_reaches_the_candidate(decided, reviewer, admin):
    decisions.save_feedback(decided, actor(admin), "Dear Quillfeather", release=False)
    form = Form(pages_for(reviewer).get(url("session", decided)), "feedback")

    assert "Quillfeather" not in form.send().text
    refusal = form.send(text="Dear [candidate], well done")
    assert refusal.status_code == 400 and "well done" in refusal.text
    assert Feedback.objects.get().text == "Dear Quillfeather"
    form.send(text="Well done")
    assert Feedback.objects.get().text == "Well done"


def test_their_own_words_come_back_as_typed(decided, reviewer):
    api, base = api_for(reviewer), f"/api/v1/enrollments/{decided.pk}"
    score(reviewer, decided, note=GUESS)
    question = api.post(f"{base}/interview/", {"text": GUESS})
    replies = [
        question,
        api.get(f"{base}/scorecards/"),
        api.put(f"{base}/decision/", {"decision": "advance", "note": GUESS}),
        api.put(f"{base}/feedback/", {"text": GUESS}),
        *(pages_for(reviewer).get(url(name, decided)) for name in ("session", "report")),
    ]
    for reply in replies:
        assert GUESS in reply.text and "[candidate]?" not in reply.text
