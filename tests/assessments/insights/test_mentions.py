"""A candidate's name in a reviewer's question about somebody else."""

import pytest

from assessments import audit
from assessments.enrollment.adjustments import edit
from assessments.models.insights import Question
from assessments.privacy import requests
from tests.assessments.insights.sample import honest
from tests.assessments.privacy.searching import traces
from tests.support.cast import api_for


@pytest.mark.parametrize(
    ("written", "left"), [("Zorvath", []), ("zorvath", ["Expiry, beside [candidate]?"])]
)
def test_it_goes_when_they_are_erased(
    transactional_db, admin, candidate, other_candidate, turns, model, written, left
):
    edit(other_candidate, {"name": "Bruno Zorvath-Pym"}, audit.SYSTEM)
    model.say(lambda seen: {"queries": [seen.text]}, honest)
    question = {"question": f"Expiry, beside {written}?"}
    assert api_for(admin).post(f"/api/v1/enrollments/{candidate.pk}/ask/", question).json()["id"]
    assert traces(written)

    requests.erase(other_candidate, audit.SYSTEM)
    assert traces(written) == []
    assert [asked.text for asked in Question.objects.all()] == left
