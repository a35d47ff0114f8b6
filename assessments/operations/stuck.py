"""Who cannot get on without someone's help, in words, each with its remedy. For admins only.

Each finder takes a fixed number of queries, and says only what Hermes has seen: silence alone is
never taken for a fault.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from uuid import UUID

from django.db.models import Exists, OuterRef, Prefetch, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from assessments import access
from assessments.enrollment import spend_cap
from assessments.enrollment.invitations import REMIND_BEFORE_EXPIRY
from assessments.lib.formatting import counted, duration
from assessments.models.enrollment import Enrollment, Holder, State
from assessments.models.outbox import Mail
from assessments.models.review import Scorecard
from assessments.operations.findings import Finding, Kind, Remedy, time_since
from assessments.operations.tool_trouble import tool_findings
from assessments.review.queue import FINISHED

Candidates = QuerySet[Enrollment]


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
            finished_at = each.submitted_at or each.expired_at or self._now
            text = f"{did} {time_since(finished_at, self._now)} ago. "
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
        return tool_findings(self._in_order, self._now)


def _disputes(disputed: Candidates) -> Iterator[Finding]:
    for each in disputed:
        text = "They say that someone else used their link, and they wait for a fresh start."
        yield Finding(Kind.DISPUTED, each, text, Remedy.START_AFRESH)
