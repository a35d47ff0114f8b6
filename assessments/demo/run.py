"""Filling an install with the demo. Running it again adds only what is missing."""

import time
from contextlib import suppress
from itertools import count

from django.db import transaction
from django.urls import reverse

from assessments import audit
from assessments.access import CONTENT_IS_OPEN
from assessments.checks.scheduling import plan_candidate
from assessments.demo import candidates
from assessments.demo.configuration import set_up
from assessments.demo.provider import DemoProvider
from assessments.demo.reviews import add_reviews
from assessments.demo.scripts import load_scripts
from assessments.enrollment.links import portal_url
from assessments.insights import analysis
from assessments.judge import plans, runs
from assessments.lib.errors import Refused
from assessments.models.assessment import Assessment
from assessments.models.checks import CheckPlan
from assessments.models.enrollment import Enrollment, State
from assessments.models.insights import Analysis
from assessments.models.judge import Judgement
from assessments.models.llm import ModelRole
from assessments.team import members

# On a slow machine the links matter more: the page says which checks are still to run.
_CHECKING_SECONDS = 5


def start_demo(base_url: str) -> list[str]:
    """Start the demo provider in this process, and return the lines to print."""
    provider = DemoProvider().start()
    assessment = set_up(provider.url)
    lines = []
    try:
        _add_candidates(assessment, provider, base_url)
    except Refused as refusal:
        lines.append(f"Some sample candidates are missing. {refusal}")
    _ask_for_opinions(assessment)
    admin = members.ensure_member("demo@example.com", None, audit.SYSTEM, "Demo Admin")
    link = members.issue_link(admin, skips_password=True)
    return [
        *lines,
        "This is a demo: its candidates are invented, and its provider has no model.",
        f"Sign in as an admin:  {link}{_first_page(assessment)}",
        f"Be a candidate:       {portal_url(_visitor(assessment))}",
    ]


def _first_page(assessment: Assessment) -> str:
    """The Summary of the longest session that can still be read, once its checks have run."""
    held = assessment.enrollments.filter(CONTENT_IS_OPEN, summary__isnull=False)
    if not (richest := held.order_by("-summary__exchanges").first()):
        return ""
    unsettled = CheckPlan.objects.filter(enrollment=richest, planned_snapshots=None)
    deadline = time.monotonic() + _CHECKING_SECONDS
    while unsettled.exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    return f"?next={reverse('review-summary', args=[richest.pk])}"


def _add_candidates(assessment: Assessment, provider: DemoProvider, url: str) -> None:
    for script in load_scripts():
        enrollment = candidates.enrol_sample(assessment, script.name)
        if not candidates.is_finished(enrollment):
            candidates.record_session(enrollment, script, provider, url)
            with transaction.atomic():
                candidates.finish(enrollment, script)
                add_reviews(enrollment, script)
            # The worker may still be starting.
            plan_candidate(enrollment)


def _ask_for_opinions(assessment: Assessment) -> None:
    """The worker does the rest. A real model is never paid without an admin asking."""
    if ModelRole.objects.filter(upstream__is_demo=False).exists():
        return
    # After a restart, the worker may have called the demo provider at its earlier port.
    done = Analysis.objects.filter(requested_at=None, error="").values("pk")
    for enrollment in assessment.enrollments.filter(summary__isnull=False).exclude(pk__in=done):
        with suppress(Refused):
            analysis.request_analysis(enrollment)
    analysis.wake_waiting()
    if not Judgement.objects.filter(assessment=assessment).exists():
        with suppress(Refused):
            runs.start(plans.plan_assessment(assessment), actor=audit.SYSTEM)


def _visitor(assessment: Assessment) -> Enrollment:
    """A candidate who has yet to consent: a new one if the last has been used."""
    visitors = (candidates.enrol_sample(assessment, f"Visitor {n}") for n in count(1))
    return next(v for v in visitors if v.state == State.INVITED and not v.revoked_at)
