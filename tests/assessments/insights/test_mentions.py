"""A candidate's name in a reviewer's question."""

import pytest

from assessments import audit
from assessments.enrollment.adjustments import edit, set_legal_hold
from assessments.models.insights import Question
from assessments.privacy import requests
from tests.assessments.insights.sample import honest
from tests.assessments.privacy.searching import traces
from tests.assessments.review.arranging import make_blind
from tests.support.cast import api_for


def ask(asker, about, model, text):
    model.say(lambda seen: {"queries": [seen.text]}, honest)
    return api_for(asker).post(f"/api/v1/enrollments/{about.pk}/ask/", {"question": text}).json()


@pytest.mark.parametrize("written", ["Zorvath", "zorvath"])
def test_it_goes_when_they_are_erased(
    transactional_db, admin, candidate, other_candidate, turns, model, written
):
    edit(other_candidate, {"name": "Bruno Zorvath-Pym"}, audit.SYSTEM)
    assert ask(admin, candidate, model, f"Expiry, beside {written}?")["id"]
    assert traces(written)

    requests.erase(other_candidate, audit.SYSTEM)
    assert traces(written) == []
    assert Question.objects.get().text == "Expiry, beside [erased candidate]?"


@pytest.mark.parametrize(
    ("text", "held"), [("Will this code handle expiry?", False), ("Expiry, like Marlowe?", True)]
)
def test_an_ordinary_word_or_a_legal_hold_keeps_a_question_whole(
    transactional_db, admin, candidate, other_candidate, turns, model, text, held
):
    edit(other_candidate, {"name": "Will Marlowe"}, audit.SYSTEM)
    ask(admin, candidate, model, text)
    if held:
        set_legal_hold(candidate, True, audit.SYSTEM)
    requests.erase(other_candidate, audit.SYSTEM)
    assert Question.objects.get().text == text


def test_a_right_guess_reads_as_a_wrong_one_and_reaches_no_model(
    assessment, reviewer, candidate, turns, model
):
    make_blind(assessment)
    shown = []
    for guess in ("quillfeather", "pemberton"):
        reply = ask(reviewer, candidate, model, f"Expiry, is this {guess}?")
        del reply["id"], reply["thread"], reply["asked_at"]
        shown.append(str(reply).replace(guess, "GUESS"))
    assert shown[0] == shown[1]
    assert not [seen for seen in model.seen if "quillfeather" in seen.text.lower()]
