"""What the judge holds about a candidate: listing it for them, and erasing it."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from assessments import audit
from assessments.judge.standings import Standings
from assessments.llm import ledger
from assessments.models.enrollment import Enrollment
from assessments.models.judge import Comparison, JudgeEntry, Judgement
from assessments.models.organisation import Organisation


@transaction.atomic
def erase_candidate(enrollment: Enrollment) -> None:
    """Their entries, and every comparison, account, error and model call that may quote them.

    Call it before their submissions are deleted. The other candidates' results remain.
    """
    for entry in enrollment.judge_entries.select_related("judgement"):
        judgement = entry.judgement
        remove_entry(entry)
        failed = Judgement.objects.filter(pk=judgement.pk).exclude(error="")
        failed.update(error="The cause was erased with a candidate's data.")
        if not judgement.entries.exists():
            delete_judgement(judgement, audit.SYSTEM)
    ledger.forget_calls(enrollment)


@transaction.atomic
def remove_entry(entry: JudgeEntry) -> None:
    """Its comparisons go too, unless an identical entry can take them over."""
    judgement = entry.judgement
    # The judgement's row is taken first, as the workers do, or the two could deadlock.
    Judgement.objects.filter(pk=judgement.pk).update(
        reasoning="",
        reasoning_covers=[],
        reasoning_problem="",
        revision=F("revision") + 1,
        leased_until=None,
    )
    twin = judgement.entries.filter(solution=entry.solution).exclude(pk=entry.pk).first()
    if twin:
        judgement.comparisons.filter(first=entry).update(first=twin)
        judgement.comparisons.filter(second=entry).update(second=twin)
    entry.delete()


@transaction.atomic
def delete_judgement(judgement: Judgement, actor: audit.Actor) -> None:
    Judgement.objects.select_for_update().filter(pk=judgement.pk).exists()
    audit.record(actor, "judgement_deleted", detail=str(judgement))
    ledger.forget_budget(judgement.budget_name)
    judgement.delete()


def delete_old_posted_judgements() -> None:
    """Posted diffs belong to no enrolled candidate, so the organisation's period covers them."""
    cutoff = timezone.now() - timedelta(days=Organisation.load().retention_days)
    for judgement in Judgement.objects.filter(assessment=None, finished_at__lt=cutoff)[:100]:
        delete_judgement(judgement, audit.SYSTEM)


def held_about(enrollment: Enrollment) -> list[dict[str, Any]]:
    """For their export, as JSON. Prose that also describes another's work is left out."""
    return [_describe(entry) for entry in enrollment.judge_entries.all()]


def _describe(entry: JudgeEntry) -> dict[str, Any]:
    judgement = entry.judgement
    ranking = Standings(judgement).ranking if judgement.state == Judgement.State.DONE else []
    own = Q(first__solution=entry.solution) | Q(second__solution=entry.solution)
    comparisons = judgement.comparisons.filter(own).exclude(choice="").order_by("finished_at")
    return {
        "started_at": judgement.created_at.isoformat(),
        "state": judgement.state,
        "advisory": True,
        "submission_version": entry.submission.version if entry.submission else None,
        "rank": next((place.rating.rank for place in ranking if place.entry == entry), None),
        "ranked": len(ranking),
        "set_aside": entry.set_aside,
        "flagged_passages": entry.flags,
        "cuts": entry.cuts,
        "comparisons": [_own_side(c, entry.solution) for c in comparisons.select_related("first")],
    }


def _own_side(comparison: Comparison, solution: int) -> dict[str, Any]:
    side = "A" if comparison.first.solution == solution else "B"
    reflection = comparison.reflection
    return {
        "model": comparison.model,
        "chosen": None
        if comparison.choice == Comparison.Choice.NONE
        else comparison.choice == side,
        "questions": [
            q["question"] for q in reflection.get("next_steps", ()) if q["patch"] == side
        ],
        "evidence": [
            {name: cited[name] for name in ("path", "line", "note")}
            for cited in reflection.get("evidence", ())
            if cited["patch"] == side
        ],
    }
