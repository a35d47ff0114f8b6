from datetime import UTC, date, datetime, timedelta

from django.utils import timezone

from assessments.enrollment import lifecycle
from assessments.privacy.erasure_dates import erasure_dates
from tests.support.cast import started


def days_after(start, enrollment):
    dates = erasure_dates(enrollment)
    return (dates.content - start) / timedelta(days=1), (dates.record - start) / timedelta(days=1)


def test_periods_run_from_the_last_activity_or_else_the_decision(candidate):
    lifecycle.mark_submitted(candidate)
    assert days_after(candidate.submitted_at, candidate) == (180, 365)
    candidate.decided_on = date(2030, 1, 1)
    assert days_after(datetime(2030, 1, 2, tzinfo=UTC), candidate) == (179, 364)


def test_nothing_falls_due_while_the_clock_runs(candidate):
    candidate.assessment.retention_days = 0
    assert erasure_dates(candidate).content == candidate.deadline


def test_an_invitation_never_accepted_counts_from_its_expiry(invited):
    assert days_after(invited.invitation_expires_at, invited) == (180, 365)


def test_a_period_can_be_shortened_after_consent_but_not_lengthened(candidate):
    lifecycle.mark_submitted(candidate)
    terms = candidate.assessment
    terms.retention_days = terms.record_retention_days = terms.minimum_retention_days = 900
    assert days_after(candidate.submitted_at, candidate) == (180, 365)
    terms.retention_days, terms.record_retention_days, terms.minimum_retention_days = 10, 20, 0
    assert days_after(candidate.submitted_at, candidate) == (10, 20)


def test_withdrawal_brings_forward_the_content_alone(candidate):
    lifecycle.withdraw(candidate)
    dates = erasure_dates(candidate)
    assert dates.content == candidate.withdrawn_at + timedelta(days=7)
    assert dates.record == candidate.started_at + timedelta(days=365)


def test_a_minimum_holds_back_withdrawal_and_requests(assessment):
    assessment.minimum_retention_days = 90
    assessment.save()
    enrollment = started(assessment, "Mina Sample", "mina@example.com")
    lifecycle.withdraw(enrollment)
    assert days_after(enrollment.started_at, enrollment) == (90, 365)
    enrollment.restricted_at = timezone.now()
    assert days_after(enrollment.started_at, enrollment) == (90, 90)
