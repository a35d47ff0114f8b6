"""An assessment as a candidate would see it, shown to an admin. Nothing is saved."""

import uuid
from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from assessments.enrollment.standing import Stage
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment, State
from assessments.portal.auth import Visit
from assessments.portal.home import home_context

STAGES: dict[str, str] = {
    Stage.INVITED: "Invited",
    Stage.SETTING_UP: "Setting up",
    Stage.WORKING: "Working",
}


def render_preview(request: HttpRequest, assessment: Assessment) -> HttpResponse:
    enrollment = _sample_candidate(assessment, request.GET.get("stage", ""))
    context = home_context(request, enrollment) | {"preview": STAGES, "home_url": request.path}
    return Visit(enrollment, "preview").render(request, "portal/preview.html", context)


def _sample_candidate(assessment: Assessment, stage: str) -> Enrollment:
    now = timezone.now()
    enrollment = Enrollment(
        assessment=assessment,
        account_id=uuid.uuid4(),
        name="Sample Candidate",
        invitation_expires_at=now + timedelta(assessment.invitation_days),
    )
    if stage in (Stage.SETTING_UP, Stage.WORKING):
        enrollment.state, enrollment.consented_at = State.CONSENTED, now
    if stage == Stage.WORKING:
        enrollment.state, enrollment.started_at = State.STARTED, now
        if assessment.duration_minutes:
            enrollment.deadline = now + timedelta(minutes=assessment.duration_minutes)
    return enrollment
