"""Candidates, scorecards and pages as the review tests need them."""

import uuid

from django.urls import reverse
from django.utils import timezone

from assessments import audit
from assessments.models.audit import AuditEntry
from assessments.models.enrollment import Enrollment, State, Summary
from assessments.models.review import Scorecard
from assessments.models.staff import User
from assessments.review.scorecards import save_scorecard
from proxy.models import Account

LIST_PAGES = [
    ("review-queue", []),
    ("review-cohorts", []),
    ("review-cohort", ["limiter"]),
    ("review-cohort-csv", ["limiter"]),
]


def url(name, *of):
    return reverse(f"review-{name}", args=[getattr(each, "pk", each) for each in of])


def actor(user):
    return audit.Actor(AuditEntry.Channel.PAGE, user)


def colleague(assessment, name="Colleague Two"):
    user = User.objects.create(email=f"{uuid.uuid4().hex}@example.com", name=name)
    assessment.reviewers.add(user)
    return user


def ratings(assessment, level="adequate", turns=(), **levels):
    return {
        each["key"]: {"level": levels.get(each["key"], level), "note": "", "turns": list(turns)}
        for each in assessment.rubric
    }


def score(user, enrollment, level="adequate", note="", turns=(), **levels):
    rated = ratings(enrollment.assessment, level, [str(turn.pk) for turn in turns], **levels)
    return save_scorecard(enrollment, actor(user), rated, note, submit=True)


def make_blind(assessment):
    assessment.blind_review = True
    assessment.save()


def add_finished_candidates(assessment, reviewer, count):
    """Every second one has the reviewer's scorecard."""
    now, ids = timezone.now(), [uuid.uuid4() for _ in range(count)]
    Account.objects.bulk_create(Account(pk=each) for each in ids)
    made = Enrollment.objects.bulk_create(
        Enrollment(
            pk=each,
            account_id=each,
            assessment=assessment,
            name=f"Sample {each.hex[:8]}",
            email=f"{each.hex}@example.com",
            state=State.SUBMITTED,
            started_at=now,
            submitted_at=now,
            invitation_expires_at=now,
        )
        for each in ids
    )
    Summary.objects.bulk_create(Summary(enrollment=each, exchanges=1) for each in made)
    rated = {"ratings": ratings(assessment), "rubric": assessment.rubric, "score": 2}
    Scorecard.objects.bulk_create(
        Scorecard(enrollment=each, reviewer=reviewer, submitted_at=now, **rated)
        for each in made[::2]
    )
