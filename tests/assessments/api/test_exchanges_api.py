import json

import pytest

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.privacy import erasure
from tests.support.cast import api_for
from tests.support.recording import record, record_chat


def listed(api, enrollment):
    return api.get(f"/api/v1/enrollments/{enrollment.pk}/exchanges/")


def test_exchanges_are_listed_oldest_first_with_their_bodies(admin, candidate, other_candidate):
    api = api_for(admin)
    record_chat(candidate, "First?", "One.")
    record_chat(other_candidate, "Someone else's", "No.")
    body = b'{"model":  "gpt-4o", "messages": [{"role": "user", "content": "Second?"}]}'
    pending = record(candidate, body)
    first, second = listed(api, candidate).json()["results"]
    assert (first["preview"], first["text"], first["outcome"]) == ("First?", "One.", "completed")
    assert (second["preview"], second["outcome"], second["status"]) == ("Second?", "pending", None)
    assert api.get(f"/api/v1/exchanges/{pending.pk}/request/").content == body
    assert api.get(f"/api/v1/exchanges/{pending.pk}/response/").status_code == 404
    reply = api.get(f"/api/v1/exchanges/{first['id']}/response/", HTTP_ACCEPT="text/event-stream")
    assert reply.json()["choices"][0]["message"]["content"] == "One."
    assert candidate.audit_entries.filter(action="viewed", user=admin).count() == 1


def test_a_providers_html_is_not_served_as_a_page(admin, candidate):
    made = record(candidate, {"model": "m"}, b"<h1>502</h1>", status=502, content_type="text/html")
    reply = api_for(admin).get(f"/api/v1/exchanges/{made.pk}/response/")
    assert (reply.content, reply["Content-Type"]) == (b"<h1>502</h1>", "application/octet-stream")


def test_only_assigned_reviewers_read_and_nobody_after_withdrawal(
    admin, reviewer, outsider, candidate
):
    body = f"/api/v1/exchanges/{record_chat(candidate, 'Mine', 'Yes').pk}/request/"

    def statuses(user):
        api = api_for(user)
        return {listed(api, candidate).status_code, api.get(body).status_code}

    assert (statuses(reviewer), statuses(outsider)) == ({200}, {404})
    lifecycle.withdraw(candidate)
    assert statuses(reviewer) == statuses(admin) == {404}


def test_erased_content_leaves_an_empty_list_and_no_bodies(
    transactional_db, admin, reviewer, outsider, candidate
):
    body = f"/api/v1/exchanges/{record_chat(candidate, 'Mine', 'Yes').pk}/request/"
    erasure.begin(candidate, "content", "schedule", audit.SYSTEM)
    for step in (lambda: None, erasure.finish):  # closed from the moment that it begins
        step()
        for api in (api_for(admin), api_for(reviewer)):
            assert listed(api, candidate).json() == {"results": [], "next": None}
            assert api.get(body).status_code == 404
        assert listed(api_for(outsider), candidate).status_code == 404


@pytest.mark.parametrize("name", ["Ada Quillfeather", "Zoë Quillfeather"])
def test_blind_review_masks_names_however_json_escapes_them(reviewer, assessment, candidate, name):
    assessment.blind_review, candidate.name = True, name
    assessment.save()
    candidate.save()
    prompt = f"I am\n{name}, in C:\\Users\\aq\\work, ada@example.com"
    call = {"name": "write", "arguments": json.dumps({"text": f"by\n{name}"})}
    message = {"role": "assistant", "content": f"Hello {name}", "tool_calls": [{"function": call}]}
    request = json.dumps({"model": "m", "messages": [{"role": "user", "content": prompt}]})
    made = record(candidate, request, {"choices": [{"index": 0, "message": message}]})
    api = api_for(reviewer)
    bodies = [api.get(f"/api/v1/exchanges/{made.pk}/{way}/") for way in ("request", "response")]
    for reply in [*bodies, listed(api, candidate)]:
        shown = json.dumps(reply.json(), ensure_ascii=False)
        assert "[candidate]" in shown
        assert not [clue for clue in (*name.split(), "\\u00eb", "aq", "ada@") if clue in shown]


def test_blind_review_withholds_a_stream_that_splits_a_name(admin, reviewer, assessment, candidate):
    assessment.blind_review = True
    assessment.save()
    chunks = ({"choices": [{"index": 0, "delta": {"content": t}}]} for t in ("Quill", "feather"))
    stream = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
    made = record(candidate, {"model": "m", "stream": True}, stream)
    route = f"/api/v1/exchanges/{made.pk}/response/"
    assert api_for(admin).get(route).content == stream.encode()
    assert api_for(reviewer).get(route).status_code == 403
    assert listed(api_for(reviewer), candidate).json()["results"][0]["text"] == "[candidate]"
