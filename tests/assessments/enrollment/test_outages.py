from datetime import timedelta

import pytest
from django.utils import timezone

from assessments.enrollment import outages
from assessments.enrollment.summary import refresh_summary
from assessments.models.enrollment import Enrollment
from assessments.models.uptime import Uptime
from proxy.connection import live
from tests.support.cast import api_for, pages_for
from tests.support.gateway import RunningGateway
from tests.support.recording import chat_request, record, record_chat
from tests.support.services import eventually
from tests.support.words import one_line


@pytest.fixture
def minute(candidate):
    """The time at a given minute of a clock that started 100 minutes ago."""
    start = timezone.now() - timedelta(minutes=100)
    Enrollment.objects.update(started_at=start, deadline=start + timedelta(minutes=180))
    candidate.refresh_from_db()
    return lambda count: start + timedelta(minutes=count)


def fail(candidate, at, status=529):
    ending = {"status": status, "outcome": "provider_error"}
    record(candidate, chat_request("Hi"), {"error": {"message": "No"}}, at=at, **ending)


def up(minute, *stretches):
    for began, seen in stretches:
        Uptime.objects.create(began_at=minute(began), seen_at=minute(seen))


def test_a_providers_failures_count_until_it_answers_again(candidate, minute):
    for count in (10, 11, 19):
        fail(candidate, minute(count))
    record_chat(candidate, "Hi", at=minute(22))
    assert outages.minutes_owed(candidate) == 12


def test_the_candidates_own_bad_requests_and_a_blip_do_not_count(candidate, minute):
    fail(candidate, minute(10), status=400)
    fail(candidate, minute(14), status=400)
    fail(candidate, minute(30))
    record_chat(candidate, "Hi", at=minute(30.2))
    assert outages.minutes_owed(candidate) == 0


def test_downtime_counts_within_the_clock_and_once_where_it_overlaps(candidate, minute):
    up(minute, (-60, -30), (5, 40), (50, 100))
    fail(candidate, minute(38))
    record_chat(candidate, "Hi", at=minute(50))
    assert outages.minutes_owed(candidate) == 5 + 12


def test_a_missing_worker_is_no_outage_while_the_gateway_served(candidate, minute):
    up(minute, (0, 40), (50, 100))
    record_chat(candidate, "Hi", at=minute(45))
    assert outages.minutes_owed(candidate) == 0


def test_heartbeats_extend_a_stretch_until_they_are_missed(db, settings):
    with RunningGateway(settings.LIVE_URL, settings.ENCRYPTION_KEYS):
        eventually(live().has_gateway)
        outages.note_heartbeat()
        outages.note_heartbeat()
        assert Uptime.objects.update(seen_at=timezone.now() - timedelta(minutes=2)) == 1
        outages.note_heartbeat()
    assert Uptime.objects.count() == 2


def test_a_worker_without_a_gateway_is_no_sign_of_life(db, settings):
    outages.note_heartbeat()
    with RunningGateway(settings.LIVE_URL, settings.ENCRYPTION_KEYS):
        eventually(live().has_gateway)
    outages.note_heartbeat()
    assert not Uptime.objects.exists()


def test_lost_minutes_are_offered_and_given_once(admin, candidate, minute):
    fail(candidate, minute(10))
    record_chat(candidate, "Hi", at=minute(14))
    refresh_summary(candidate.pk)
    assert "lost 4 minutes" in one_line(pages_for(admin).get("/admin/").text)
    api, given = api_for(admin), {"ids": [candidate.pk]}
    assert api.post("/api/v1/enrollments/make-up-outages/", given).json()["skipped"] == []
    assert api.post("/api/v1/enrollments/make-up-outages/", given).json()["done"] == []
    assert Enrollment.objects.get().deadline == minute(184)
