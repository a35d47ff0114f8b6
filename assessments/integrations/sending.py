"""The worker's part: writing notes, and looking up what a webhook lacked."""

from collections.abc import Callable
from typing import TypeVar

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from assessments.integrations import applications, calls, trouble
from assessments.integrations.registry import SYSTEMS
from assessments.integrations.system import Standing
from assessments.models.integrations import ApplicationEvent, ApplicationNote, Integration
from assessments.outbox import attempts
from proxy.encryption import UnreadableSecret

Row = TypeVar("Row", ApplicationEvent, ApplicationNote)

_LOOK_UP_FAILED = "The look-up failed."


def send_due() -> None:
    for event in attempts.take_due(ApplicationEvent.objects.select_related("integration")):
        _attempt(event, event.integration, event.integration.events.all(), _complete)
    notes = ApplicationNote.objects.select_related("application__integration")
    for note in attempts.take_due(notes):
        integration = note.application.integration
        _attempt(note, integration, trouble.notes_of(integration), _write)


def _write(note: ApplicationNote) -> None:
    SYSTEMS[note.application.integration.kind].write_note(note.application, note.text)
    attempts.succeed(note)


def _complete(taken: ApplicationEvent) -> None:
    integration = taken.integration
    try:
        found = SYSTEMS[integration.kind].look_up(integration, taken)
    except calls.CallFailed as error:
        # The admin needs both causes: why it waits, and why the look-up did not help.
        cause = taken.last_error.partition(_LOOK_UP_FAILED)[0].strip()
        error.args = (f"{cause} {_LOOK_UP_FAILED} {error}".strip(),)
        raise
    with transaction.atomic():
        applications.lock(integration)
        # A later webhook, an admin or an erasure may have dealt with it meanwhile.
        if not (event := integration.events.filter(pk=taken.pk, status=taken.status).first()):
            return
        applications.describe(event, found)
        is_over = found.standing not in ("", Standing.ACTIVE)
        standing = found.standing if is_over else applications.standing_of(event)
        applications.carry_out(event, found.person, standing)
    if event.status == event.Status.PENDING:
        raise calls.CallFailed(event.last_error)


def _attempt(
    row: Row, integration: Integration, queue: QuerySet[Row], act: Callable[[Row], None]
) -> None:
    if integration.paused_until and timezone.now() < integration.paused_until:
        attempts.postpone(row, queue, integration.paused_until)
        return
    try:
        act(row)
    except calls.RateLimited as limit:
        until = timezone.now() + limit.wait
        Integration.objects.filter(pk=integration.pk).update(paused_until=until)
        attempts.postpone(row, queue, until, str(limit))
    except calls.Unavailable as error:
        attempts.fail(row, str(error), keep_trying=True)
        attempts.hold_back(queue, str(error))
    except (calls.NotAllowed, UnreadableSecret) as error:
        attempts.fail(row, str(error), keep_trying=True)
    except calls.CallFailed as error:
        attempts.fail(row, str(error), for_good=isinstance(error, calls.Rejected))
    else:
        return
    trouble.tell_admins(integration)
