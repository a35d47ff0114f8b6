"""Notes back to the application, and what happens when they cannot be written."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from assessments import audit
from assessments.enrollment import holders, lifecycle
from assessments.enrollment.links import portal_url
from assessments.enrollment.notice import notice_for
from assessments.enrollment.terms import needs_new_consent
from assessments.models.enrollment import Enrollment
from assessments.models.integrations import ApplicationNote, Integration
from assessments.models.outbox import Mail
from assessments.operations.key_rotation import rotate
from tests.assessments.integrations.test_enrolling import only
from tests.assessments.outbox.receivers import closed_port
from tests.support.cast import consent, pages_for
from tests.support.stand_ins import Ashby, Greenhouse


@pytest.fixture
def enrollment(ats, ada):
    ats.move(ada)
    return Enrollment.objects.get()


def news(ats):
    return [text.split("UTC: ")[1].split("\n")[0] for _, text in ats.notes]


def test_submission_and_review_are_noted_with_only_a_staff_link(ats, ada, enrollment, admin, sweep):
    consent(enrollment)
    lifecycle.start(enrollment)
    lifecycle.mark_submitted(enrollment)
    for decision in ("advance", "do_not_advance"):
        lifecycle.decide(enrollment, audit.Actor("page", admin), decision=decision, note="Tidy")
    sweep()
    assert news(ats) == ["The candidate's work has been submitted.", "The review is done."]
    for note in ats.notes_on(ada):
        assert note.endswith(f"/admin/assessments/enrollment/{enrollment.pk}/change/")
        assert not [
            word for word in ("advance", "Tidy", "Ada", portal_url(enrollment)) if word in note
        ]


@only(Ashby)
def test_the_last_note_is_always_true(ats, enrollment, sweep):
    lifecycle.decline(enrollment)
    lifecycle.renew_invitation(enrollment, audit.SYSTEM)
    Enrollment.objects.update(invitation_expires_at=timezone.now())
    lifecycle.expire_overdue()
    lifecycle.renew_invitation(enrollment, audit.SYSTEM)
    consent(enrollment)
    lifecycle.start(enrollment)
    lifecycle.withdraw(enrollment)
    lifecycle.undo_withdrawal(enrollment)
    Enrollment.objects.update(deadline=timezone.now())
    lifecycle.expire_overdue()
    sweep()
    assert news(ats) == [
        "The candidate declined.",
        "The assessment is open to the candidate again.",
        "The invitation expired before the candidate started.",
        "The assessment is open to the candidate again.",
        "The candidate withdrew.",
        "The candidate took back their withdrawal.",
        "The candidate ran out of time.",
    ]


@only(Ashby)
def test_a_stopped_invitation_is_not_said_to_have_run_out(ats, ada, enrollment):
    ats.reject(ada)
    Enrollment.objects.update(invitation_expires_at=timezone.now())
    lifecycle.expire_overdue()
    assert not ApplicationNote.objects.exists()


@only(Greenhouse)
def test_no_note_is_written_under_an_earlier_notice(candidate, ats, ada, sweep):
    assert "Greenhouse" not in candidate.consent.notice_text
    assert not needs_new_consent(candidate)
    ats.move(ada)
    assert needs_new_consent(candidate)
    lifecycle.withdraw(candidate)
    lifecycle.undo_withdrawal(candidate)
    sweep()
    assert ats.notes == []
    lifecycle.accept_new_terms(candidate, shown_sha256=notice_for(candidate.assessment).sha256)
    assert "applicant-tracking system** (Greenhouse)" in candidate.consent.notice_text
    lifecycle.mark_submitted(candidate)
    sweep()
    assert news(ats) == ["The candidate's work has been submitted."]


@only(Greenhouse)
def test_a_token_is_kept_and_an_expired_one_replaced_at_once(ats, enrollment, sweep, settings):
    lifecycle.decline(enrollment)
    lifecycle.renew_invitation(enrollment, audit.SYSTEM)
    sweep()
    assert ats.calls == ["/token", "/v3/notes", "/v3/notes"]
    stored = str(Integration.objects.values())
    assert not [s for s in (ats.secret, ats.client_secret, *ats.tokens) if s in stored]
    settings.ENCRYPTION_KEYS, old_keys = ["a-new-key"], settings.ENCRYPTION_KEYS
    rotate(old_keys)
    ats.tokens.clear()
    lifecycle.decline(enrollment)
    sweep()
    assert (ats.calls[3:], len(ats.notes)) == (["/v3/notes", "/token", "/v3/notes"], 3)


def test_a_rate_limit_is_waited_out_by_every_note(ats, enrollment, sweep):
    ats.faults = [(429, "", {"Retry-After": "120"})]
    lifecycle.decline(enrollment)
    sweep()
    lifecycle.renew_invitation(enrollment, audit.SYSTEM)
    sweep()
    assert len(ats.calls) == 1
    for note in ApplicationNote.objects.all():
        assert (note.attempts, note.due_at > timezone.now() + timedelta(seconds=100)) == (0, True)
    sweep(later=True)
    assert news(ats)[0] == "The candidate declined."
    assert len(ats.notes) == 2


@only(Ashby)
@pytest.mark.parametrize("fault", ["down", "failing", "key"])
def test_a_lasting_fault_tells_an_admin_and_loses_nothing(
    ats, enrollment, admin, api, sweep, fault
):
    def told():
        banner = "could not be written to Ashby" in pages_for(admin).get("/admin/settings/").text
        return banner, Mail.objects.filter(subject__contains="needs attention").count()

    lifecycle.decline(enrollment)
    with closed_port() as port:
        if fault == "down":
            Integration.objects.update(api_base_url=f"http://127.0.0.1:{port}")
        ats.faults = [(503, "Busy")] * 12 * (fault == "failing")
        ats.api_key += "-replaced" * (fault == "key")
        sweep()
        assert told() == (False, 0)
        ApplicationNote.objects.update(created_at=F("created_at") - timedelta(hours=1))
        for _ in range(11):
            sweep(later=True)
    assert told() == (True, 1)
    assert ApplicationNote.objects.get().status == "pending"
    api.patch(f"/api/v1/integrations/{ats.id}/", {"api_key": ats.api_key, "api_base_url": ats.url})
    sweep()
    assert (news(ats), told()[0]) == (["The candidate declined."], False)


@only(Ashby)
def test_a_refusal_with_status_200_is_no_success(ats, enrollment, api, sweep):
    ats.faults = [(200, {"success": False, "errors": ["candidate_not_found"]})]
    lifecycle.decline(enrollment)
    sweep()
    (note,) = api.get(f"/api/v1/integration-notes/?enrollment={enrollment.pk}").json()["results"]
    assert "candidate_not_found" in note["last_error"]
    api.post(f"/api/v1/integration-notes/{note['id']}/retry/")
    sweep()
    assert len(ats.notes) == 1


@only(Ashby)
def test_the_application_follows_someone_who_is_started_afresh(ats, ada, enrollment, sweep):
    consent(enrollment)
    lifecycle.withdraw(enrollment)
    fresh = holders.start_afresh(enrollment, audit.SYSTEM)
    ats.move(ada)
    lifecycle.decline(fresh)
    sweep()
    assert Enrollment.objects.get(external_id=ada.id) == fresh
    _, correction, last = news(ats)
    assert ("invited afresh" in correction, last) == (True, "The candidate declined.")


def test_whoever_erases_is_told_that_the_notes_stay(enrollment, admin, sweep):
    lifecycle.decline(enrollment)
    sweep()
    for page in (f"/admin/privacy/{enrollment.pk}/erase/", portal_url(enrollment) + "erase/"):
        text = pages_for(admin).get(page).text
        assert "Erasure does not reach the notes" in text
        assert "A hash of each application's id stays" in text
