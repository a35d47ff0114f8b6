"""From a stage change to an invitation."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core import serializers
from django.db import connection, transaction
from django.utils import timezone

from assessments import audit
from assessments.enrollment import adjustments, lifecycle
from assessments.enrollment.enrol import enrol
from assessments.integrations.privacy import export_applications
from assessments.models.enrollment import Enrollment
from assessments.models.integrations import ApplicationEvent, Integration, StageRule
from assessments.models.outbox import Mail
from assessments.outbox.expiry import EVENTS_KEPT_DAYS, delete_old_rows
from tests.assessments.privacy.searching import traces
from tests.support.cast import api_for, consent, pages_for
from tests.support.stand_ins import PHONE, Ashby, Greenhouse


def only(system):
    return pytest.mark.parametrize("unconnected", [system], indirect=True)


def invitations():
    return list(Mail.objects.filter(kind="invitation").values_list("recipient", flat=True))


def logged():
    return serializers.serialize("json", ApplicationEvent.objects.all())


def test_a_move_enrols_and_invites_once(ats, ada, api):
    first = ats.move(ada)
    assert ats.deliver(first) == 200
    ats.move(ada, ats.INTERVIEW)
    ats.move(ada)
    (shown,) = api.get(f"/api/v1/enrollments/?external_id={ada.id}").json()["results"]
    assert (shown["name"], shown["external_id"]) == ("Ada Quillfeather", str(ada.id))
    assert str(ada.candidate_id) in shown["external_url"]
    assert invitations() == ["ada@example.com"]
    assert ApplicationEvent.objects.count() == 3
    assert api.get("/api/v1/enrollments/?external_id=1").json()["results"] == []


@only(Greenhouse)
@pytest.mark.django_db(transaction=True)
def test_deliveries_that_arrive_together_enrol_once(ats, ada):
    def deliver(webhook):
        try:
            return ats.deliver(webhook)
        finally:
            connection.close()

    webhooks = [ats.move(ada, deliver=False) for _ in range(3)] * 2
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(deliver, webhooks)) == {200}
    assert (invitations(), ApplicationEvent.objects.count()) == (["ada@example.com"], 3)


@pytest.mark.parametrize("changes", ["move reject", "move reject reopen"])
def test_the_order_of_arrival_does_not_matter(ats, ada, changes):
    webhooks = [getattr(ats, change)(ada, deliver=False) for change in changes.split()]
    for order in itertools.permutations(webhooks):
        with transaction.atomic():
            for webhook in order:
                assert ats.deliver(webhook) == 200
            assert Enrollment.objects.filter(revoked_at=None).count() == ("reopen" in changes)
            assert len(invitations()) <= 1
            transaction.set_rollback(True)


def test_a_rejection_outranks_a_move_of_the_same_second(ats, ada):
    move = ats.move(ada, deliver=False)
    ada.is_rejected = True
    ats.deliver(ats.signed(ats.event(ada, "reject")))
    ats.deliver(move)
    assert not Enrollment.objects.exists()


def test_a_bad_signature_changes_nothing(ats, ada):
    good = ats.move(ada, deliver=False)
    forged = ats.signed(json.loads(good.body), secret="another")
    altered = type(good)(good.body.replace(b"ada@", b"eve@"), good.headers)
    bare = type(good)(good.body, {})
    odd = type(good)(good.body, dict.fromkeys(good.headers, "é") | {"Content-Type": "text/plain"})
    assert [ats.deliver(webhook) for webhook in (forged, altered, bare, odd)] == [401] * 4
    assert not (Enrollment.objects.exists() or ApplicationEvent.objects.exists())
    assert Integration.objects.get().last_heard_at is None


def test_what_hermes_does_not_know_is_acknowledged_and_what_it_cannot_read_is_logged(ats, ada):
    for action in ("ping", "offer\u0000made"):
        assert ats.deliver(ats.signed({"action": action})) == 200
    action = ats.event(ada, "move")["action"]
    for body in ("[]", "{", {"action": action}, "[" * 100_000):
        assert ats.deliver(ats.signed(body)) == 400
    assert ApplicationEvent.objects.filter(outcome="unreadable").count() == 4
    assert ats.deliver(ats.signed("x" * 5_000_000)) == 413


def test_nothing_personal_is_kept_of_an_event(ats, ada):
    ats.move(ada, ats.INTERVIEW)
    assert not Enrollment.objects.exists()
    ats.move(ada)
    assert "Interview" in logged()
    assert not [word for word in ("Quillfeather", "ada@", PHONE) if word in logged()]


@only(Ashby)
def test_an_event_that_enrolled_nobody_is_deleted_in_time(ats, ada):
    ats.move(ada)
    ats.move(ats.apply("Gus Sample", "gus@example.com"), ats.INTERVIEW)
    ApplicationEvent.objects.update(created_at=timezone.now() - timedelta(EVENTS_KEPT_DAYS))
    delete_old_rows()
    assert ApplicationEvent.objects.get().external_id == ada.id


@only(Greenhouse)
def test_a_link_that_is_not_a_web_address_is_dropped(ats, ada):
    event = ats.event(ada, "move")
    application = event["payload"]["application"]
    application |= {"url": "javascript:alert(1)", "current_stage": {"id": ats.TAKE_HOME}}
    ats.deliver(ats.signed(event))
    assert Enrollment.objects.get().external_url == ""


@only(Greenhouse)
@pytest.mark.parametrize("flag", ["prospect", "can_email"])
def test_prospects_and_those_not_to_be_emailed_are_not_invited(ats, ada, flag):
    ada.stage = ats.TAKE_HOME
    event = ats.event(ada, "move")
    application = event["payload"]["application"]
    holder = application if flag in application else application["candidate"]
    holder[flag] = not holder[flag]
    assert ats.deliver(ats.signed(event)) == 200
    assert not Enrollment.objects.exists()


def test_a_rejection_stops_an_unused_invitation_until_it_is_undone(ats, ada):
    ats.move(ada)
    rejection = ats.reject(ada)
    assert Enrollment.objects.get().revoked_at
    ats.reopen(ada)
    ats.deliver(rejection)
    assert not Enrollment.objects.get().revoked_at
    assert len(invitations()) == 1


@only(Ashby)
def test_it_neither_stops_someone_at_work_nor_undoes_an_admins_revocation(ats, ada):
    ats.move(ada)
    enrollment = Enrollment.objects.get()
    consent(enrollment)
    lifecycle.start(enrollment)
    ats.reject(ada)
    assert not Enrollment.objects.get().revoked_at
    lifecycle.set_revoked(enrollment, True, audit.SYSTEM)
    ats.reopen(ada)
    assert Enrollment.objects.get().revoked_at


@only(Ashby)
def test_an_invitation_for_two_jobs_stops_when_both_are_closed(ats, ada, assessment):
    StageRule.objects.create(
        integration_id=ats.id, job="second", stage=ats.TAKE_HOME, assessment=assessment
    )
    again = ats.apply(ada.name, ada.email, job="second")
    ats.move(ada)
    ats.move(again)
    ats.reject(ada)
    assert not Enrollment.objects.get().revoked_at
    ats.reject(again)
    assert Enrollment.objects.get().revoked_at


@only(Greenhouse)
@pytest.mark.parametrize("was_mailed", [True, False])
def test_someone_from_a_spreadsheet_is_linked_and_has_one_invitation(
    ats, ada, assessment, was_mailed
):
    enrol(assessment, name="A. Q.", email="ADA@example.com", actor=audit.SYSTEM, invite=was_mailed)
    ats.move(ada)
    assert Enrollment.objects.values_list("name", "external_id").get() == ("A. Q.", str(ada.id))
    assert invitations() == ["ADA@example.com"]


def test_a_missing_address_is_looked_up_until_it_is_there(ats, sweep, api):
    nameless = ats.apply("Noor Sample", "")
    ats.move(nameless)
    sweep()
    (waiting,) = api.get("/api/v1/integration-events/?status=pending").json()["results"]
    assert "no email address" in waiting["last_error"]
    nameless.email = "noor@example.com"
    assert api.post(f"/api/v1/integration-events/{waiting['id']}/retry/").status_code == 200
    sweep()
    assert invitations() == ["noor@example.com"]


def test_a_waiting_move_ends_with_a_rejection(ats, sweep):
    nameless = ats.apply("Noor Sample", "")
    ats.move(nameless)
    ats.reject(nameless)
    nameless.email = "noor@example.com"
    sweep(later=True)
    assert not (Enrollment.objects.exists() or ApplicationEvent.objects.filter(status="pending"))


@only(Ashby)
def test_a_missing_job_is_looked_up(ats, ada, sweep):
    ada.stage = ats.TAKE_HOME
    event = ats.event(ada, "move")
    del event["data"]["application"]["job"]
    ats.deliver(ats.signed(event))
    sweep()
    assert invitations() == ["ada@example.com"]


@only(Ashby)
def test_after_erasure_a_replay_brings_nothing_back(work, ats, ada, api):
    webhooks = [ats.move(ada, ats.INTERVIEW), ats.move(ada)]
    enrollment = Enrollment.objects.get()
    lifecycle.decline(enrollment)
    work()
    assert len(ats.notes) == 1
    assert traces(ada.id)
    assert api.post(f"/api/v1/enrollments/{enrollment.pk}/erase/", {}).status_code < 300
    work("hermes.retention.requests")
    for webhook in (*webhooks, ats.reject(ada, deliver=False)):
        assert ats.deliver(webhook) == 200
    assert Enrollment.objects.get().state == "erased"
    assert not traces(ada.id, ada.candidate_id, ada.email, "Quillfeather", PHONE)


@only(Greenhouse)
def test_a_blind_reviewer_gets_no_way_back_to_the_application(ats, ada, assessment, reviewer):
    ats.move(ada)
    enrollment = Enrollment.objects.get()
    consent(enrollment)
    lifecycle.start(enrollment)
    api, pages = api_for(reviewer), pages_for(reviewer)

    def seen():
        found = api.get(f"/api/v1/enrollments/?external_id={ada.id}").json()["results"]
        shown = api.get(f"/api/v1/enrollments/{enrollment.pk}/").text
        page = pages.get(f"/admin/review/{enrollment.pk}/summary/").text
        return [bool(found), str(ada.id) in shown, str(ada.id) in page]

    assert all(seen())
    assessment.blind_review = True
    assessment.save()
    assert not any(seen())


def test_a_program_can_give_its_own_reference(api, assessment):
    given = {"assessment": "limiter", "name": "Al", "email": "al@example.com", "external_id": "7"}
    made = api.post("/api/v1/enrollments/", given).json()
    route = f"/api/v1/enrollments/{made['id']}/"
    assert api.patch(route, {"external_url": "javascript:alert(1)"}).status_code == 400
    changed = api.patch(route, {"external_url": "https://ats.example/7"}).json()
    assert (changed["external_id"], changed["external_url"]) == ("7", "https://ats.example/7")


@only(Ashby)
def test_an_address_that_an_admin_corrected_is_not_invited_again(ats, ada, assessment):
    listed = enrol(assessment, name=ada.name, email=ada.email, actor=audit.SYSTEM)
    adjustments.edit(listed, {"email": "corrected@example.com"}, audit.SYSTEM)
    ats.move(ada)
    assert Enrollment.objects.get().external_id == ada.id


@only(Ashby)
def test_the_owner_of_a_mistyped_address_is_not_taken_for_someone_else(
    ats, ada, assessment, admin, sweep
):
    other = enrol(assessment, name="Gus Sample", email=ada.email, actor=audit.SYSTEM)
    adjustments.edit(other, {"email": "gus@example.com"}, audit.SYSTEM)
    ats.move(ada)
    sweep()
    event = ApplicationEvent.objects.get()
    assert (event.enrollment, "under another name" in event.last_error) == (None, True)
    form = f"/admin/settings/integration-events/{event.pk}/"
    pages_for(admin).post(form, {"name": ada.name, "email": ada.email})
    assert Enrollment.objects.get(external_id=ada.id).email == ada.email


def test_a_lapsed_invitation_is_renewed_only_at_the_rules_stage(ats, ada):
    ats.move(ada)
    ats.move(ada, ats.INTERVIEW)
    ats.reject(ada)
    Enrollment.objects.update(invitation_expires_at=timezone.now())
    lifecycle.expire_overdue()
    ats.reopen(ada)
    assert len(invitations()) == 1
    for _ in range(2):
        ats.move(ada)
    assert len(invitations()) == 2
    assert Enrollment.objects.values_list("state", "revoked_at").get() == ("invited", None)


@only(Greenhouse)
def test_someone_not_to_be_emailed_is_linked_without_a_mail(ats, ada, assessment):
    enrol(assessment, name=ada.name, email=ada.email, actor=audit.SYSTEM, invite=False)
    ada.stage = ats.TAKE_HOME
    event = ats.event(ada, "move")
    event["payload"]["application"]["candidate"]["can_email"] = False
    ats.deliver(ats.signed(event))
    assert (Enrollment.objects.get().external_id, invitations()) == (str(ada.id), [])


@only(Greenhouse)
def test_the_export_has_what_is_kept_of_each_event(ats, ada):
    ats.move(ada)
    (exported,) = export_applications(Enrollment.objects.get())["application_events"]
    bookkeeping = {"id", "integration_id", "enrollment_id", "digest", "kind"}
    bookkeeping |= {"status", "attempts", "due_at", "sent_at"}
    assert ApplicationEvent.objects.values().get().keys() - exported.keys() == bookkeeping
