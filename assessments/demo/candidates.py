"""Taking each sample candidate through the real lifecycle, then moving it into the past."""

import time
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from assessments import audit
from assessments.clarifications.asking import ask
from assessments.demo.provider import DemoProvider
from assessments.demo.replay import play
from assessments.demo.scripts import Script, timed
from assessments.demo.snapshots import record_snapshots
from assessments.demo.task import solution_diff
from assessments.enrollment import keys, lifecycle
from assessments.enrollment.accounts import sync_account
from assessments.enrollment.enrol import enrol
from assessments.enrollment.notice import notice_for
from assessments.enrollment.summary import refresh_summary
from assessments.enrollment.terms import records_workspace
from assessments.lib import http
from assessments.lib.errors import Refused
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment, State
from assessments.submission.submit import submit
from assessments.transcript.derive import rebuild_turns
from proxy.archive import persist
from proxy.connection import live
from proxy.models import Exchange

_STORING_SECONDS = 120


def enrol_sample(assessment: Assessment, name: str) -> Enrollment:
    """The same name gives the same candidate."""
    email = f"{name.lower().replace(' ', '.')}@example.com"
    return assessment.enrollments.filter(email=email).first() or enrol(
        assessment, name=f"{name} (sample)", email=email, actor=audit.SYSTEM, invite=False
    )


def is_finished(enrollment: Enrollment) -> bool:
    """Backdating is the last step, and it puts the invitation before the assessment was made."""
    return enrollment.invited_at < enrollment.assessment.created_at


def record_session(
    enrollment: Enrollment, script: Script, provider: DemoProvider, base_url: str
) -> None:
    if script.ending == "declined":
        return
    if enrollment.state == State.INVITED:
        with transaction.atomic():
            shown = notice_for(enrollment.assessment).sha256
            key = lifecycle.accept(enrollment, shown_sha256=shown, recorded=script.recorded)
            lifecycle.start(enrollment)
    else:
        # An earlier run was stopped part-way.
        key = keys.replace_key(enrollment)
        _wait_until_stored(enrollment)
        Exchange.objects.filter(account=enrollment.pk).delete()
    if not script.tool:
        return
    headers = {"authorization": f"Bearer {key}"}
    with http.client(base_url=base_url, headers=headers, timeout=60) as gateway:
        play(script, provider, gateway)
    _wait_until_stored(enrollment)


def finish(enrollment: Enrollment, script: Script) -> None:
    """Call inside a transaction."""
    start = timezone.now() - timedelta(hours=script.started_hours_ago)
    for step, begins, _ in timed(script):
        if step.asks:
            question = ask(enrollment, step.asks)
            question.asked_at = start + timedelta(seconds=begins)
            question.save()
    if script.ending == "submitted":
        submit(enrollment, solution_diff(script), script.reflection)
    elif script.ending == "withdrawn":
        lifecycle.withdraw(enrollment)
    elif script.ending == "declined":
        lifecycle.decline(enrollment)
    _backdate_record(enrollment, start, start + timedelta(minutes=script.ended_at))
    exchanges = Exchange.objects.filter(account=enrollment.pk)
    calls = [each for each in timed(script) if each.step.is_reply]
    for exchange_id, call in zip(exchanges.values_list("pk", flat=True), calls, strict=True):
        exchanges.filter(pk=exchange_id).update(
            started_at=start + timedelta(seconds=call.begins),
            first_byte_ms=900,
            response_time_ms=round((call.ends - call.begins) * 1000),
        )
    refresh_summary(enrollment.pk)
    if calls:
        rebuild_turns(enrollment)
        if records_workspace(enrollment):
            record_snapshots(enrollment, script)


def _backdate_record(enrollment: Enrollment, start: datetime, end: datetime) -> None:
    moments = {
        State.INVITED: start - timedelta(days=2),
        State.CONSENTED: start - timedelta(minutes=15),
        State.STARTED: start,
        State.SUBMITTED: end,
        State.WITHDRAWN: end,
        State.DECLINED: end,
    }
    enrollment.refresh_from_db()
    if enrollment.deadline and enrollment.started_at:
        enrollment.deadline -= enrollment.started_at - start
    for state, moment in moments.items():
        if getattr(enrollment, f"{state.value}_at"):
            setattr(enrollment, f"{state.value}_at", moment)
            enrollment.audit_entries.filter(action=state.value).update(at=moment)
    enrollment.save()
    enrollment.consents.update(accepted_at=moments[State.CONSENTED])
    enrollment.submissions.update(submitted_at=end)
    sync_account(enrollment)


def _wait_until_stored(enrollment: Enrollment) -> None:
    # The worker may still be starting, so this does its job too.
    deadline = time.monotonic() + _STORING_SECONDS
    # A call that a killed gateway left open reaches the journal only once its lease has run out.
    while any(live().reserved(enrollment.account_id)) or live().backlog().entries:
        persist.drain()
        if time.monotonic() > deadline:
            raise Refused("The sample sessions are still waiting in the journal.")
        time.sleep(0.05)
