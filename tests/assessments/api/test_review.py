import pytest

from assessments.enrollment import lifecycle
from tests.assessments.review.arranging import colleague, ratings, score
from tests.support.cast import api_for
from tests.support.dialogues import user, wire
from tests.support.sessions import load_session


@pytest.fixture
def at(candidate):
    return lambda route: f"/api/v1/enrollments/{candidate.pk}/{route}/"


def test_a_review_from_comment_to_decision(assessment, candidate, reviewer, at):
    turn = str(load_session(candidate, [wire([user("Hello")], "Hi.")])[0].pk)
    lifecycle.mark_submitted(candidate)
    score(colleague(assessment), candidate, "weak")
    api = api_for(reviewer)

    comment = api.post(at("comments"), {"turn": turn, "text": "A clear start."}).json()
    assert api.get(at("comments")).json() == {"results": [comment], "next": None}
    assert (comment["turn"], comment["author"]) == (turn, reviewer.email)
    assert api.get(at("scorecard")).status_code == 404

    draft = api.put(at("scorecard"), {"ratings": {"framing": {"level": "strong"}}}).json()
    assert draft["submitted_at"] is None and api.get(at("scorecards")).json()["results"] == []
    assert api.get(at("decision")).status_code == 403

    whole = {"ratings": ratings(assessment, "strong", [turn]), "submit": True}
    assert api.put(at("scorecard"), whole).json()["ratings"] == whole["ratings"]
    assert [card["score"] for card in api.get(at("scorecards")).json()["results"]] == [1, 3]
    assert api.put(at("scorecard"), {"ratings": {}}).status_code == 409

    assert api.get(at("decision")).status_code == 404
    decided = api.put(at("decision"), {"decision": "advance", "note": "Careful."}).json()
    assert decided == api.get(at("decision")).json()
    assert decided["decided_by"] == reviewer.email and decided["decided_on"]
    assert api.delete(at(f"comments/{comment['id']}")).status_code == 204
    assert not candidate.comments.exists()


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("scorecard", {"ratings": {"charm": {"level": "weak"}}}, 400, "no criterion “charm”"),
        ("scorecard", {"ratings": {"framing": {"level": 3}}}, 400, "not a valid choice"),
        ("scorecard", {"ratings": {}, "submit": True}, 400, "Rate these first"),
        ("scorecard", {"ratings": []}, 400, "Expected a dictionary"),
        ("decision", {"decision": "maybe"}, 400, "not a valid choice"),
        ("decision", {"decision": "advance"}, 409, "started"),
    ],
)
def test_refusals_name_their_cause(admin, at, route, body, status, cause):
    reply = api_for(admin).put(at(route), body)

    assert reply.status_code == status and cause in reply.text


def test_an_unassigned_reviewer_finds_nothing(candidate, reviewer, outsider, at):
    score(reviewer, candidate)
    api = api_for(outsider)

    replies = [api.get(at(route)) for route in ("comments", "scorecard", "scorecards", "decision")]
    replies += [api.post(at("comments")), api.put(at("scorecard")), api.put(at("decision"))]

    assert {reply.status_code for reply in replies} == {404}
