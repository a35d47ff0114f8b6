"""Trying each thing that an install depends on, and saying what is wrong with it."""

import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

import httpx
from django.conf import settings
from django.core.mail import get_connection
from django.db import DatabaseError, connection

from assessments.checks import runners
from assessments.lib import disk, http
from assessments.management.schema import is_migrated
from assessments.operations import heartbeats
from assessments.operations.disk_room import disk_warning
from assessments.providers.upstreams import check_connection
from hermes.safety import unsafe_settings
from proxy import health
from proxy.models import Upstream

WORKER_WAIT_SECONDS = 4 * heartbeats.BEAT_SECONDS


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "FAIL"]
    part: str
    message: str


def examine() -> Iterator[Finding]:
    began = time.time()
    yield from (Finding("FAIL", "Settings", problem) for problem in unsafe_settings())
    yield (database := _database())
    yield (journal := _journal())
    if journal.verdict == "ok":
        yield _worker(began)
    yield _mail()
    yield _public_url()
    if database.verdict == "ok":
        if not settings.SCALED:
            yield _disk()
        yield from _providers()
        yield _runners()


def _database() -> Finding:
    try:
        migrated = is_migrated()
    except DatabaseError as error:
        return Finding("FAIL", "Database", " ".join(str(error).split()))
    if not migrated:
        return Finding("FAIL", "Database", "It is not migrated. `hermes serve` does that.")
    return Finding("ok", "Database", f"{connection.display_name} answers, and is migrated.")


def _disk() -> Finding:
    if warning := disk_warning():
        return Finding("FAIL" if warning.is_urgent else "note", "Disk", warning.text)
    return Finding("ok", "Disk", f"{disk.free_bytes() >> 20:,} MB are free.")


def _journal() -> Finding:
    part = "Redis" if settings.SCALED else "Journal"
    if problem := health.live_problem():
        return Finding("FAIL", part, problem)
    return Finding("ok", part, f"Durable, with {health.journal_backlog().entries} entries waiting.")


def _worker(since: float) -> Finding:
    while silent := [queue for queue in heartbeats.QUEUES if heartbeats.last_beat(queue) < since]:
        if time.time() > since + WORKER_WAIT_SECONDS:
            remedy = "`hermes worker`" if settings.SCALED else "`hermes serve` without --only"
            message = f"No scheduled task ran on: {', '.join(silent)}. Run {remedy}."
            return Finding("FAIL", "Worker", message)
        time.sleep(0.2)
    return Finding("ok", "Worker", "Both queues are running scheduled tasks.")


def _mail() -> Finding:
    if not settings.MAIL_ENABLED:
        return Finding("note", "Mail", "EMAIL_URL is not set, so admins copy links by hand.")
    server = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
    try:
        with get_connection():
            return Finding("ok", "Mail", f"{server} accepts the connection. Nothing was sent.")
    except OSError as error:
        return Finding("FAIL", "Mail", f"Cannot use {server}: {error}. Check EMAIL_URL.")


def _public_url() -> Finding:
    url = settings.PUBLIC_URL
    try:
        for path in ("/healthz", "/accounts/login/"):
            with http.client(url if settings.PUBLIC_URL_IS_SET else "") as client:
                reply = client.get(url + path)
            if reply.status_code != 200:
                hint = " The proxy must send X-Forwarded-Proto." if reply.is_redirect else ""
                message = f"{url}{path} answers {reply.status_code}.{hint}"
                return Finding("FAIL", "Public URL", message)
    except httpx.HTTPError as error:
        return Finding("FAIL", "Public URL", f"{url} cannot be reached from here: {error}")
    if not settings.PUBLIC_URL_IS_SET:
        message = f"HERMES_PUBLIC_URL is not set, so candidates' links point at {url}."
        return Finding("note", "Public URL", message)
    return Finding("ok", "Public URL", f"{url} answers.")


def _runners() -> Finding:
    status = runners.status()
    queue = f"{status.running} running and {status.queued} waiting"
    if status.online:
        return Finding("ok", "Runners", f"{status.online} online, with {queue}.")
    if not status.tasks_with_checks:
        return Finding("ok", "Runners", "No task has checks, so none is needed.")
    remedy = "Start `hermes runner`, or use `hermes serve --runner`."
    return Finding("FAIL", "Runners", f"A task has checks, and no runner is online. {remedy}")


def _providers() -> Iterator[Finding]:
    if not Upstream.objects.exists():
        yield Finding("note", "Providers", "There are none yet. Add one under Settings.")
    for upstream in Upstream.objects.all():
        diagnosis = check_connection(upstream)
        failed: Literal["note", "FAIL"] = "note" if diagnosis.cause == "untested" else "FAIL"
        yield Finding(
            "ok" if diagnosis.ok else failed, f"Provider {upstream.name}", diagnosis.message
        )
