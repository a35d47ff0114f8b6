from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from assessments.insights import analysis
from assessments.models.enrollment import Enrollment
from tests.assessments.insights.sample import analyse, honest, number_of, numbered, stage
from tests.support.agent_calls import Agent
from tests.support.cast import api_for, pages_for
from tests.support.snapshots import run_tests, snap

BY_AGENT = "tokens = min(capacity, tokens + rate)"
BY_HAND = "assert capacity > 0  # Ada Quillfeather"


@pytest.fixture
def session(watched):
    agent = Agent(watched)
    snap(watched, {"a.py": "pass\n"}, agent.at(1), start=True)
    agent.edit(10, "a.py", "pass", BY_AGENT)
    watched.change = snap(watched, {"a.py": f"{BY_HAND}\n{BY_AGENT}\n"}, agent.at(20))
    watched.commit = snap(watched, {}, agent.at(30), commit="Guard the capacity")
    watched.run = run_tests(watched, "pytest -q", "3 passed in 0.1s", at=agent.at(40))
    return watched


def test_insights_cite_them_and_credit_nobody_with_a_change(admin, session, model):
    shown = []

    def noting(seen):
        if stage(seen) != "observations":
            return honest(seen)
        shown.extend(numbered(seen))
        claims = [
            ("assert capacity", "The candidate added a guard by hand."),
            ("assert capacity", "A change outside the agent added a guard."),
            ("Guard the", "A commit named the guard."),
            ("3 passed", "The candidate ran the tests."),
        ]
        noted = [{"turn": number_of(seen, at), "quote": at, "text": text} for at, text in claims]
        return {"observations": noted}

    model.always = noting
    assert analyse(session).dropped == {"wrong_actor": 1}

    [(by, text)] = [(by, text) for _, by, text in shown if "assert capacity" in text]
    assert (by, BY_AGENT in text, "Quillfeather" in text) == ("unknown", False, False)
    rows = api_for(admin).get(f"/api/v1/enrollments/{session.pk}/observations/").json()["results"]
    cited = {
        (row["actor"], event["kind"], event["id"], len(row["turns"]))
        for row in rows
        for event in row["events"]
        if row["kind"] == "explicit"
    }
    assert cited == {
        ("", "outside_change", str(session.change.pk), 0),
        ("", "commit", str(session.commit.pk), 0),
        ("person", "own_test_run", str(session.run.pk), 0),
    }
    page = pages_for(admin).get(f"/admin/review/{session.pk}/insights/").text
    assert reverse("review-step", args=[session.pk, session.change.pk]) in page


def test_ask_finds_and_cites_them(admin, session, model):
    def citing(seen):
        if stage(seen) == "queries":
            return {"queries": ["assert capacity"]}
        source = number_of(seen, "assert capacity")
        return {"answer": "Yes.", "citations": [{"source": source, "quote": "assert capacity"}]}

    model.always = citing
    url = f"/api/v1/enrollments/{session.pk}/ask/"
    answer = api_for(admin).post(url, {"question": "Was a guard added?"}).json()

    [excerpt] = [each for each in answer["context"] if each["quotes"]]
    assert (answer["supported"], answer["citations"]) == (True, [])
    assert excerpt["label"] == "Changed outside the agent · a.py"
    assert excerpt["events"] == [{"kind": "outside_change", "id": str(session.change.pk)}]


def test_work_after_the_last_turn_is_read_when_the_candidate_finishes(session):
    analyse(session)
    snap(session, {"b.py": "later = True\n"}, timezone.now() - timedelta(seconds=1))
    assert not analysis._grown().exists()

    Enrollment.objects.update(state="submitted")
    assert list(analysis._grown()) == [session]
    analyse(Enrollment.objects.get())
    assert not analysis._grown().exists()
