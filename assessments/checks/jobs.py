"""The queue as runners use it. A job is a leased row, so a runner that dies loses nothing."""

import uuid
from dataclasses import asdict, fields, replace
from datetime import timedelta

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from assessments.access import CONTENT_IS_OPEN
from assessments.checks import scheduling, verdicts
from assessments.checks.projects import project_of
from assessments.checks.reference import reference_for
from assessments.checks.verdicts import Verdict
from assessments.intake import Intake
from assessments.lib.errors import Conflict
from assessments.lib.job_protocol import LEASE_SECONDS, MAX_OUTPUT_CHARS, Claim, Job, Result
from assessments.lib.leases import Lease
from assessments.models.checks import TRIAL_KINDS, UNFINISHED, CheckRun, Runner
from assessments.models.enrollment import Enrollment

LEASE = Lease("leased_until", timedelta(seconds=LEASE_SECONDS))
# A job that kills every runner, or that no sandbox can start, must not come round for ever.
MAX_ATTEMPTS = 4
PAUSE_AFTER_FAULT = timedelta(seconds=5)
# Jobs that one claim may settle without a runner, or lose to another, before it gives up.
MAX_LOOKS = 20
LOST = "This job is no longer yours. Drop it and claim another."

State, Kind = CheckRun.State, CheckRun.Kind


def waiting() -> QuerySet[CheckRun]:
    """Unfinished jobs, less those of candidates who have taken their work back."""
    closed = Enrollment.objects.filter(pk=OuterRef("enrollment")).exclude(CONTENT_IS_OPEN)
    return CheckRun.objects.filter(~Exists(closed), state__in=UNFINISHED)


def claim(runner: Runner, asked: Claim) -> Job | None:
    """Lease the most urgent job that this runner can do."""
    scheduling.queue_trials()
    for _ in range(MAX_LOOKS):
        run = _due(asked).first()
        if run and run.kind == Kind.SNAPSHOT:
            # The worker may be behind, and a submission must not wait for it behind snapshots.
            scheduling.plan_each(scheduling.with_unqueued_submissions()[:MAX_LOOKS])
            run = _due(asked).first()
        if run is None:
            return None
        unfinished = CheckRun.objects.filter(pk=run.pk, state__in=UNFINISHED)
        if verdict := _known_verdict(run):
            _finish(run, unfinished.filter(LEASE.free()), verdict)
            continue
        lease = uuid.uuid4()
        if LEASE.take(
            unfinished, state=State.RUNNING, runner=runner, lease=lease, attempts=F("attempts") + 1
        ):
            return _job(run, lease)
    return None


def leased(runner: Runner, job_id: uuid.UUID, lease: uuid.UUID) -> CheckRun:
    """The job, while it is this runner's. A lease that ran out holds until another takes it."""
    run = _held(runner, job_id, lease).select_related("task_version").first()
    if run is None:
        raise Conflict(LOST)
    return run


def renew(runner: Runner, job_id: uuid.UUID, lease: uuid.UUID) -> None:
    if not LEASE.renew(_held(runner, job_id, lease)):
        raise Conflict(LOST)


def record(runner: Runner, job_id: uuid.UUID, lease: uuid.UUID, result: Result) -> None:
    """Store a job's result. Sending it again under the same lease changes nothing."""
    answered = CheckRun.objects.filter(pk=job_id, runner=runner, lease=lease)
    answered = answered.exclude(state=State.RUNNING)
    if answered.exists():
        return
    run, held = leased(runner, job_id, lease), _held(runner, job_id, lease)
    output = result.output[-MAX_OUTPUT_CHARS:]
    if result.ending == "sandbox_fault" and run.attempts < MAX_ATTEMPTS:
        stored = held.update(state=State.QUEUED, leased_until=timezone.now() + PAUSE_AFTER_FAULT)
    else:
        verdict = verdicts.verdict_on(run, result.model_copy(update={"output": output}))
        stored = _finish(run, held, replace(verdict, output=output))
    if not (stored or answered.exists()):
        raise Conflict(LOST)


def _due(asked: Claim) -> QuerySet[CheckRun]:
    """A candidate's job waits for the trial, which says what tests count."""
    trial = CheckRun.objects.filter(
        task_version=OuterRef("task_version"), kind__in=TRIAL_KINDS, state__in=UNFINISHED
    )
    due = waiting().filter(LEASE.free(), Q(enrollment=None) | ~Exists(trial))
    if not asked.images:
        due = due.filter(task_version__image="")
    if not asked.host:
        due = due.exclude(task_version__image="")
    return due


def _held(runner: Runner, job_id: uuid.UUID, lease: uuid.UUID) -> QuerySet[CheckRun]:
    return waiting().filter(pk=job_id, runner=runner, lease=lease, state=State.RUNNING)


def _known_verdict(run: CheckRun) -> Verdict | None:
    """For a job that need not, or must not, be given to a runner."""
    if run.attempts >= MAX_ATTEMPTS:
        return verdicts.sandbox_fault(f"Runners took it {run.attempts} times, and gave no result.")
    if run.enrollment_id is None:
        return None
    if not reference_for(run.task_version).names:
        return verdicts.UNSOUND_TASK
    same_tree = CheckRun.objects.filter(
        enrollment=run.enrollment_id, round=run.round, tree_hash=run.tree_hash, state=State.DONE
    ).first()
    if same_tree is None or ("0" in same_tree.passing and project_of(run).altered):
        return None
    return Verdict(**{field.name: getattr(same_tree, field.name) for field in fields(Verdict)})


def _finish(run: CheckRun, row: QuerySet[CheckRun], verdict: Verdict) -> int:
    """Write the result if `row` still finds the job, and queue what follows from it."""
    if run.enrollment:
        clean = Intake(run.enrollment).text
        tests = [(name, outcome, clean(message)) for name, outcome, message in verdict.tests]
        explanation, output = clean(verdict.explanation), clean(verdict.output)
        verdict = replace(verdict, explanation=explanation, tests=tests, output=output)
    stored = row.update(**asdict(verdict), finished_at=timezone.now(), leased_until=None)
    if stored and run.enrollment:
        scheduling.plan_each([run.enrollment])
    elif stored:
        scheduling.wake_sweep()
    return stored


def _job(run: CheckRun, lease: uuid.UUID) -> Job:
    version = run.task_version
    return Job(
        id=str(run.pk),
        lease=str(lease),
        task_version=str(version.pk),
        command=version.command,
        report=version.report,
        timeout_seconds=version.timeout_seconds,
        setup=version.setup,
        image=version.image,
    )
