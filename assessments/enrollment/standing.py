"""Where a candidate stands: their stage, and the time and budget that they have left."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from django.utils import timezone

from assessments.enrollment.accounts import limit_of
from assessments.models.enrollment import Enrollment, State
from proxy.accounts import spend


class Stage(StrEnum):
    """The state as the candidate meets it. It follows the clock, and tells of no decision."""

    INVITED = "invited"
    SETTING_UP = "setting_up"
    WORKING = "working"
    OVERDUE = "overdue"
    FINISHED = "finished"
    DECLINED = "declined"
    LAPSED = "lapsed"
    REVOKED = "revoked"
    WITHDRAWN = "withdrawn"
    ERASING = "erasing"


@dataclass(frozen=True)
class Allowance:
    limit: int
    used: int

    @property
    def left(self) -> int:
        return max(self.limit - self.used, 0)


@dataclass(frozen=True)
class Standing:
    stage: Stage
    deadline: datetime | None
    seconds_allowed: int | None
    seconds_left: int | None
    micros: Allowance | None
    tokens: Allowance | None

    @property
    def has_key(self) -> bool:
        return self.stage == Stage.SETTING_UP or self.sees_brief

    @property
    def sees_brief(self) -> bool:
        return self.stage in (Stage.WORKING, Stage.OVERDUE, Stage.FINISHED)


def standing_of(enrollment: Enrollment) -> Standing:
    minutes, deadline = enrollment.assessment.duration_minutes, enrollment.deadline
    allowed = left = (minutes + enrollment.extra_minutes) * 60 if minutes else None
    if enrollment.started_at:
        left = max(int((deadline - timezone.now()).total_seconds()), 0) if deadline else None
    spent = spend(enrollment.account_id)
    return Standing(
        stage=stage_of(enrollment),
        deadline=deadline,
        seconds_allowed=allowed,
        seconds_left=left,
        micros=_allowance(enrollment, "budget_micros", spent.micros),
        tokens=_allowance(enrollment, "budget_tokens", spent.tokens),
    )


def stage_of(enrollment: Enrollment) -> Stage:
    state, now = enrollment.state, timezone.now()
    erasing = enrollment.restricted_at or enrollment.content_erased_at
    ends_at = enrollment.deadline if enrollment.started_at else enrollment.invitation_expires_at
    out_of_time = state == State.EXPIRED or (ends_at is not None and ends_at <= now)
    first_that_holds = (
        (state == State.WITHDRAWN, Stage.WITHDRAWN),
        (state == State.ERASED or erasing, Stage.ERASING),
        (state == State.DECLINED, Stage.DECLINED),
        (enrollment.revoked_at, Stage.REVOKED),
        (state in (State.SUBMITTED, State.REVIEWED), Stage.FINISHED),
        (enrollment.started_at, Stage.OVERDUE if out_of_time else Stage.WORKING),
        (out_of_time, Stage.LAPSED),
        (state == State.CONSENTED, Stage.SETTING_UP),
    )
    return next((stage for holds, stage in first_that_holds if holds), Stage.INVITED)


def work_ended_at(enrollment: Enrollment) -> datetime | None:
    """None while the work goes on. Nothing that their machine did after this is recorded."""
    ends = (enrollment.submitted_at, enrollment.reviewed_at, enrollment.deadline)
    return min((end for end in ends if end and end <= timezone.now()), default=None)


def _allowance(enrollment: Enrollment, name: str, used: int) -> Allowance | None:
    limit = limit_of(enrollment, name)
    return None if limit is None or not enrollment.recorded else Allowance(limit, used)
