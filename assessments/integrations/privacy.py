"""What a candidate's export says of their applications."""

from typing import Any

from assessments.models.enrollment import Enrollment
from assessments.models.integrations import ApplicationNote

_EVENT = (
    "created_at",
    "changed_at",
    "action",
    "external_id",
    "external_url",
    "candidate_id",
    "job",
    "job_name",
    "stage",
    "stage_name",
    "standing",
    "outcome",
    "last_error",
)


def export_applications(enrollment: Enrollment) -> dict[str, list[Any]]:
    notes = ApplicationNote.objects.filter(application__enrollment=enrollment)
    events = enrollment.application_events.values(*_EVENT)
    return {
        "applications": [
            {"system": str(a.integration), "id": a.external_id, "candidate_id": a.candidate_id}
            for a in enrollment.applications.select_related("integration")
        ],
        "application_events": list(events),
        "application_notes": list(notes.values("created_at", "status", "sent_at", "text")),
    }
