import pytest
from rest_framework.test import APIClient

from assessments.models.audit import AuditEntry
from tests.support.cast import api_for, api_with
from tests.support.dialogues import Call, user, wire
from tests.support.sessions import load_session


@pytest.fixture
def url(candidate, other_candidate):
    edit = Call("write", {"path": "quillfeather/a.py", "content": "# ada@example.com"})
    load_session(candidate, [wire([user("I am Ada Quillfeather")], ["Hello.", edit])])
    load_session(other_candidate, [wire([user("Someone else")], "Hi.")])
    return f"/api/v1/enrollments/{candidate.pk}/transcript/"


def test_turns_come_oldest_first_in_pages_and_the_visit_is_logged(url, reviewer):
    api, entries = api_for(reviewer), AuditEntry.objects.count()
    first = api.get(url, {"limit": 2}).json()
    second = api.get(first["next"]).json()

    assert [turn["text"] for turn in first["results"]] == ["I am Ada Quillfeather", "Hello."]
    [edit] = second["results"]
    assert (edit["kind"], edit["path"], edit["applied"]) == ("edit", "quillfeather/a.py", None)
    assert (edit["prompt"], second["next"]) == (first["results"][0]["id"], None)
    assert AuditEntry.objects.count() > entries


def test_filtering_by_kind(url, admin):
    api = api_for(admin)
    found = api.get(url, {"kind": ["edit", "prompt"]}).json()["results"]
    assert [turn["kind"] for turn in found] == ["prompt", "edit"]
    refused = api.get(url, {"kind": "poem"})
    assert (refused.status_code, "must be one of" in refused.text) == (400, True)


def test_blind_review_hides_the_name_everywhere(url, assessment, reviewer, admin):
    assessment.blind_review = True
    assessment.save()
    masked = api_for(reviewer).get(url).text.lower()
    assert "[candidate]" in masked
    assert "quillfeather" not in masked
    assert "example.com" not in masked
    assert "Quillfeather" in api_for(admin).get(url).text


def test_only_those_who_may_read_the_session(url, outsider, candidate, admin):
    assert APIClient().get(url).status_code == 401
    assert api_with(candidate.key).get(url).status_code == 401
    assert api_for(outsider).get(url).status_code == 404
    type(candidate).objects.filter(pk=candidate.pk).update(state="withdrawn")
    assert api_for(admin).get(url).status_code == 404
