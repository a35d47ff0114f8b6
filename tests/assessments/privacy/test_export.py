import csv
import io
import json
import zipfile

from django.db.models import F

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.transcript.derive import derive_turns
from proxy.archive.bodies import read_body
from proxy.models import Exchange
from tests.assessments.portal.visiting import visit
from tests.assessments.privacy.populating import diff_of
from tests.support.cast import api_for, pages_for
from tests.support.recording import record_chat


def files_of(reply):
    archive = zipfile.ZipFile(io.BytesIO(reply.getvalue()))
    return {name: archive.read(name).decode() for name in archive.namelist()}


def test_it_holds_all_that_is_theirs_and_nothing_of_others(ada, bruno):
    files = files_of(visit(ada, "export/"))
    data = json.loads(files["data.json"])

    assert (data["format"], data["format_version"]) == ("hermes-export", 1)
    assert data["candidate"].items() >= {"email": "ada@example.com", "decision": "advance"}.items()
    assert data["consents"][0]["notice_text"] == ada.consent.notice_text
    assert [turn["kind"] for turn in data["turns"]] == ["prompt", "answer"]
    stored = read_body(Exchange.objects.get(account=ada.pk), "request").decode()
    assert files[data["exchanges"][0]["request_file"]] == stored
    assert files[data["submissions"][0]["file"]] == diff_of("zebra-lantern")
    for words in ("Liked", "Rated for", "They wrote", "Said", "Because of", "Note:"):
        assert f"{words} zebra-lantern" in files["index.html"]
    assert "Please keep zebra-lantern" in files["transcript.html"]
    assert "Note: zebra-lantern" in files["transcript.html"]
    whole = "".join(files.values())
    for private in ("walrus-compass", "Marlowe", "admin@example.com", "Sample Admin", ada.key):
        assert private not in whole


def test_their_words_stay_text(candidate):
    record_chat(candidate, "<script>alert(1)</script>", "![x](https://example.com/x.png)")
    derive_turns(candidate)
    candidate.candidate_notes.create(turn_id=candidate.pk, text="<img src=x>")
    files = files_of(visit(candidate, "export/"))
    pages = files["index.html"] + files["transcript.html"]
    assert "alert(1)" in pages
    assert "<script" not in pages
    assert "<img" not in pages


def test_it_works_before_consent_and_after_withdrawal(invited, candidate):
    lifecycle.withdraw(candidate)
    for enrollment in (invited, candidate):
        data = json.loads(files_of(visit(enrollment, "export/"))["data.json"])
        assert (data["candidate"]["name"], data["turns"]) == (enrollment.name, [])


def test_views_and_exports_by_page_and_api_are_in_the_audit_log(
    candidate, invited, admin, reviewer
):
    api, pages = api_for(admin), pages_for(admin)
    export = f"/api/v1/enrollments/{candidate.pk}/export/"
    assert "data.json" in files_of(api.get(export, HTTP_ACCEPT="application/zip"))
    assert api_for(reviewer).get(export).status_code == 403
    pages_for(reviewer).get(f"/admin/review/{candidate.pk}/")
    audit.record(audit.SYSTEM, "viewed", invited, "=1+1")

    listed = api.get("/api/v1/audit/", {"candidate": candidate.pk}).json()["results"]
    assert [(entry["staff"], entry["channel"], entry["action"]) for entry in listed[:2]] == [
        ("reviewer@example.com", "page", "viewed"),
        ("admin@example.com", "api", "exported"),
    ]
    assert "<b>2 times</b>" in visit(candidate, "data/").text
    sheet = pages.get("/admin/privacy/audit.csv", {"action": "viewed"}).getvalue()
    rows = list(csv.reader(io.StringIO(sheet.decode("utf-8-sig"))))
    assert [row[-1] for row in rows] == ["Detail", "'=1+1", "session"]
    assert api.get("/api/v1/audit/", {"since": "soon"}).status_code == 400
    assert "Enter a valid date" in pages.get("/admin/privacy/audit/", {"since": "soon"}).text


def test_every_look_by_staff_counts_as_a_visit_and_their_own_download_does_not(candidate, admin):
    visit(candidate, "export/").getvalue()
    assert "Nobody has opened" in visit(candidate, "data/").text
    api_for(admin).get(f"/api/v1/enrollments/{candidate.pk}/export/").getvalue()
    audit.record_view(audit.Actor("page", admin), candidate, "search results")
    assert "<b>once</b>" in visit(candidate, "data/").text
    candidate.audit_entries.update(at=F("at") - audit.VISIT_LENGTH)
    audit.record_view(audit.Actor("page", admin), candidate, "judgement")
    assert "<b>2 times</b>" in visit(candidate, "data/").text
