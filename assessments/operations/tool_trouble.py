"""Whose tool is refused, has never connected, or works on without snapshots."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Prefetch, Q, QuerySet, Subquery

from assessments.enrollment import connection
from assessments.enrollment.terms import records_workspace
from assessments.models.audit import AuditEntry
from assessments.models.enrollment import Consent, Enrollment, State
from assessments.models.snapshots import Snapshot, WatchPeriod
from assessments.operations import alarms
from assessments.operations.findings import Finding, Kind, Remedy, time_since
from proxy.accounts import Refusal, recent_refusals
from proxy.models import Exchange

# The script reports twice a minute while it runs.
MAX_SCRIPT_SILENCE = timedelta(minutes=5)
# People set their tool up after accepting, and read the brief after Start.
TIME_TO_CONNECT = timedelta(minutes=10)
# Tools make side calls that fail while the main ones work, so one or two prove nothing.
MIN_FAILURES = 3

# These came while the key was closed, and only candidates whose key is open are looked at.
_OUTDATED = ("key_closed", "deadline")
_BAD_REQUEST = (400, 404, 413, 422)
# Counting tokens is free, and so goes on working when nothing else does.
_GOT_THROUGH = ~Q(outcome__in=connection.FAILED) & ~Q(operation="count_tokens")
_REMEDY_FOR_REFUSAL = {
    "budget": Remedy.TOP_UP,
    "reserved": Remedy.TOP_UP,
    "model_not_allowed": Remedy.LIMITS,
    "rate": Remedy.LIMITS,
    "concurrency": Remedy.LIMITS,
    "no_provider": Remedy.ASSESSMENT,
    "web_search_off": Remedy.ASSESSMENT,
    "provider_key_refused": Remedy.PROVIDERS,
    "provider_out_of_credit": Remedy.PROVIDERS,
}


def tool_findings(candidates: QuerySet[Enrollment], now: datetime) -> list[Finding]:
    """Of those whose key may call a model now. Each has one at most."""
    in_time = Q(state=State.CONSENTED, invitation_expires_at__gt=now) | (
        Q(state=State.STARTED) & ~Q(deadline__lte=now)
    )
    able = candidates.filter(in_time, recorded=True)
    theirs = connection.tool_calls().filter(account=OuterRef("account"))
    eased = Q(action="candidate_changed") & (
        Q(detail__contains="allowed_models")
        | Q(detail__contains="requests_per_minute")
        | Q(detail__contains="max_concurrent")
    )
    own = {"enrollment": OuterRef("pk")}
    rows = list(
        able.annotate(
            called_at=_latest(theirs, "started_at"),
            answered_at=_latest(theirs.filter(_GOT_THROUGH), "started_at"),
            limits_changed_at=_latest(AuditEntry.objects.filter(eased, **own), "at"),
            watched_at=_latest(WatchPeriod.objects.filter(**own), "ended_at"),
            snapshot_at=_latest(Snapshot.objects.filter(**own), "taken_at"),
        )
        .prefetch_related(Prefetch("consents", Consent.objects.defer("notice_text")))
        .order_by(F("deadline").asc(nulls_last=True), "consented_at")
    )
    failures = _failures_since_the_last_answer(able)
    return list(filter(None, (_finding(each, now, failures[each.account_id]) for each in rows)))


def _finding(each: Any, now: datetime, failed: Sequence[Exchange]) -> Finding | None:
    recent = recent_refusals(each.account_id)
    return (
        _refused(each, now, recent, failed)
        or _not_connected(each, now, recent)
        or _no_snapshots(each, now)
    )


def _refused(
    each: Any, now: datetime, recent: Sequence[Refusal], failed: Sequence[Exchange]
) -> Finding | None:
    refusals = [refusal for refusal in recent if _stands(refusal, each)]
    count = len(refusals) + len(failed)
    is_spent = any(refusal.reason == "budget" for refusal in refusals)
    if not count or (count < MIN_FAILURES and each.answered_at and not is_spent):
        return None
    if failed and not (refusals and refusals[0].at > failed[0].started_at):
        at, did, told = failed[0].started_at, "failed", connection.explain(failed[0])
        remedy = Remedy.WRITE if failed[0].status in _BAD_REQUEST else Remedy.PROVIDERS
    else:
        at, did, told = refusals[0].at, "was refused", refusals[0].message
        remedy = _REMEDY_FOR_REFUSAL.get(refusals[0].reason, Remedy.WRITE)
    since = f" for {time_since(each.answered_at, now)}" if each.answered_at else " yet"
    text = f"No call has been answered{since}. The latest {did} {time_since(at, now)} ago: “{told}”"
    return Finding(Kind.REFUSED, each, text, remedy)


def _not_connected(each: Any, now: datetime, recent: Sequence[Refusal]) -> Finding | None:
    if each.holder:
        text = "Their link was replaced. They have yet to open the new one and take a new key."
        return Finding(Kind.NOT_CONNECTED, each, text, Remedy.WRITE)
    # A refusal that no longer stands still shows that their tool has reached the gateway.
    if each.called_at or recent:
        return None
    if now - (since := each.started_at or each.consented_at) < TIME_TO_CONNECT:
        return None
    did = "Pressed Start" if each.started_at else "Accepted the notice"
    text = f"{did} {time_since(since, now)} ago, and no call from their tool has arrived."
    if each.snapshot_at:
        text += " Snapshots have, so they may be working without AI, or bypassing Hermes."
    return Finding(Kind.NOT_CONNECTED, each, text, Remedy.WRITE)


def _no_snapshots(each: Any, now: datetime) -> Finding | None:
    """Only calls that go on without the script show that it stopped, and not the person."""
    if not (each.started_at and each.called_at and records_workspace(each)):
        return None
    heard_at = max(filter(None, [each.watched_at, each.snapshot_at]), default=None)
    # Snapshots may have come with a notice that they accepted while at work.
    due_from = max(each.started_at, each.consent.accepted_at, heard_at or each.started_at)
    if each.called_at - due_from <= MAX_SCRIPT_SILENCE:
        return None
    silence = f"last reported {time_since(heard_at, now)} ago" if heard_at else "has never reported"
    text = f"Their tool called {time_since(each.called_at, now)} ago, but the script that takes "
    text += f"snapshots {silence}."
    return Finding(Kind.NO_SNAPSHOTS, each, text, Remedy.WRITE)


def _latest(rows: QuerySet[Any], field: str) -> Subquery:
    return Subquery(rows.order_by(f"-{field}").values(field)[:1])


def _failures_since_the_last_answer(candidates: QuerySet[Enrollment]) -> dict[UUID, list[Exchange]]:
    """By account, newest first."""
    calls = connection.tool_calls()
    later = calls.filter(account=OuterRef("account"), started_at__gt=OuterRef("started_at"))
    failed = calls.filter(
        ~Exists(later.filter(_GOT_THROUGH)),
        account__in=candidates.values("account"),
        outcome__in=connection.FAILED,
    ).exclude(operation="count_tokens")
    found = defaultdict(list)
    needed = ("account", "started_at", "outcome", "status", "model_requested")
    for exchange in failed.only(*needed).order_by("-started_at"):
        found[exchange.account_id].append(exchange)
    return found


def _stands(refusal: Refusal, each: Any) -> bool:
    """Whether nothing has been answered, or put right, since."""
    if refusal.reason in _OUTDATED or (each.answered_at and refusal.at < each.answered_at):
        return False
    if refusal.reason == "budget":
        use = alarms.budget_use(each)
        return use is not None and use.percent >= 100
    is_about_limits = _REMEDY_FOR_REFUSAL.get(refusal.reason) == Remedy.LIMITS
    return not (is_about_limits and each.limits_changed_at and refusal.at < each.limits_changed_at)
