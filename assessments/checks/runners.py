"""Runners, their tokens, and how the queue stands. Only a token's hash is kept."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

import msgspec
from django.db import transaction
from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from assessments import audit
from assessments.checks import jobs
from assessments.lib.errors import Refused
from assessments.lib.job_protocol import Claim
from assessments.models.checks import CheckRun, Runner
from assessments.models.task import TaskVersion
from proxy.connection import live
from proxy.encryption import hash_token
from proxy.gateway.metrics import Gauges
from proxy.live.store import LiveUnavailable

MAX_NAME_CHARS = 100
# Runners ask every second, which is too often to write down.
SEEN_EVERY = timedelta(seconds=15)
OFFLINE_AFTER = timedelta(seconds=60)


@dataclass(frozen=True)
class Status:
    online: int
    queued: int
    running: int
    # Of trials and submissions. Snapshots are meant to wait.
    oldest_wait_seconds: int
    tasks_with_checks: int


def issue_token(name: str, actor: audit.Actor) -> str:
    """A name that is in use gets a new token, and its old one stops working."""
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME_CHARS and name.isprintable()):
        raise Refused(f"Give the runner a name of 1 to {MAX_NAME_CHARS} printable characters.")
    token = f"hr-{secrets.token_hex(24)}"
    with transaction.atomic():
        runner, _ = Runner.objects.update_or_create(
            name=name, defaults={"token_hash": hash_token(token), "last_seen_at": None}
        )
        _release_jobs(runner)
        audit.record(actor, "runner_token_issued", detail=name)
    return token


@transaction.atomic
def revoke(runner: Runner, actor: audit.Actor) -> None:
    if Runner.objects.filter(pk=runner.pk, token_hash__isnull=False).update(token_hash=None):
        _release_jobs(runner)
        audit.record(actor, "runner_token_revoked", detail=runner.name)


def runner_for_token(token: str) -> Runner | None:
    return Runner.objects.filter(token_hash=hash_token(token)).first()


def note_seen(runner: Runner, asked: Claim | None = None) -> None:
    now = timezone.now()
    about = {"sandbox": asked.sandbox, "version": asked.version} if asked else {}
    changed = any(getattr(runner, name) != value for name, value in about.items())
    if changed or not runner.last_seen_at or now - runner.last_seen_at > SEEN_EVERY:
        Runner.objects.filter(pk=runner.pk).update(last_seen_at=now, **about)


def online() -> QuerySet[Runner]:
    since = timezone.now() - OFFLINE_AFTER
    return Runner.objects.filter(token_hash__isnull=False, last_seen_at__gte=since)


def status() -> Status:
    now = timezone.now()
    held = Q(state=CheckRun.State.RUNNING, leased_until__gte=now)
    counts = jobs.waiting().aggregate(
        all=Count("pk"),
        running=Count("pk", filter=held),
        oldest=Min("queued_at", filter=~held & ~Q(kind=CheckRun.Kind.SNAPSHOT)),
    )
    tasks = TaskVersion.objects.exclude(command="").order_by().values("assessment").distinct()
    return Status(
        online=online().count(),
        queued=counts["all"] - counts["running"],
        running=counts["running"],
        oldest_wait_seconds=int((now - (counts["oldest"] or now)).total_seconds()),
        tasks_with_checks=tasks.count(),
    )


def is_needed() -> bool:
    return jobs.waiting().exists() and not online().exists()


def is_stranded() -> bool:
    """Whether jobs wait while runners are idle, as when none has the sandbox that they need."""
    since = timezone.now() - OFFLINE_AFTER
    busy = CheckRun.objects.filter(Q(leased_until__gte=since) | Q(finished_at__gte=since))
    return jobs.waiting().filter(queued_at__lt=since).exists() and not busy.exists()


def publish_metrics() -> None:
    now = status()
    values: dict[str, tuple[str, float]] = {
        "hermes_runners_online": ("Heard from in the last minute.", now.online),
        "hermes_check_jobs_queued": ("Waiting for a runner.", now.queued),
        "hermes_check_jobs_running": ("Leased to a runner.", now.running),
        "hermes_check_wait_seconds": (
            "Of the oldest trial or submission.",
            now.oldest_wait_seconds,
        ),
    }
    with suppress(LiveUnavailable):
        live().put("gauges", "checks", msgspec.json.encode(Gauges(values)))


def _release_jobs(runner: Runner) -> None:
    runner.runs.filter(state=CheckRun.State.RUNNING).update(
        state=CheckRun.State.QUEUED, lease=None, leased_until=None, attempts=0
    )
