"""Every Celery task. Names outlive upgrades, so they are fixed.

Those that begin `hermes.records.` run on the queue that persists exchanges, and must not wait on
another server.
"""

from functools import partial
from uuid import UUID

from celery import shared_task

from assessments.checks import runners, scheduling
from assessments.enrollment import invitations, lifecycle, outages, summary
from assessments.enrollment.accounts import sync_stale_accounts
from assessments.forms.once import forget_old_forms
from assessments.insights import analysis
from assessments.integrations import sending
from assessments.judge import privacy as judge_privacy
from assessments.judge import steps
from assessments.lib.task_queue import Sweep
from assessments.llm import ledger
from assessments.operations import alarms
from assessments.operations.heartbeats import BEAT_SECONDS, beat
from assessments.outbox import expiry, notes, smtp, webhooks
from assessments.privacy import erasure, passages, purge
from assessments.providers.prices import correct_assumed_spend
from assessments.review import similarity
from assessments.review.reminders import mail_reviewers
from assessments.snapshots import attribution, automatic
from assessments.submission import repositories
from assessments.submission.provenance import trace_ahead
from assessments.submission.submit import TRACE_TASK
from assessments.tasks import archive
from assessments.transcript.derive import derive_waiting
from proxy import accounts

_DERIVE = "hermes.records.derive"


@shared_task(name=analysis.TASK)
def analyse(enrollment_id: str) -> None:
    if analysis.run(UUID(enrollment_id)):
        analysis.wake_waiting()


@shared_task(name=steps.STEP_TASK)
def judge_step(judgement_id: str) -> None:
    steps.wake_workers(judgement_id, steps.step(judgement_id))


@shared_task(name=TRACE_TASK)
def trace(submission_id: str) -> None:
    trace_ahead(submission_id)


@shared_task(name=scheduling.PLAN_TASK)
def plan_checks(enrollment_id: str) -> None:
    scheduling.plan_by_id(enrollment_id)


def _carry_out_requests() -> None:
    passages.remove_waiting_passages()
    purge.purge_requested()


SWEEPS = [
    Sweep("hermes.records.persist", 1, archive.persist_exchanges, then=_DERIVE),
    Sweep("hermes.records.tidy_archive", 300, archive.tidy_archive, then=_DERIVE),
    Sweep(_DERIVE, 5, derive_waiting),
    Sweep("hermes.records.summarise", 30, summary.refresh_stale_summaries),
    Sweep("hermes.records.expire", 5, lifecycle.expire_overdue),
    Sweep("hermes.records.restore", 5, accounts.restore_if_lost),
    Sweep("hermes.records.reconcile", 60, accounts.reconcile),
    Sweep("hermes.records.uptime", outages.HEARTBEAT_SECONDS, outages.note_heartbeat),
    Sweep("hermes.records.heartbeat", BEAT_SECONDS, partial(beat, "records")),
    Sweep("hermes.heartbeat", BEAT_SECONDS, partial(beat, "background")),
    Sweep("hermes.accounts.sync", 60, sync_stale_accounts),
    Sweep("hermes.prices.correct", 60, correct_assumed_spend),
    Sweep("hermes.forms.forget", 3600, forget_old_forms),
    Sweep("hermes.snapshots.attribute", 5, attribution.refresh_stale),
    Sweep("hermes.snapshots.submit", 10, automatic.submit_due),
    Sweep("hermes.starters.fetch", 5, repositories.fetch_due),
    Sweep("hermes.review.mail", 15, mail_reviewers),
    Sweep("hermes.review.fingerprints", 30, similarity.fingerprint_new_submissions),
    Sweep("hermes.insights.sweep", 10, analysis.sweep),
    Sweep("hermes.insights.forget_old_replies", 3600, ledger.forget_unowned_replies),
    Sweep(scheduling.SWEEP_TASK, 30, scheduling.sweep),
    Sweep("hermes.checks.metrics", 30, runners.publish_metrics),
    Sweep("hermes.judge.sweep", 15, steps.wake_stalled),
    Sweep("hermes.judge.expire", 3600, judge_privacy.delete_old_posted_judgements),
    Sweep("hermes.outbox.mail", 5, smtp.send_due_mail),
    Sweep("hermes.outbox.webhooks", 5, webhooks.send_due_deliveries),
    Sweep(notes.SEND_TASK, 10, sending.send_due),
    Sweep("hermes.outbox.remind", 300, invitations.send_reminders),
    Sweep("hermes.outbox.warn", 15, alarms.mail_warnings),
    Sweep("hermes.outbox.expire", 3600, expiry.delete_old_rows),
    Sweep("hermes.retention.purge", 600, partial(purge.purge, spare_working=True)),
    Sweep(erasure.TASK, 20, _carry_out_requests),
]

for sweep in SWEEPS:
    sweep.register()
