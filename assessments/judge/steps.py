"""A worker's part in a judgement. All state is in rows, so any worker can take the next step."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import DatabaseError, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from assessments.checks import evidence
from assessments.enrollment.terms import may_analyse
from assessments.judge import tournament
from assessments.judge.comparing import Terms, compare
from assessments.judge.entries import TakenBack, patch_of
from assessments.judge.patches import Patch
from assessments.judge.reasoning import write_reasoning
from assessments.judge.standings import Standings
from assessments.lib.errors import Conflict
from assessments.lib.leases import Lease
from assessments.lib.task_queue import wake
from assessments.llm import ledger
from assessments.llm.errors import ModelError, UnusableReply
from assessments.models.enrollment import Enrollment
from assessments.models.judge import Comparison, JudgeEntry, Judgement

logger = logging.getLogger(__name__)

STEP_TASK = "hermes.judge.step"
# Comparisons under way at once in one judgement.
PARALLEL = 4
# Renewed while a call lasts, so it can be short: this is how long a crash delays a run.
LEASE = Lease("leased_until", timedelta(seconds=15))

State = Judgement.State


def wake_workers(judgement_id: UUID | str, count: int = 1) -> None:
    for _ in range(count):
        wake(STEP_TASK, str(judgement_id))


def wake_stalled() -> None:
    """Pick up runs whose wake-ups or workers were lost."""
    now = timezone.now()
    running = Judgement.objects.filter(LEASE.free(), state=State.RUNNING)
    for pk in running.exclude(comparisons__leased_until__gte=now).values_list("pk", flat=True):
        wake_workers(pk, PARALLEL)


def step(judgement_id: UUID | str) -> int:
    """Judge one pair, draw a round or conclude. Returns how many more steps to wake."""
    judgement = Judgement.objects.filter(pk=judgement_id, state=State.RUNNING).first()
    # The sweep wakes it again once the passage has gone.
    if judgement is None or judgement.entries.filter(enrollment__removing_passage=True).exists():
        return 0
    try:
        return _step(judgement)
    except TakenBack:
        return 1
    except (ModelError, Conflict) as error:
        problem = str(error)
    except DatabaseError:
        raise
    except Exception:
        # Otherwise the sweep would repeat the fault, and perhaps its cost, for ever.
        logger.exception("Judgement %s failed", judgement.pk)
        problem = "Hermes could not finish a comparison. The worker's log has the cause."
    # An entry that was erased in the middle of its call is no reason to stop the others.
    stopped = _unchanged(judgement).update(
        state=State.FAILED, error=problem, finished_at=timezone.now()
    )
    return 0 if stopped else 1


def _step(judgement: Judgement) -> int:
    standings = Standings(judgement)
    pending = standings.comparisons.filter(choice="")
    if pending.exists():
        comparison = _claim_comparison(judgement, pending)
        if comparison is None:
            return 0
        with LEASE.kept(Comparison.objects.filter(pk=comparison.pk, choice="")):
            _judge(standings, comparison)
        return 1
    if not judgement.playoff_drawn:
        return _draw_round(standings)
    row = Judgement.objects.filter(pk=judgement.pk)
    if not LEASE.take(row):
        return 0
    with LEASE.kept(row):
        return _conclude(standings)


@transaction.atomic
def _claim_comparison(judgement: Judgement, pending: QuerySet[Comparison]) -> Comparison | None:
    # Counted under a lock, or workers that wake together would each see a free place.
    Judgement.objects.select_for_update(no_key=True).filter(pk=judgement.pk).exists()
    if pending.filter(LEASE.held()).count() >= PARALLEL:
        return None
    comparison = pending.filter(LEASE.free()).order_by("first", "second").first()
    return (
        comparison
        if comparison and LEASE.take(Comparison.objects.filter(pk=comparison.pk))
        else None
    )


def _terms(judgement: Judgement) -> Terms:
    budget = ledger.Budget(judgement.budget_name, judgement.cap_micros, judgement.cap_tokens)
    return Terms(judgement.task, judgement.rubric, judgement.patch_room, budget)


def _judge(standings: Standings, comparison: Comparison) -> None:
    judgement = standings.judgement
    groups = [standings.groups[e.solution] for e in (comparison.first, comparison.second)]
    people = [entry.enrollment for group in groups for entry in group if entry.enrollment]
    first, second = (_with_checks(group[0], people) for group in groups)
    try:
        with _showing(judgement, people):
            result = compare(_terms(judgement), first, second, enrollments=people)
    except UnusableReply:
        outcome: dict[str, Any] = {"choice": Comparison.Choice.NONE}
    else:
        outcome = {
            "choice": result.value.winner,
            "reflection": result.value.model_dump(exclude={"winner"}),
            "tools_used": [name[:100] for name, _ in result.tools_used],
            "model": result.model,
            "prompt_version": result.prompt_version,
        }
    # An update, so that a comparison erased during the call stays erased.
    pending = Comparison.objects.filter(pk=comparison.pk, choice="")
    pending.update(**outcome, finished_at=timezone.now(), leased_until=None)


def _with_checks(entry: JudgeEntry, people: Sequence[Enrollment]) -> Patch:
    """The patch, and its results as they stand now."""
    checks = evidence.for_model(entry.submission) if entry.submission else ""
    return replace(patch_of(entry, people), checks=checks)


@contextmanager
def _showing(judgement: Judgement, people: Sequence[Enrollment]) -> Iterator[None]:
    """Around a model call: consent must hold before it, and an erasure during it must stick."""
    if any(person.removing_passage for person in people):
        raise TakenBack
    if not all(map(may_analyse, people)):
        raise Conflict(
            "Analysis was switched off, or now uses a provider that a candidate's notice did "
            "not name. Restore the setting, or start a new comparison."
        )
    try:
        yield
    finally:
        if not Judgement.objects.filter(pk=judgement.pk).exists():
            ledger.forget_budget(judgement.budget_name)
        else:
            remaining = set(judgement.entries.values_list("enrollment", flat=True))
            for person in people:
                if person.pk not in remaining:
                    ledger.forget_calls(person)


def _draw_round(standings: Standings) -> int:
    judgement, number = standings.judgement, standings.judgement.rounds_drawn
    pairs = tournament.pairings(number, standings.solutions, standings.wins, standings.newcomers)
    with transaction.atomic():
        if not _unchanged(judgement).update(
            rounds_drawn=number + 1,
            playoff_drawn=number >= tournament.swiss_rounds(len(standings.solutions)),
            revision=F("revision") + 1,
        ):
            return 1
        # Left by a candidate who withdrew while their pair was waiting.
        judgement.comparisons.filter(choice="").delete()
        Comparison.objects.bulk_create(
            Comparison(
                judgement=judgement, first=standings.groups[a][0], second=standings.groups[b][0]
            )
            for a, b in tournament.both_orders(pairs)
        )
    return max(min(2 * len(pairs), PARALLEL), 1)


def _conclude(standings: Standings) -> int:
    judgement = standings.judgement
    if not _unchanged(judgement).exists():
        return 1
    with _showing(judgement, standings.candidates):
        text, problem = write_reasoning(standings, _terms(judgement))
    with transaction.atomic():
        if not _unchanged(judgement).update(
            state=State.DONE,
            finished_at=timezone.now(),
            reasoning=text,
            reasoning_covers=standings.solutions,
            reasoning_problem=problem,
        ):
            return 1
        judgement.comparisons.filter(choice="").delete()
        judgement.entries.filter(pk__in=[e.pk for e in standings.entries]).update(placed=True)
    return 0


def _unchanged(judgement: Judgement) -> QuerySet[Judgement]:
    return Judgement.objects.filter(
        pk=judgement.pk, state=State.RUNNING, revision=judgement.revision
    )
