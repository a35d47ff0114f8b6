"""An integration's deliveries in both directions, as its page lists them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from assessments.integrations.trouble import notes_of
from assessments.models.enrollment import Enrollment
from assessments.models.integrations import ApplicationEvent, ApplicationNote, Integration
from assessments.models.outbox import Outgoing
from assessments.outbox import attempts

MAX_ROWS = 50
MAX_STAGES = 10

Kind, Outcome, Status = ApplicationEvent.Kind, ApplicationEvent.Outcome, Outgoing.Status

_EFFECTS = {Outcome.INVITED, Outcome.ENROLLED, Outcome.LINKED, Outcome.STOPPED, Outcome.RESUMED}


@dataclass(frozen=True)
class Row:
    record: Outgoing
    is_incoming: bool
    what: str
    candidate: Enrollment | None
    pill: str
    tone: str
    result: str
    has_rule_now: bool = False

    @property
    def at(self) -> datetime:
        return self.record.created_at

    @property
    def is_stuck(self) -> bool:
        return self.record.status in (Status.PENDING, Status.FAILED) and bool(
            self.record.last_error
        )


def recent_rows(integration: Integration, *, only_stuck: bool) -> list[Row]:
    events = integration.events.select_related("enrollment")
    notes = notes_of(integration).select_related("application__enrollment")
    if only_stuck:
        events, notes = attempts.troubled(events), attempts.troubled(notes)
    ruled = set(integration.rules.values_list("job", "stage"))
    rows = [
        *(_event_row(event, ruled) for event in events[:MAX_ROWS]),
        *map(_note_row, notes[:MAX_ROWS]),
    ]
    return sorted(rows, key=lambda row: row.at, reverse=True)[:MAX_ROWS]


def stuck_count(integration: Integration) -> int:
    events = attempts.troubled(integration.events.all())
    return events.count() + attempts.troubled(notes_of(integration)).count()


def stages_without_rule(integration: Integration) -> QuerySet[Any, Any]:
    """The most recently seen first."""
    ruled = integration.rules.filter(job=OuterRef("job"), stage=OuterRef("stage"))
    return (
        integration.events.filter(~Exists(ruled), outcome=Outcome.NO_RULE)
        .values("job", "stage")
        .annotate(
            moves=Count("pk"),
            seen_at=Max("created_at"),
            job_title=Max("job_name"),
            stage_title=Max("stage_name"),
        )
        .order_by("-seen_at")[:MAX_STAGES]
    )


def _event_row(event: ApplicationEvent, ruled: set[tuple[str, str]]) -> Row:
    if event.kind == Kind.PING:
        what = "Test of the webhook"
    elif event.standing == ApplicationEvent.Standing.CLOSED:
        what = "Application rejected or withdrawn"
    elif event.kind == Kind.MOVE:
        what = f"Moved to {event.stage_name or event.stage}"
    elif event.kind == Kind.REOPENING:
        what = "Application reopened"
    elif event.kind == Kind.UPDATE:
        what = "Application updated"
    else:
        what = f"An event that Hermes does not use: {event.action}" if event.action else "An event"
    done = ("Done", "ok") if event.outcome in _EFFECTS else ("No change", "quiet")
    pill, tone = ("Received", "ok") if event.kind == Kind.PING else _progress(event, done)
    result = "" if event.outcome == Outcome.NOTHING else f"{event.get_outcome_display()}."
    return Row(
        event, True, what, event.enrollment, pill, tone, result, (event.job, event.stage) in ruled
    )


def _note_row(note: ApplicationNote) -> Row:
    pill, tone = _progress(note, ("Written", "ok"))
    return Row(note, False, f"Note: {note.state}", note.application.enrollment, pill, tone, "")


def _progress(record: Outgoing, done: tuple[str, str]) -> tuple[str, str]:
    if record.status == Status.PENDING:
        return ("Retrying", "warn") if record.last_error else ("Queued", "quiet")
    if record.status == Status.CANCELLED:
        return "Cancelled", "quiet"
    return ("Failed", "bad") if record.status == Status.FAILED else done
