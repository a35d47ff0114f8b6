"""What the timeline marks. The database counts events into slots, so their number is bounded."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import BigIntegerField, Count, Func, Max, Min, OuterRef, Q, Subquery, Sum
from django.db.models.functions import Coalesce

from assessments.models.enrollment import Enrollment
from assessments.models.turn import Turn
from assessments.transcript.counts import TEST_RAN, scored
from proxy.models import Exchange

FAILED = ~Q(
    outcome__in=[
        Exchange.Outcome.PENDING,
        Exchange.Outcome.COMPLETED,
        Exchange.Outcome.CLIENT_CLOSED,
    ]
)


class EpochSeconds(Func):
    template = "FLOOR(EXTRACT(EPOCH FROM %(expressions)s))::bigint"
    output_field = BigIntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "CAST((julianday(%(expressions)s) - 2440587.5) * 86400 + 0.0005 AS INTEGER)"
        return self.as_sql(compiler, connection, template=template, **extra)


class Event(NamedTuple):
    style: str
    second: int
    times: int
    # The first turn or step that it stands for, and the last step with its time.
    sequence: int | None = None
    step: int | None = None
    last_step: tuple[int, int] | None = None


class Calls(NamedTuple):
    """The exchanges of one slot."""

    start: int
    end: int
    cost: int
    failed: int


def second_of(moment: datetime) -> int:
    return int(moment.timestamp())


def calls(enrollment: Enrollment, slot: int) -> list[Calls]:
    slots = (
        Exchange.objects.filter(account=enrollment.account_id)
        .values(slot=EpochSeconds("started_at") / slot)
        .annotate(
            second=Min(EpochSeconds("started_at")),
            cost=Sum("cost_micros", default=0),
            failed=Count("pk", filter=FAILED),
            end=Max(EpochSeconds("started_at") + Coalesce("response_time_ms", 0) / 1000),
        )
        .order_by("slot")
        .values_list("second", "end", "cost", "failed")
    )
    return [Calls(start, int(end), cost, failed) for start, end, cost, failed in slots]


def turn_events(enrollment: Enrollment, slot: int, *, with_edits: bool) -> list[Event]:
    kinds = [Turn.Kind.PROMPT, Turn.Kind.EDIT] if with_edits else [Turn.Kind.PROMPT]
    groups = (
        scored(enrollment)
        .filter(Q(kind__in=kinds) | TEST_RAN | ~Q(signal=""))
        .values("kind", "signal", "applied", "passed", slot=EpochSeconds("at") / slot)
        .annotate(second=Min(EpochSeconds("at")), times=Count("pk"), first=Min("sequence"))
        .order_by()
    )
    return [Event(_style(g), g["second"], g["times"], g["first"]) for g in groups]


def step_events(enrollment: Enrollment, slot: int) -> list[Event]:
    """Changes by their origin, and commits."""
    second = EpochSeconds("taken_at")
    committed = Q(commit__isnull=False)
    groups = (
        enrollment.snapshots.filter(number__gt=0)
        .values("origin", slot=second / slot)
        .annotate(
            times=Count("pk"),
            first=Min("number"),
            second=Min(second),
            last=Max("number"),
            last_second=Max(second),
            commits=Count("pk", filter=committed),
            commit_step=Min("number", filter=committed),
            commit_second=Min(second, filter=committed),
        )
        .order_by()
    )
    events = []
    for g in groups:
        last = (g["last"], g["last_second"])
        if g["origin"]:
            events.append(Event(g["origin"], g["second"], g["times"], None, g["first"], last))
        if g["commits"]:
            events.append(
                Event("commit", g["commit_second"], g["commits"], None, g["commit_step"], last)
            )
    return events


def own_test_events(enrollment: Enrollment, slot: int) -> list[Event]:
    tested = enrollment.snapshots.filter(number__isnull=False, taken_at__lte=OuterRef("ended_at"))
    step = Subquery(tested.order_by("-taken_at").values("number")[:1])
    groups = (
        enrollment.own_test_runs.values("verdict", slot=EpochSeconds("started_at") / slot)
        .annotate(second=Min(EpochSeconds("started_at")), times=Count("pk"), step=Min(step))
        .order_by()
    )
    styles = {"passed": "own passed", "failed": "own failed"}
    return [
        Event(styles.get(g["verdict"], "own test"), g["second"], g["times"], step=g["step"])
        for g in groups
    ]


def question_events(enrollment: Enrollment) -> list[Event]:
    """A candidate can ask only so many."""
    return [
        Event("question" if topic else "question unmatched", second_of(at), 1)
        for at, topic in enrollment.task_questions.values_list("asked_at", "topic")
    ]


def _style(group: dict[str, Any]) -> str:
    if group["signal"] == Turn.Signal.REFUSAL:
        return "refused"
    if group["kind"] == Turn.Kind.EDIT:
        return "unapplied" if group["applied"] is False else "edit"
    if group["signal"] == Turn.Signal.APPROVAL:
        return "approved"
    if group["signal"]:
        return "prompt steered" if group["kind"] == Turn.Kind.PROMPT else "steered"
    if group["kind"] == Turn.Kind.PROMPT:
        return "prompt"
    return {True: "passed", False: "failed", None: "test"}[group["passed"]]
