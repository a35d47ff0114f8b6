import time

import pytest

from assessments.insights import ratings
from assessments.llm import transport
from tests.assessments.insights.sample import honest
from tests.assessments.review.arranging import score, url
from tests.support.cast import api_for, pages_for
from tests.support.forms import Form


def test_the_model_suggests_questions_once_the_scorecard_is_in(reviewer, candidate, turns, model):
    pages, tab = pages_for(reviewer), url("interview", candidate)
    assert "Have the model suggest" not in pages.get(tab).text
    score(reviewer, candidate)
    questions = [
        {"turn": 1, "question": "Why expiry first?"},
        {"turn": 99, "question": "Why the made-up turn?"},
        {"turn": 1, "question": "Were you anxious?"},
    ]
    model.say({"questions": questions})
    page = Form(pages.get(tab), "suggest").send()
    assert (
        "Why expiry first?" in page.text
        and "made-up" not in page.text
        and "anxious" not in page.text
    )
    assert "Quillfeather" not in model.seen[-1].text

    Form(page, "about").send()
    question = candidate.interview_questions.get()
    first_prompt = candidate.turns.filter(kind="prompt").first()
    assert (question.author, question.about) == (reviewer, f"turn:{first_prompt.pk}")


def ask(user, enrollment, question):
    return api_for(user).post(f"/api/v1/enrollments/{enrollment.pk}/ask/", {"question": question})


def test_a_models_rating_waits_for_the_askers_own(reviewer, candidate, turns, model):
    assert ask(reviewer, candidate, "How would you score this candidate?").status_code == 409
    assert not model.seen

    def rating(seen):
        return honest(seen) | {"answer": "They tested expiry. Verification: strong. Overall 8/10."}

    model.say({"queries": ["expiry"]}, rating, {"queries": ["expiry"]}, rating)
    assert (
        ask(reviewer, candidate, "Tell me about expiry").json()["answer"] == "They tested expiry."
    )
    score(reviewer, candidate)
    assert "8/10" in ask(reviewer, candidate, "How would you score expiry?").json()["answer"]


@pytest.mark.parametrize(
    "text",
    [
        "How did they rate limit it?",
        "Did 3/4 tests pass?",
        "Is a weak reference used?",
        "What broke?",
    ],
)
def test_a_question_of_fact_is_no_request_for_a_rating(text):
    assert not ratings.asks_for_rating(text)
    assert ratings.without_ratings(text) == text


def test_a_model_that_hangs_is_asked_once(reviewer, candidate, turns, model, monkeypatch):
    monkeypatch.setattr(transport, "ATTEMPT_SECONDS", 0.4)
    model.say(lambda seen: time.sleep(1) or {"queries": []})
    assert "timed out" in ask(reviewer, candidate, "What broke?").text
    assert len(model.seen) == 1
