"""Starts, extends, cancels and resumes judgements."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from assessments import audit
from assessments.judge.plans import Estimate, Plan
from assessments.judge.privacy import remove_entry
from assessments.judge.steps import PARALLEL, wake_workers
from assessments.lib.errors import Conflict, Refused
from assessments.lib.formatting import dollars
from assessments.llm import ledger
from assessments.models.judge import JudgeEntry, Judgement

State = Judgement.State


def start(
    plan: Plan, *, actor: audit.Actor, cap_micros: int | None = None, cap_tokens: int | None = None
) -> Judgement:
    judgement, estimate = plan.judgement, plan.estimate
    judgement.created_by = actor.user
    judgement.cap_micros = estimate.default_cap_micros if cap_micros is None else cap_micros
    judgement.cap_tokens = estimate.default_cap_tokens if cap_tokens is None else cap_tokens
    judgement.estimate_micros, judgement.estimate_tokens = estimate.micros, estimate.tokens
    judgement.expected_comparisons = estimate.comparisons
    _check_cap(estimate, judgement.cap_micros, judgement.cap_tokens)
    with transaction.atomic():
        judgement.save()
        _enter(plan, actor)
        _audit_caps(actor, "judgement_started", judgement)
        wake_workers(judgement.pk)
    return judgement


def add(
    plan: Plan, *, actor: audit.Actor, cap_micros: int | None = None, cap_tokens: int | None = None
) -> None:
    """Place late entries, paying only for their own comparisons. The caps are for those."""
    judgement, estimate = plan.judgement, plan.estimate
    micros = estimate.default_cap_micros if cap_micros is None else cap_micros
    tokens = estimate.default_cap_tokens if cap_tokens is None else cap_tokens
    _check_cap(estimate, micros, tokens)
    spent = ledger.spent(judgement.budget_name)
    with transaction.atomic():
        unchanged = Judgement.objects.filter(
            pk=judgement.pk, state=State.DONE, revision=judgement.revision
        )
        if not unchanged.update(state=State.RUNNING, revision=F("revision") + 1):
            raise Conflict("The judgement has just changed. Look at it again.")
        for superseded in judgement.entries.filter(key__in=[e.key for e in plan.entries]):
            remove_entry(superseded)
        _enter(plan, actor)
        Judgement.objects.filter(pk=judgement.pk).update(
            rounds_drawn=0,
            playoff_drawn=False,
            finished_at=None,
            expected_comparisons=judgement.comparisons.count() + estimate.comparisons,
            estimate_micros=None if estimate.micros is None else spent.micros + estimate.micros,
            estimate_tokens=spent.tokens + estimate.tokens,
            cap_micros=spent.micros + micros,
            cap_tokens=spent.tokens + tokens,
        )
        judgement.refresh_from_db()
        _audit_caps(actor, "judgement_extended", judgement)
        wake_workers(judgement.pk)


@transaction.atomic
def cancel(judgement: Judgement, actor: audit.Actor) -> None:
    """Calls already under way finish and are kept. No others start."""
    running = Judgement.objects.filter(pk=judgement.pk, state=State.RUNNING)
    if running.update(state=State.CANCELLED, finished_at=timezone.now()):
        audit.record(actor, "judgement_cancelled", detail=str(judgement))
    judgement.refresh_from_db()
    if judgement.state != State.CANCELLED:
        raise Conflict(f"Only a running judgement can be cancelled. This is {judgement.state}.")


@transaction.atomic
def resume(
    judgement: Judgement,
    actor: audit.Actor,
    *,
    cap_micros: int | None = None,
    cap_tokens: int | None = None,
) -> None:
    """Carry on after a failure or a cancellation. A cap given here replaces the old one."""
    stopped = Judgement.objects.filter(pk=judgement.pk, state__in=(State.FAILED, State.CANCELLED))
    resumed = stopped.update(
        state=State.RUNNING,
        error="",
        finished_at=None,
        cap_micros=F("cap_micros") if cap_micros is None else cap_micros,
        cap_tokens=F("cap_tokens") if cap_tokens is None else cap_tokens,
    )
    judgement.refresh_from_db()
    if not resumed:
        raise Conflict(f"Only a stopped judgement can be resumed. This is {judgement.state}.")
    _audit_caps(actor, "judgement_resumed", judgement)
    wake_workers(judgement.pk, PARALLEL)


def _audit_caps(actor: audit.Actor, action: str, judgement: Judgement) -> None:
    caps = f"{dollars(judgement.cap_micros)} and {judgement.cap_tokens:,} tokens"
    audit.record(actor, action, detail=f"{judgement}, capped at {caps}")


def _enter(plan: Plan, actor: audit.Actor) -> None:
    JudgeEntry.objects.bulk_create(plan.entries)
    for entry in plan.entries:
        if entry.enrollment:
            audit.record(actor, "sent_to_judge", entry.enrollment, str(plan.judgement))


def _check_cap(estimate: Estimate, cap_micros: int, cap_tokens: int) -> None:
    if estimate.micros is not None and estimate.micros > cap_micros:
        raise Refused(
            f"The estimate of {dollars(estimate.micros)} is over the cap of "
            f"{dollars(cap_micros)}. Raise the cap, or compare fewer entries."
        )
    if estimate.tokens > cap_tokens:
        raise Refused(
            f"The estimate of {estimate.tokens:,} tokens is over the cap of {cap_tokens:,}. "
            "Raise the cap, or compare fewer entries."
        )
