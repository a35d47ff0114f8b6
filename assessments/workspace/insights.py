"""The Insights tab: a model's cited account of the session."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from assessments import access
from assessments.insights import analysis, code_events, consent_and_budget, observations
from assessments.insights.claims import DROP_REASONS
from assessments.lib.errors import Conflict
from assessments.llm import ledger
from assessments.models.enrollment import Enrollment
from assessments.models.insights import Analysis, Observation
from assessments.models.llm import Role
from assessments.transcript.clock import Clock
from assessments.workspace.header import workspace_context

Kind = Observation.Kind


class TurnLink(NamedTuple):
    time: str
    url: str
    what: str = "Turn"


@dataclass(frozen=True)
class Statement:
    observation: Observation
    text: str
    quote: str
    links: list[TurnLink]
    premises: list["Statement"]

    @property
    def rests_on_flagged(self) -> bool:
        return any(getattr(premise.observation, "flag_count", 0) for premise in self.premises)


def turn_links(enrollment: Enrollment, turn_ids: Iterable[str]) -> dict[str, TurnLink]:
    """By the id of a turn, or the reference to an event. One that no longer exists has none."""
    clock, cited = Clock.of(enrollment), set(turn_ids)
    turns = enrollment.turns.filter(pk__in=code_events.turn_ids(cited)).values_list("pk", "at")
    links = {
        str(pk): TurnLink(clock(at), reverse("review-turn", args=[enrollment.pk, pk]))
        for pk, at in turns
    }
    events = code_events.event_ids(cited)
    ids = [id_ for _, id_ in events]
    steps = enrollment.snapshots.filter(pk__in=ids).values_list("pk", "taken_at", "pk")
    runs = enrollment.own_test_runs.filter(pk__in=ids).values_list("pk", "ended_at", "snapshot")
    places = {pk: (at, step) for pk, at, step in (*steps, *runs)}
    for kind, id_ in events:
        if id_ in places:
            at, step = places[id_]
            url = reverse("review-code", args=[enrollment.pk])
            if step and kind != code_events.TEST_RUN:
                url = reverse("review-step", args=[enrollment.pk, step])
            links[f"{kind}:{id_}"] = TurnLink(clock(at), url, code_events.LABELS[kind])
    return links


@access.staff_page
def insights_tab(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    enrollment, user = access.open_session(request, enrollment_id), access.staff_user(request)
    context = workspace_context(request, enrollment, "insights")
    visible = list(observations.visible_observations(user, enrollment))
    by_kind = _statements(enrollment, visible, context["mask"])
    run = Analysis.objects.filter(enrollment=enrollment).first()
    dropped = run.dropped if run else {}
    context |= {
        "obstacle": consent_and_budget.obstacle(enrollment, Role.SUMMARY),
        "analysis": run,
        "state": analysis.state_of(run),
        "new_turns": run and enrollment.turns.filter(sequence__gt=run.turn_count).count(),
        "spent": ledger.spent(consent_and_budget.budget_name(enrollment)),
        "dropped": [(count, DROP_REASONS[reason]) for reason, count in dropped.items()],
        "dropped_count": sum(dropped.values()),
        "appeals": observations.appeals_to_grader(enrollment, context["mask"]),
        "sees_opinions": access.may_see_opinions(user, enrollment),
        "explicit": by_kind[Kind.EXPLICIT],
        "narrative": by_kind[Kind.NARRATIVE],
        "deductions": by_kind[Kind.DEDUCTIVE],
        "criteria": _criteria(enrollment, by_kind),
    }
    return render(request, "insights/tab.html", context)


@access.staff_page
def analysis_state(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    run = Analysis.objects.filter(enrollment=access.open_session(request, enrollment_id)).first()
    return JsonResponse({"state": analysis.state_of(run)})


@require_POST
@access.staff_page
def analyse(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    try:
        analysis.request_analysis(access.open_session(request, enrollment_id))
    except Conflict as refusal:
        messages.error(request, str(refusal))
    analysis.wake_waiting()
    return redirect("review-insights", enrollment_id)


@require_POST
@access.staff_page
def flag(request: HttpRequest, enrollment_id: UUID, observation_id: UUID) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    visible = observations.visible_observations(access.staff_user(request), enrollment)
    observation = get_object_or_404(visible, pk=observation_id)
    wrong = request.POST.get("wrong") == "yes"
    observations.set_flag(observation, access.actor_of(request), wrong=wrong)
    return redirect(f"{reverse('review-insights', args=[enrollment_id])}#o-{observation_id}")


def _statements(
    enrollment: Enrollment, visible: list[Observation], mask: Callable[[str], str]
) -> dict[str, list[Statement]]:
    links = turn_links(enrollment, (turn for seen in visible for turn in seen.turn_ids))
    made: dict[str, Statement] = {}
    by_kind = defaultdict(list)
    for seen in sorted(visible, key=lambda seen: seen.kind != Kind.EXPLICIT):
        made[str(seen.pk)] = Statement(
            seen,
            mask(seen.text),
            mask(seen.quote),
            [links[turn] for turn in seen.turn_ids if turn in links],
            [made[premise] for premise in seen.premise_ids if premise in made],
        )
        by_kind[seen.kind].append(made[str(seen.pk)])
    return by_kind


def _criteria(enrollment: Enrollment, by_kind: dict[str, list[Statement]]) -> list[dict[str, Any]]:
    evidence = by_kind[Kind.EVIDENCE_FOR] + by_kind[Kind.EVIDENCE_AGAINST]
    return [
        {
            "name": criterion["name"],
            "evidence": [s for s in evidence if s.observation.criterion == criterion["key"]],
        }
        for criterion in enrollment.assessment.rubric
    ]
