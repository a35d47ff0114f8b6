from celery import shared_task

from assessments.submission.provenance import trace_ahead
from assessments.submission.submit import TRACE_TASK


@shared_task(name=TRACE_TASK)
def trace(submission_id: str) -> None:
    trace_ahead(submission_id)
