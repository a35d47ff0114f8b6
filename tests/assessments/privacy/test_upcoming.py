import random
from datetime import timedelta

from django.utils import timezone

from assessments.models.enrollment import Consent, Enrollment, State, Summary
from assessments.privacy.purge import coming_up
from assessments.privacy.upcoming import Upcoming
from tests.assessments.review.arranging import add_finished_candidates

MOMENTS = ["consented_at", "started_at", "submitted_at", "declined_at", "last_active_at"]
MOMENTS += ["deadline", "withdrawn_at", "restricted_at", "content_erased_at", "decided_on"]


def test_the_page_lists_what_the_purge_would_in_the_same_order(assessment, reviewer):
    chance, now = random.Random(1), timezone.now()

    def moment():
        return now - timedelta(days=chance.uniform(-20, 400))

    add_finished_candidates(assessment, reviewer, 150)
    for pk in Enrollment.objects.order_by("email").values_list("pk", flat=True):
        Enrollment.objects.filter(pk=pk).update(
            state=chance.choice(State.values),
            invited_at=moment(),
            invitation_expires_at=moment(),
            **{name: moment() if chance.random() < 0.2 else None for name in MOMENTS},
        )
        Summary.objects.filter(pk=pk).update(last_exchange_at=chance.choice([None, None, moment()]))
        for days in chance.sample([0, 30, 200, 900], chance.randint(0, 2)):
            terms = {"retention_days": days, "record_retention_days": 2 * days}
            Consent.objects.create(
                enrollment_id=pk,
                terms=terms | {"minimum_retention_days": 0},
                notice_version=1,
                recorded=True,
                link_was_copied=False,
            )
    for until in (now, now + timedelta(days=30), now + timedelta(days=999)):
        expected, listed = coming_up(until), Upcoming(until)
        assert len(listed) == len(expected) > 20
        paged = [due for start in range(0, len(listed), 10) for due in listed[start : start + 10]]
        assert [due.at for due in paged] == [due.at for due in expected]
        assert set(paged) == set(expected)
