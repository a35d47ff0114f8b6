"""Who cannot get on without someone's help, in words, each with its remedy. For admins only.

Each finder takes a fixed number of queries, and says only what Hermes has seen: silence alone is
never taken for a fault.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Prefetch, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from assessments import access
from assessments.enrollment import connection, spend_cap
from assessments.enrollment.invitations import REMIND_BEFORE_EXPIRY
from assessments.enrollment.terms import records_workspace
from assessments.lib.formatting import counted, duration
from assessments.models.audit import AuditEntry
from assessments.models.enrollment import Consent, Enrollment, Holder, State
from assessments.models.outbox import Mail
from assessments.models.review import Scorecard
from assessments.models.snapshots import Snapshot, WatchPeriod
from assessments.operations import alarms
from assessments.review.queue import FINISHED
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

Candidates = QuerySet[Enrollment]


class Kind(StrEnum):
    """The most urgent first."""

    DISPUTED = "disputed"
    REFUSED = "refused"
    NO_SNAPSHOTS = "snapshots"
    NOT_CONNECTED = "unconnected"
    LAPSING = "lapsing"
    REVIEW = "review"


class Remedy(StrEnum):
    START_AFRESH = "start_afresh"
    TOP_UP = "top_up"
    LIMITS = "limits"
    ASSESSMENT = "assessment"
    PROVIDERS = "providers"
    WRITE = "write"
    RESEND = "resend"
    ASSIGN = "assign"
    ASSIGN_ANOTHER = "assign_another"
    DECIDE = "decide"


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


@dataclass(frozen=True)
class Finding:
    kind: Kind
    enrollment: Enrollment
    text: str
    remedy: Remedy


class Stuck:
    """The findings among some candidates, at one moment."""

    def __init__(self, candidates: Candidates) -> None:
        self._now = timezone.now()
        self._open = (
            candidates.filter(access.CONTENT_IS_OPEN)
            .select_related("assessment")
            .defer("assessment__brief", "assessment__rubric")
        )
        self._in_order = self._open.filter(revoked_at=None).exclude(holder=Holder.DISPUTED)
        self._disputed = candidates.filter(holder=Holder.DISPUTED).select_related("assessment")

    def findings(self, kind: Kind, limit: int | None = None) -> list[Finding]:
        """Whoever has waited longest, or has least time, comes first."""
        describers: dict[Kind, Callable[[Candidates], Iterator[Finding]]] = {
            Kind.DISPUTED: _disputes,
            Kind.LAPSING: self._lapses,
            Kind.REVIEW: self._reviews,
        }
        if kind in describers:
            return list(describers[kind](self.candidates(kind)[:limit]))
        return [each for each in self._tool_findings if each.kind == kind][:limit]

    def count(self, kind: Kind) -> int:
        if kind in (Kind.DISPUTED, Kind.LAPSING, Kind.REVIEW):
            return self.candidates(kind).count()
        return len(self.findings(kind))

    def candidates(self, kind: Kind) -> Candidates:
        match kind:
            case Kind.DISPUTED:
                return self._disputed
            case Kind.LAPSING:
                return self._in_order.filter(
                    state__in=[State.INVITED, State.CONSENTED],
                    invitation_expires_at__range=(self._now, self._now + REMIND_BEFORE_EXPIRY),
                ).order_by("invitation_expires_at", "pk")
            case Kind.REVIEW:
                finished = self._open.filter(FINISHED).exclude(holder=Holder.DISPUTED)
                return finished.order_by(Coalesce("submitted_at", "expired_at"), "pk")
        return self._open.filter(pk__in=[each.enrollment.pk for each in self.findings(kind)])

    def by_candidate(self) -> dict[UUID, list[Finding]]:
        found = defaultdict(list)
        for kind in Kind:
            for finding in self.findings(kind):
                found[finding.enrollment.pk].append(finding)
        return found

    def _ago(self, moment: datetime) -> str:
        return f"{self._time_since(moment)} ago"

    def _time_since(self, moment: datetime) -> str:
        return duration(max((self._now - moment).total_seconds(), 0))

    def _lapses(self, lapsing: Candidates) -> Iterator[Finding]:
        sent = Mail.objects.filter(kind=Mail.INVITATION, status=Mail.Status.SENT)
        rows = list(lapsing.annotate(was_mailed=Exists(sent.filter(enrollment=OuterRef("pk")))))
        paused = set(filter(spend_cap.is_reached, {each.assessment for each in rows}))
        for each in rows:
            left = duration((each.invitation_expires_at - self._now).total_seconds())
            text, remedy = f"Their invitation lapses in {left}", Remedy.RESEND
            if each.assessment in paused:
                text += ", and they cannot start: the assessment has reached its spending cap."
                remedy = Remedy.ASSESSMENT
            elif each.consented_at:
                text += ". They have a key, and have not pressed Start."
            elif each.was_mailed or each.link_copied_at:
                text += ", and they have not answered it."
            else:
                text += ". It has not reached them by mail, and nobody has copied their link."
            yield Finding(Kind.LAPSING, each, text, remedy)

    def _reviews(self, finished: Candidates) -> Iterator[Finding]:
        submitted = Scorecard.objects.exclude(submitted_at=None).only("enrollment", "reviewer")
        scorecards = Prefetch("scorecards", submitted)
        for each in finished.prefetch_related("reviewers", "assessment__reviewers", scorecards):
            scored = {scorecard.reviewer_id for scorecard in each.scorecards.all()}
            assigned = {*each.reviewers.all(), *each.assessment.reviewers.all()}
            awaited = sorted(str(u) for u in assigned if u.is_active and u.pk not in scored)
            required = each.assessment.required_scorecards
            did = "Submitted" if each.submitted_at else "Ran out of time"
            text = f"{did} {self._ago(each.submitted_at or each.expired_at or self._now)}. "
            remedy = Remedy.ASSIGN
            if len(scored) >= required:
                text += f"Has {counted(len(scored), 'scorecard')}, and no decision."
                remedy = Remedy.DECIDE
            elif awaited:
                text += f"Waiting for {', '.join(awaited)}."
                remedy = Remedy.ASSIGN_ANOTHER
            elif scored:
                text += f"Has {len(scored)} of {required} scorecards, and no further reviewer."
            else:
                text += "No reviewer is assigned."
            yield Finding(Kind.REVIEW, each, text, remedy)

    @cached_property
    def _tool_findings(self) -> list[Finding]:
        """Of those whose key may call a model now. Each has one at most."""
        in_time = Q(state=State.CONSENTED, invitation_expires_at__gt=self._now) | (
            Q(state=State.STARTED) & ~Q(deadline__lte=self._now)
        )
        able = self._in_order.filter(in_time, recorded=True)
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
        found = (
            self._refused(each, failures[each.account_id])
            or self._not_connected(each)
            or self._no_snapshots(each)
            for each in rows
        )
        return list(filter(None, found))

    def _refused(self, each: Any, failed: Sequence[Exchange]) -> Finding | None:
        refusals = [
            refusal for refusal in recent_refusals(each.account_id) if _stands(refusal, each)
        ]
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
        since = f" for {self._time_since(each.answered_at)}" if each.answered_at else " yet"
        text = f"No call has been answered{since}. The latest {did} {self._ago(at)}: “{told}”"
        return Finding(Kind.REFUSED, each, text, remedy)

    def _not_connected(self, each: Any) -> Finding | None:
        if each.holder:
            text = "Their link was replaced. They have yet to open the new one and take a new key."
            return Finding(Kind.NOT_CONNECTED, each, text, Remedy.WRITE)
        # A refusal that no longer stands still shows that their tool has reached the gateway.
        if each.called_at or recent_refusals(each.account_id):
            return None
        if self._now - (since := each.started_at or each.consented_at) < TIME_TO_CONNECT:
            return None
        did = "Pressed Start" if each.started_at else "Accepted the notice"
        text = f"{did} {self._ago(since)}, and no call from their tool has arrived."
        if each.snapshot_at:
            text += " Snapshots have, so they may be working without AI, or bypassing Hermes."
        return Finding(Kind.NOT_CONNECTED, each, text, Remedy.WRITE)

    def _no_snapshots(self, each: Any) -> Finding | None:
        """Only calls that go on without the script show that it stopped, and not the person."""
        if not (each.started_at and each.called_at and records_workspace(each)):
            return None
        heard_at = max(filter(None, [each.watched_at, each.snapshot_at]), default=None)
        # Snapshots may have come with a notice that they accepted while at work.
        due_from = max(each.started_at, each.consent.accepted_at, heard_at or each.started_at)
        if each.called_at - due_from <= MAX_SCRIPT_SILENCE:
            return None
        silence = f"last reported {self._ago(heard_at)}" if heard_at else "has never reported"
        text = f"Their tool called {self._ago(each.called_at)}, but the script that takes "
        text += f"snapshots {silence}."
        return Finding(Kind.NO_SNAPSHOTS, each, text, Remedy.WRITE)


# Counting tokens is free, and so goes on working when nothing else does.
_GOT_THROUGH = ~Q(outcome__in=connection.FAILED) & ~Q(operation="count_tokens")


def _latest(rows: QuerySet[Any], field: str) -> Subquery:
    return Subquery(rows.order_by(f"-{field}").values(field)[:1])


def _disputes(disputed: Candidates) -> Iterator[Finding]:
    for each in disputed:
        text = "They say that someone else used their link, and they wait for a fresh start."
        yield Finding(Kind.DISPUTED, each, text, Remedy.START_AFRESH)


def _failures_since_the_last_answer(candidates: Candidates) -> dict[UUID, list[Exchange]]:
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
