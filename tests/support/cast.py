"""The people in most tests: an admin, two reviewers and two candidates."""

import pytest
from django.test import Client
from rest_framework.test import APIClient

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.enrollment.enrol import enrol
from assessments.enrollment.notice import notice_for
from assessments.models.assessment import Assessment
from assessments.models.staff import User
from assessments.team.tokens import issue_token
from proxy.models import Upstream


def consent(enrollment, *, recorded=True):
    """Accept the notice, and return the key."""
    shown = notice_for(Assessment.objects.get(pk=enrollment.assessment_id)).sha256
    return lifecycle.accept(enrollment, shown_sha256=shown, recorded=recorded)


def started(assessment, name, email):
    """A candidate whose clock is running. Their key is in `.key`."""
    enrollment = enrol(assessment, name=name, email=email, actor=audit.SYSTEM)
    enrollment.key = consent(enrollment)
    lifecycle.start(enrollment)
    return enrollment


def pages_for(user):
    client = Client()
    client.force_login(user)
    return client


def api_for(user):
    return api_with(issue_token(user, audit.SYSTEM))


def api_with(token):
    return APIClient(headers={"Authorization": f"Bearer {token}"})


@pytest.fixture
def admin(db):
    return User.objects.create(email="admin@example.com", name="Sample Admin", role="admin")


@pytest.fixture
def reviewer(assessment):
    user = User.objects.create(email="reviewer@example.com", name="Sample Reviewer")
    assessment.reviewers.add(user)
    return user


@pytest.fixture
def outsider(db):
    """A reviewer who is assigned to nothing."""
    return User.objects.create(email="outsider@example.com", name="Sample Outsider")


@pytest.fixture
def upstream(db):
    made = Upstream(name="sample", kind="openai", base_url="https://provider.invalid/v1")
    made.api_key = "sk-sample-provider-key"
    made.save()
    return made


@pytest.fixture
def assessment(upstream):
    made = Assessment.objects.create(
        slug="limiter",
        title="Rate limiter",
        brief="Build a **token bucket** that refills smoothly.",
        duration_minutes=180,
        budget_micros=20_000_000,
    )
    made.upstreams.add(upstream)
    return made


@pytest.fixture
def invited(assessment):
    return enrol(assessment, name="Iris Invitee", email="iris@example.com", actor=audit.SYSTEM)


@pytest.fixture
def candidate(assessment):
    return started(assessment, "Ada Quillfeather", "ada@example.com")


@pytest.fixture
def other_candidate(assessment):
    return started(assessment, "Bruno Marlowe", "bruno@example.com")
