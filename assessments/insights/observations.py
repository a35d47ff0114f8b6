"""Reading and flagging observations, and text that is aimed at whoever grades the work."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.core.cache import cache
from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from assessments import access, audit
from assessments.insights import model_input
from assessments.llm.context import clip
from assessments.llm.injection import aimed_at_grader
from assessments.models.enrollment import Enrollment
from assessments.models.insights import Observation, ObservationFlag
from assessments.models.staff import User
from assessments.models.turn import Turn

MAX_APPEALS = 20
_OUTPUT_CHARS_SCANNED = 2000
_KEPT_SECONDS = 3600


@dataclass(frozen=True)
class Appeal:
    """A passage that addresses a grader. It is in a turn, or else in the submission."""

    text: str
    place: str
    turn: Turn | None = None


def visible_observations(user: User, enrollment: Enrollment) -> QuerySet[Observation]:
    """Each with `flag_count` and `flagged`. Opinion waits for the reviewer's own scorecard."""
    found = enrollment.observations.all()
    if not access.may_see_opinions(user, enrollment):
        found = found.filter(kind=Observation.Kind.EXPLICIT)
    own_flag = ObservationFlag.objects.filter(observation=OuterRef("pk"), author=user)
    counted = found.annotate(flag_count=Count("flags"), flagged=Exists(own_flag))
    return counted.order_by("position", "id")


def set_flag(observation: Observation, actor: audit.Actor, *, wrong: bool) -> None:
    flag: dict[str, Any] = {
        "observation": observation,
        "enrollment": observation.enrollment,
        "author": actor.user,
    }
    if wrong:
        changed = ObservationFlag.objects.get_or_create(**flag)[1]
    else:
        changed = ObservationFlag.objects.filter(**flag).delete()[0] > 0
    if changed:
        action = "observation_flagged" if wrong else "observation_unflagged"
        audit.record(actor, action, observation.enrollment)


def appeals_to_grader(enrollment: Enrollment, mask: Callable[[str], str]) -> list[Appeal]:
    """Found by pattern, so it needs no model and no consent to analysis."""
    found: dict[str, Appeal] = {}
    turns = model_input.turns_of(enrollment)
    state = turns.aggregate(Count("pk"), Max("revision"), Max("parser_version"))
    # Only ids are kept, so that nothing here outlives an erasure or a removed passage.
    key = ":".join(map(str, ("appeals", enrollment.pk, *state.values())))
    if (known := cache.get(key)) is not None:
        turns = turns.filter(pk__in=known)
    for turn in turns.only("kind", "text", "sequence", "enrollment").iterator(200):
        is_written = turn.kind in (*model_input.BY_THE_PERSON, Turn.Kind.EDIT)
        text = turn.text if is_written else clip(turn.text, _OUTPUT_CHARS_SCANNED)
        for passage in aimed_at_grader(text):
            found.setdefault(passage, Appeal(mask(passage), turn.get_kind_display(), turn))
        if len(found) >= MAX_APPEALS:
            break
    if known is None:
        cache.set(key, [appeal.turn.pk for appeal in found.values() if appeal.turn], _KEPT_SECONDS)
    in_submission = [
        Appeal(mask(passage), mask(title))
        for title, text in model_input.submitted_texts(enrollment)
        for passage in aimed_at_grader(text)
    ]
    return [*found.values()][:MAX_APPEALS] + in_submission[:MAX_APPEALS]
