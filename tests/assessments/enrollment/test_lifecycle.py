import hashlib
from datetime import timedelta

import pytest
from django.utils import timezone

from assessments import audit
from assessments.enrollment import keys, lifecycle, links
from assessments.enrollment.accounts import sync_assessment
from assessments.enrollment.notice import notice_for
from assessments.enrollment.terms import may_analyse, needs_new_consent
from assessments.lib.errors import Conflict, Refused
from assessments.models.enrollment import Enrollment
from proxy.models import Account, Upstream
from tests.support.cast import consent

HOUR_AGO = timezone.now() - timedelta(hours=1)


def account(enrollment):
    return Account.objects.get(pk=enrollment.pk)


def change(enrollment, **fields):
    Enrollment.objects.filter(pk=enrollment.pk).update(**fields)
    enrollment.refresh_from_db()


def test_no_key_exists_before_consent(invited):
    assert account(invited).key_hash is None
    with pytest.raises(Conflict):
        keys.replace_key(invited)
    with pytest.raises(Conflict):
        lifecycle.start(invited)


def test_consent_freezes_the_notice_and_keeps_only_the_keys_hash(invited):
    shown = notice_for(invited.assessment).text
    key = consent(invited)

    assert key.startswith("hk-")
    assert account(invited).key_hash == hashlib.sha256(key.encode()).hexdigest()
    assert invited.consent.notice_text == shown
    assert invited.consent.notice_sha256 == hashlib.sha256(shown.encode()).hexdigest()
    assert (invited.state, account(invited).closed_reason) == ("consented", "")


def test_a_notice_that_changed_while_it_was_read_is_not_accepted(invited, assessment):
    shown = notice_for(assessment).sha256
    assessment.model_analysis = True
    assessment.save()

    with pytest.raises(Conflict, match="notice changed"):
        lifecycle.accept(invited, shown_sha256=shown)

    invited.refresh_from_db()
    assert (invited.state, account(invited).key_hash) == ("invited", None)


def test_a_second_consent_gives_no_second_key(invited):
    stale_copy = Enrollment.objects.get(pk=invited.pk)
    key = consent(invited)
    with pytest.raises(Conflict):
        consent(stale_copy)
    assert keys.enrollment_for_key(key) == invited


def test_an_unrecorded_key_reaches_no_model(invited):
    key = consent(invited, recorded=False)
    assert "unrecorded" in account(invited).closed_reason
    assert keys.enrollment_for_key(key) == invited


def test_the_unrecorded_route_can_be_switched_off(invited, assessment):
    assessment.allow_unrecorded = False
    assessment.save()
    with pytest.raises(Refused, match="unrecorded"):
        consent(invited, recorded=False)


def test_a_lapsed_invitation_takes_no_consent_until_it_is_renewed(invited):
    change(invited, invitation_expires_at=HOUR_AGO)
    with pytest.raises(Conflict, match="expired"):
        consent(invited)
    lifecycle.expire_overdue()
    lifecycle.renew_invitation(invited, audit.SYSTEM)
    assert consent(invited)


def test_a_replaced_key_or_link_stops_working(candidate):
    old_token = links.portal_url(candidate).split("/")[-2]
    new_key = keys.replace_key(candidate)
    assert keys.enrollment_for_key(candidate.key) is None
    assert keys.enrollment_for_key(new_key) == candidate

    links.replace_link(candidate, audit.SYSTEM)
    assert keys.enrollment_for_key(new_key) is None
    assert links.enrollment_for_link(old_token) is None
    assert links.enrollment_for_link(links.portal_url(candidate).split("/")[-2]) == candidate


def test_a_copied_link_is_noted_on_the_consent(invited):
    links.copy_link(invited, audit.SYSTEM)
    consent(invited)
    assert invited.consent.link_was_copied


def test_withdrawal_closes_the_key_and_can_be_undone(candidate):
    lifecycle.withdraw(candidate)
    assert "withdrew" in account(candidate).closed_reason
    assert keys.enrollment_for_key(candidate.key) is None

    lifecycle.undo_withdrawal(candidate)
    assert (candidate.state, account(candidate).closed_reason) == ("started", "")


def test_withdrawal_is_final_after_seven_days(candidate):
    lifecycle.withdraw(candidate)
    change(candidate, withdrawn_at=timezone.now() - timedelta(days=7, minutes=1))
    with pytest.raises(Conflict, match="7 days"):
        lifecycle.undo_withdrawal(candidate)


def test_extra_time_reopens_an_expired_session_from_now(candidate, other_candidate):
    change(candidate, deadline=HOUR_AGO)
    lifecycle.expire_overdue()
    assert "deadline" in account(candidate).closed_reason
    assert account(other_candidate).closed_reason == ""

    lifecycle.extend_time(candidate, 30, audit.SYSTEM)
    assert candidate.state == "started"
    assert account(candidate).deadline > timezone.now() + timedelta(minutes=25)


def test_only_a_named_person_decides(candidate, admin):
    lifecycle.mark_submitted(candidate)
    with pytest.raises(Refused, match="named person"):
        lifecycle.decide(candidate, audit.SYSTEM, decision="advance")

    lifecycle.decide(candidate, audit.Actor("page", admin), decision="advance")
    assert (candidate.state, candidate.decided_by) == ("reviewed", admin)

    change(candidate, restricted_at=timezone.now())
    with pytest.raises(Conflict, match="waiting to be erased"):
        lifecycle.decide(candidate, audit.Actor("page", admin), decision="do_not_advance")


def test_a_provider_added_later_gets_nothing_until_the_candidate_agrees(
    candidate, assessment, upstream
):
    later = Upstream.objects.create(name="later", kind="gemini", base_url="https://later.invalid")
    assessment.upstreams.add(later)
    sync_assessment(assessment)
    assert list(account(candidate).upstreams.all()) == [upstream]
    assert needs_new_consent(candidate)

    lifecycle.accept_new_terms(candidate, shown_sha256=notice_for(assessment).sha256)
    assert set(account(candidate).upstreams.all()) == {upstream, later}


def test_analysis_switched_on_later_does_not_cover_an_earlier_consent(
    candidate, invited, assessment
):
    assessment.model_analysis = True
    assessment.save()
    consent(invited)
    candidate.refresh_from_db()
    assert (may_analyse(candidate), may_analyse(invited)) == (False, True)
