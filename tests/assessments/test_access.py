from django.utils import timezone

from assessments import access
from assessments.enrollment import lifecycle
from assessments.models.review import Scorecard


def test_reviewers_see_only_those_assigned_to_them(candidate, other_candidate, reviewer, outsider):
    assert set(access.readable_enrollments(reviewer)) == {candidate, other_candidate}
    assert not access.visible_enrollments(outsider)
    assert not access.visible_assessments(outsider)

    candidate.reviewers.add(outsider)
    assert list(access.readable_enrollments(outsider)) == [candidate]


def test_a_withdrawn_session_is_closed_to_admins_too(candidate, reviewer, admin):
    lifecycle.withdraw(candidate)
    assert not access.visible_enrollments(reviewer)
    assert list(access.visible_enrollments(admin)) == [candidate]
    assert not access.readable_enrollments(admin)


def test_opinions_wait_for_ones_own_scorecard(candidate, reviewer, admin):
    assert access.may_see_opinions(admin, candidate)
    candidate.reviewers.add(admin)
    assert not access.may_see_opinions(admin, candidate)

    card = Scorecard.objects.create(enrollment=candidate, reviewer=reviewer)
    assert not access.may_see_opinions(reviewer, candidate)
    card.submitted_at = timezone.now()
    card.save()
    assert access.may_see_opinions(reviewer, candidate)
