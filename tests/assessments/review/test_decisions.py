import io
import json
import zipfile
from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client
from django.utils import timezone

from assessments.enrollment import lifecycle
from assessments.enrollment.links import portal_url
from assessments.models.enrollment import Enrollment
from assessments.models.outbox import Mail, Webhook
from assessments.review import queue
from assessments.review.reminders import mail_reviewers
from assessments.review.scorecards import save_scorecard
from assessments.submission.submit import submit
from tests.assessments.privacy.populating import diff_of
from tests.assessments.review.arranging import actor, colleague, score, url
from tests.support.cast import api_for, pages_for
from tests.support.forms import Form

pytestmark = pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")


@pytest.fixture
def scored(candidate, reviewer):
    lifecycle.mark_submitted(candidate)
    score(reviewer, candidate, "weak", note="Blunt scorecard")
    return candidate


def decide(user, enrollment, decision="do_not_advance", **more):
    given = {"decision": decision, "note": "Blunt reason", **more}
    return api_for(user).put(f"/api/v1/enrollments/{enrollment.pk}/decision/", given)


def unzipped(reply):
    with zipfile.ZipFile(io.BytesIO(b"".join(reply))) as archive:
        return archive.read("data.json").decode() + archive.read("index.html").decode()


def own_download(enrollment):
    return unzipped(Client().get(portal_url(enrollment) + "export/"))


def test_a_decision_waits_for_the_required_scorecards(scored, reviewer, admin, assessment):
    assert (
        api_for(admin).patch("/api/v1/assessments/limiter/", {"required_scorecards": 2}).status_code
        == 200
    )
    assert decide(reviewer, scored).status_code == decide(admin, scored).status_code == 409
    assert decide(reviewer, scored, override_reason="Hurry").status_code == 403
    assert "1 more scorecard must be in" in pages_for(reviewer).get(url("session", scored)).text
    score(colleague(assessment), scored)
    assert decide(reviewer, scored).status_code == 200


def test_an_admin_overrides_with_a_reason_that_is_logged(scored, admin, assessment):
    assessment.required_scorecards = 3
    assessment.save()
    form = Form(pages_for(admin).get(url("session", scored)), "decided_on")
    form.send(decision="advance", override_reason="Quillfeather has another offer")
    entry = scored.audit_entries.get(action="scorecards_overridden")
    assert entry.detail == "1 of 3 scorecards: [candidate] has another offer"
    assert Enrollment.objects.get(pk=scored.pk).decision == "advance"


def test_the_outcome_waits_for_its_release(scored, reviewer, admin):
    decide(reviewer, scored)
    form = Form(pages_for(reviewer).get(url("session", scored)), "feedback")
    form.send(text="Kind words")
    held = own_download(scored)
    assert "ask for a copy of your data" in held
    for told in (held, Client().get(portal_url(scored)).text):
        assert not [word for word in ("Blunt", "do_not", "Kind", "further") if word in told]
    assert "Blunt reason" in unzipped(
        api_for(admin).get(f"/api/v1/enrollments/{scored.pk}/export/")
    )

    address = f"/api/v1/enrollments/{scored.pk}/feedback/"
    assert (
        api_for(reviewer)
        .put(address, {"text": "Kind words", "release": True})
        .json()["released_at"]
    )
    page = Client().get(portal_url(scored)).text
    assert "not taking your application further" in page and "Kind words" in page
    assert "Blunt" not in page and "Blunt scorecard" in own_download(scored)

    decide(reviewer, scored, "advance")
    assert "further" not in Client().get(portal_url(scored)).text


def test_the_download_is_whole_after_28_days(scored, reviewer):
    decide(reviewer, scored)
    Enrollment.objects.update(reviewed_at=timezone.now() - timedelta(days=28))
    decide(reviewer, scored, note="Blunt reason, corrected")
    assert "Blunt reason, corrected" in own_download(scored)


def test_the_28_days_count_from_the_date_that_the_decision_bears(scored, reviewer):
    Enrollment.objects.update(started_at=timezone.now() - timedelta(days=40))
    decide(reviewer, scored, decided_on=str(timezone.localdate() - timedelta(days=30)))
    assert "Blunt reason" in own_download(scored)


def test_releasing_through_the_api_keeps_the_saved_feedback(scored, reviewer):
    decide(reviewer, scored)
    api, address = api_for(reviewer), f"/api/v1/enrollments/{scored.pk}/feedback/"
    api.put(address, {"text": "Kind words"})
    assert api.put(address, {"release": True}).json()["text"] == "Kind words"


def test_a_notice_that_did_not_say_so_holds_nothing_back(scored, reviewer):
    consent = scored.consents.get()
    del consent.terms["review_held_days"]
    consent.save()
    decide(reviewer, scored)
    assert "Blunt reason" in own_download(scored)


def test_a_correction_keeps_the_date_and_a_reversal_is_announced(scored, reviewer):
    webhook = Webhook.objects.create(url="https://hooks.invalid/")
    yesterday = str(timezone.localdate() - timedelta(days=1))
    decide(reviewer, scored, decided_on=yesterday)
    assert decide(reviewer, scored, note="Better put").json()["decided_on"] == yesterday
    Form(pages_for(reviewer).get(url("session", scored)), "decided_on").send(note="Again")
    assert str(Enrollment.objects.get(pk=scored.pk).decided_on) == yesterday
    assert webhook.deliveries.count() == 1

    assert decide(reviewer, scored, "advance").json()["decided_on"] == str(timezone.localdate())
    assert [each.event for each in webhook.deliveries.all()] == ["enrollment.reviewed"] * 2
    assert "advance" not in json.dumps(webhook.deliveries.first().payload)


def test_a_colleagues_decision_leaves_a_draft_in_its_queue(scored, reviewer, assessment):
    begun, not_begun = colleague(assessment), colleague(assessment)
    save_scorecard(scored, actor(begun), {}, "Half done", submit=False)
    decide(reviewer, scored)
    assert (list(queue.waiting(begun)), list(queue.waiting(not_begun))) == ([scored], [])


def test_reviewers_are_told_once_and_reminded_once(settings, scored, admin, assessment):
    settings.MAIL_ENABLED = True
    other = colleague(assessment)
    mails = Mail.objects.filter(kind__startswith="review").order_by("created_at")
    for expected in (["review_waiting"], *[["review_waiting", "review_reminder"]] * 2):
        mail_reviewers()
        mail_reviewers()
        assert [(each.kind, each.recipient) for each in mails.all()] == [
            (k, other.email) for k in expected
        ]
        mails.update(created_at=F("created_at") - timedelta(days=4))
    assert "Quillfeather" not in str(list(mails.values()))


def test_a_stale_tab_does_not_replace_a_newer_decision_unawares(admin, candidate):
    submit(candidate, diff_of("done"))
    stale, fresh = (Form(pages_for(admin).get(url("summary", candidate)), "decision") for _ in "ab")
    fresh.send(decision="advance")
    page = stale.send(decision="do_not_advance", note="Too thin.")
    candidate.refresh_from_db()
    assert "“Advance” was recorded after" in page.text and candidate.decision == "advance"
    Form(page, "held").send()
    candidate.refresh_from_db()
    assert (candidate.decision, candidate.decision_note) == ("do_not_advance", "Too thin.")
