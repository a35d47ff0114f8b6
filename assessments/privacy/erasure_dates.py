"""When a candidate's content and hiring record are due to be erased."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from assessments.enrollment.lifecycle import withdrawal_ends_at
from assessments.enrollment.terms import Periods, accepted_terms, current_periods
from assessments.models.enrollment import Enrollment, State
from assessments.models.organisation import Organisation


@dataclass(frozen=True)
class ErasureDates:
    """A date is None once that part is gone. A legal hold suspends both, and moves neither."""

    content: datetime | None
    record: datetime | None
    # The end of the minimum period, if the assessment has one.
    earliest: datetime | None


def erasure_dates(enrollment: Enrollment, organisation: Organisation | None = None) -> ErasureDates:
    """For a list, pass `organisation`, and fetch `assessment`, `summary` and `consents` ahead."""
    if enrollment.state == State.ERASED:
        return ErasureDates(None, None, None)
    periods = _binding_periods(enrollment, organisation or Organisation.load())
    start = _period_start(enrollment)
    content, record, earliest = (start + timedelta(days=days) for days in periods)

    def brought_forward(due: datetime, asked_at: datetime | None) -> datetime:
        if asked_at is None:
            return due
        return min(due, max(asked_at, earliest) if periods.minimum else asked_at)

    record = brought_forward(record, enrollment.restricted_at)
    content = min(record, brought_forward(content, withdrawal_ends_at(enrollment)))
    return ErasureDates(
        content=None if enrollment.content_erased_at else content,
        record=record,
        earliest=earliest if periods.minimum else None,
    )


def _binding_periods(enrollment: Enrollment, organisation: Organisation) -> Periods:
    """Shortening a period applies to everyone; lengthening it, only to those who agree later."""
    now = current_periods(enrollment.assessment, organisation)
    agreed = accepted_terms(enrollment)
    if agreed is None:
        return now
    return Periods(
        min(now.content, agreed["retention_days"]),
        min(now.record, agreed["record_retention_days"]),
        min(now.minimum, agreed["minimum_retention_days"]),
    )


def _period_start(enrollment: Enrollment) -> datetime:
    if enrollment.decided_on:
        return datetime.combine(enrollment.decided_on, time.min, UTC)
    summary = getattr(enrollment, "summary", None)
    moments = [
        enrollment.invited_at,
        enrollment.consented_at,
        enrollment.started_at,
        enrollment.submitted_at,
        enrollment.declined_at,
        enrollment.last_active_at,
        summary and summary.last_exchange_at,
    ]
    # An open invitation or a running clock is activity still to come.
    if enrollment.state == State.STARTED:
        moments.append(enrollment.deadline)
    elif enrollment.state in (State.INVITED, State.EXPIRED) and not enrollment.consented_at:
        moments.append(enrollment.invitation_expires_at)
    return max(filter(None, moments))
